#include "cli/submission.h"

#include <stdlib.h>
#include <string.h>

#include "cli/display/output.h"
#include "cli/files/chunks.h"
#include "cli/files/job_file.h"
#include "cli/files/listing.h"
#include "master/ops/operations.h"

struct submission {
    spool *jobs;
    findings found;
    bool adopting;
};

const command_option submission_options[] = {
    { "yes", NULL, "do not ask before storing" },
    { "expect-total", "SUM",
      "refuse the files unless their amounts add up to this: 1234.50, or '1234.50 EUR + 500 JPY'" },
    { "currency", "CODE", "for jobs that name none" },
    { "batch", "LABEL", "for jobs that name none" },
    { "gateway", "NAME", "for jobs that name none" },
    { "decimal", "point|comma", "what stands before the decimals, so that 1,234 can be read" },
    { "encoding", "NAME", "of the files, such as WINDOWS-1252 or UTF-16; default UTF-8" },
    { "format", "csv|jsonl", "default: by the file's extension, or else by its first character" },
    { 0 },
};

/* `chosen` is 0 if the option was not given, 1 for the first word and 2 for the second. */
static bool option_either(const invocation *given, const char *name, const char *first,
                          const char *second, size_t *chosen, fault *problem)
{
    const char *value = option_text(given, name);
    *chosen = 0;
    if (value == NULL)
        return true;
    *chosen = strcmp(value, first) == 0 ? 1 : 2;
    return *chosen == 1 || strcmp(value, second) == 0 ||
           usage_fault(given, problem, "--%s is %s or %s", name, first, second);
}

bool option_decimal_mark(const invocation *given, decimal_mark *mark, fault *problem)
{
    static const decimal_mark marks[] = { MARK_UNSTATED, MARK_POINT, MARK_COMMA };
    size_t chosen = 0;
    bool known = option_either(given, "decimal", "point", "comma", &chosen, problem);
    *mark = marks[chosen];
    return known;
}

/* They are tried on a job of our own, so that a bad one is one fault and not one for each row. */
static bool read_defaults(const invocation *given, request_texts *defaults, fault *problem)
{
    static const request_field fields[] = { FIELD_CURRENCY, FIELD_BATCH, FIELD_GATEWAY };
    request_texts trial = { .of = { [FIELD_ID] = SPAN_LITERAL("id"),
                                    [FIELD_AMOUNT_MINOR] = SPAN_LITERAL("1"),
                                    [FIELD_CURRENCY] = SPAN_LITERAL("EUR") } };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        span value = span_of(option_text(given, request_field_name(fields[i])));
        if (value.length > 0)
            trial.of[fields[i]] = defaults->of[fields[i]] = value;
    }
    job_request request;
    request_field culprit = FIELD_ID;
    if (request_from_texts(&trial, &request, &culprit, problem))
        return true;
    fault_prefix(problem, "--%s", request_field_name(culprit));
    return false;
}

static bool read_options(const invocation *given, file_options *options, fault *problem)
{
    static const file_format formats[] = { FORMAT_UNSTATED, FORMAT_CSV, FORMAT_JSON_LINES };
    size_t format = 0;
    decimal_mark mark = MARK_UNSTATED;
    if (!option_either(given, "format", "csv", "jsonl", &format, problem) ||
        !option_decimal_mark(given, &mark, problem))
        return false;
    *options = (file_options){ .format = formats[format],
                               .encoding = option_text(given, "encoding"),
                               .decimal = mark };
    return read_defaults(given, &options->defaults, problem);
}

/* The fault has the first cause, for whoever sees only the last line. Returns false. */
static bool refuse_input(const findings *found, fault *problem)
{
    if (found->fault_count > 1)
        listing_tell_faults(found);
    *problem = found->faults[0].cause;
    fault_prefix(problem, "%s", findings_place(found, found->faults[0].where).text);
    if (found->fault_count > 1)
        fault_prefix(problem, "nothing was stored, for %s faults. The first",
                     group_count((int64_t)found->fault_count).text);
    else
        fault_prefix(problem, "nothing was stored");
    return false;
}

static bool read_files(submission *input, const invocation *given, fault *problem)
{
    file_reading reading = { .jobs = input->jobs, .found = &input->found };
    if (!read_options(given, &reading.options, problem))
        return false;
    reading.options.adopting = input->adopting;
    for (; reading.file < (uint32_t)given->argument_count; reading.file++)
        if (!job_file_read(&reading, problem))
            return false;
    if (!spool_finish(input->jobs, &input->found, problem))
        return false;
    if (input->found.fault_count > 0)
        return refuse_input(&input->found, problem);
    const census *sums = spool_census(input->jobs);
    listing_tell_notices(&input->found, sums);
    const char *expected = option_text(given, "expect-total");
    return expected == NULL ||
           census_check_expected(sums, expected, reading.options.decimal, problem);
}

submission *submission_read(const invocation *given, fault *problem)
{
    if (given->ledger != NULL)
        client_release(given->ledger);
    submission *input = must_have(calloc(1, sizeof *input));
    input->jobs = spool_new();
    input->adopting = given->command == &command_adopt;
    input->found.paths = given->arguments;
    if (read_files(input, given, problem))
        return input;
    submission_free(input);
    return NULL;
}

typedef struct {
    request_visitor *visit;
    const void *context;
} request_visit;

static bool visit_request(void *context, const spooled_job *item, fault *problem)
{
    const request_visit *visiting = context;
    job_request request;
    return spooled_request(item, &request, problem) &&
           visiting->visit(visiting->context, &request, problem);
}

bool submission_visit_file(const char *path, request_visitor *visit, const void *context,
                           fault *problem)
{
    char *paths[] = { (char *)path };
    findings found = { .paths = paths };
    file_reading reading = { .jobs = spool_new(), .found = &found };
    bool done = job_file_read(&reading, problem) && spool_finish(reading.jobs, &found, problem) &&
                (found.fault_count == 0 || refuse_input(&found, problem)) &&
                spool_each(reading.jobs, ORDER_AS_READ, visit_request,
                           &(request_visit){ visit, context }, problem);
    spool_free(reading.jobs);
    findings_free(&found);
    return done;
}

void submission_free(submission *input)
{
    spool_free(input->jobs);
    findings_free(&input->found);
    free(input);
}

static chunk_route route_of(const submission *input, const invocation *given)
{
    return (chunk_route){ input->jobs, &input->found, given->ledger,
                          input->adopting ? &op_adopt_packed : &op_submit_packed,
                          input->adopting ? option_text(given, "reason") : NULL };
}

static bool confirm(const submission *input, invocation *given, const chunk_counts *checked,
                    fault *problem)
{
    listing_tell_totals(spool_census(input->jobs));
    if (checked->repeated > 0)
        output_note("%s of these %s in the ledger already, and will not be stored again.",
                    group_count(checked->repeated).text, checked->repeated == 1 ? "is" : "are");
    buffer question = { 0 };
    buffer_printf(&question, "%s %s new job%s?", input->adopting ? "Adopt" : "Submit",
                  group_count(checked->created).text, plural(checked->created));
    bool confirmed = command_confirm(given, buffer_text(&question), problem);
    buffer_free(&question);
    return confirmed;
}

/* Adds to the fault how far storing came. Returns false. */
static bool tell_how_far(const submission *input, const chunk_counts *stored, fault *problem)
{
    if (stored->created == 0 && !stored->unanswered)
        return FAIL(problem, problem->kind, "%s; nothing was stored", problem->text);
    /* The input was sound, whatever the ledger now says of it. */
    return FAIL(
        problem, FAULT_UNAVAILABLE,
        "%.560s; storing stopped with %s%s of the %s jobs in the ledger. Running this again "
        "is safe, and stores the rest",
        problem->text, stored->unanswered ? "at least " : "",
        group_count(stored->created + stored->repeated).text,
        group_count(spool_census(input->jobs)->jobs).text);
}

bool submission_store(submission *input, invocation *given, submission_counts *counts,
                      fault *problem)
{
    chunk_route route = route_of(input, given);
    bool asking = command_can_ask() && !option_is_set(given, "yes");
    if (asking || !chunks_are_one(input->jobs)) {
        chunk_counts checked = { 0 };
        if (!chunks_check(&route, &checked, NULL, problem))
            return tell_how_far(input, &(chunk_counts){ 0 }, problem);
        *counts = (submission_counts){ 0, checked.repeated, checked.other_account };
        if (checked.created == 0)
            return true;
        if (asking && !confirm(input, given, &checked, problem))
            return false;
    }
    chunk_counts stored = { 0 };
    bool whole = chunks_store(&route, &stored, problem);
    *counts = (submission_counts){ stored.created, stored.repeated, stored.other_account };
    return whole || tell_how_far(input, &stored, problem);
}

void submission_add_counts(buffer *out, submission_counts counts)
{
    buffer_printf(out, "%s new job%s stored", group_count(counts.created).text,
                  plural(counts.created));
    if (counts.repeated > 0)
        buffer_printf(out, "; %s in the ledger already", group_count(counts.repeated).text);
    buffer_add_text(out, ".");
}

void submission_note_other_account(invocation *given, submission_counts counts)
{
    if (counts.other_account == 0)
        return;
    given->needs_attention = true;
    output_note("warning: %s of these jobs ended in another account than their gateway has now, "
                "and will not be sent to this one. If that was a test account they are unpaid: run "
                "`bursar init` in a new folder, and submit them there.",
                group_count(counts.other_account).text);
}

json_t *submission_outcome(submission *input, invocation *given, fault *problem)
{
    chunk_route route = route_of(input, given);
    json_t *outcome = must_have(json_object());
    if (chunks_check(&route, &(chunk_counts){ 0 }, outcome, problem))
        return outcome;
    json_decref(outcome);
    return NULL;
}

static bool print_jobs(submission *input, bool json, fault *problem)
{
    if (!listing_print_jobs(input->jobs, json, problem))
        return false;
    listing_tell_totals(spool_census(input->jobs));
    output_note("This was a dry run: nothing was stored, or compared with the ledger.");
    return true;
}

bool submission_take(invocation *given, bool (*store)(submission *, invocation *, fault *),
                     fault *problem)
{
    submission *input = submission_read(given, problem);
    if (input == NULL)
        return false;
    bool done = option_is_set(given, "dry-run") ? print_jobs(input, given->json, problem)
                                                : store(input, given, problem);
    submission_free(input);
    return done;
}
