#include "intake/submission.h"

#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "gateway/adapter.h"
#include "intake/chunks.h"
#include "intake/expected_total.h"
#include "intake/job_file.h"
#include "intake/preview.h"
#include "ops/operations.h"
#include "store/jobs/admit.h"

struct submission {
    spool *jobs;
    findings found;
    bool adopting;
    decimal_mark decimal;
};

const command_option submission_options[] = {
    { "yes", NULL, "do not ask before storing" },
    { "expect-total", "SUM",
      "refuse the files unless their amounts add up to this: 1234.50, or '1234.50 EUR + 500 JPY'" },
    { 0 },
};

const command_option job_file_options[] = {
    { "currency", "CODE", "for jobs that name none" },
    { "batch", "LABEL", "for jobs that name none" },
    { "gateway", "NAME", "for jobs that name none" },
    { "decimal", "point|comma", "what stands before the decimals, so that 1,234 can be read" },
    { "encoding", "NAME", "of the files, such as WINDOWS-1252 or UTF-16; default UTF-8" },
    { "zone", "ZONE", "of times that give none, such as Europe/Madrid or +08:00" },
    { "date-form", "FORM", "the order of day, month and year, such as DD/MM/YYYY" },
    { "format", "csv|jsonl", "default: by the file's extension, or else by its first character" },
    { 0 },
};

/* `chosen` is 0 if the option was not given, 1 for the first word and 2 for the second. */
static bool option_either(const invocation *given, const char *name, const char *first,
                          const char *second, size_t *chosen, error *problem)
{
    const char *value = option_text(given, name);
    *chosen = 0;
    if (value == NULL)
        return true;
    *chosen = strcmp(value, first) == 0 ? 1 : 2;
    return *chosen == 1 || strcmp(value, second) == 0 ||
           usage_error(given, problem, "--%s is %s or %s", name, first, second);
}

bool option_decimal_mark(const invocation *given, decimal_mark *mark, error *problem)
{
    static const decimal_mark marks[] = { MARK_UNSTATED, MARK_POINT, MARK_COMMA };
    size_t chosen = 0;
    bool known = option_either(given, "decimal", "point", "comma", &chosen, problem);
    *mark = marks[chosen];
    return known;
}

/* They are tried on a job of our own, so that a bad one is one error and not one for each row. */
static bool read_defaults(const invocation *given, request_texts *defaults, error *problem)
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
    error_prefix(problem, "--%s", request_field_name(culprit));
    return false;
}

/* An option comes before the layout's setting. Free the layout even if this fails. */
static bool read_options(const invocation *given, file_options *options, error *problem)
{
    static const file_format formats[] = { FORMAT_UNSTATED, FORMAT_CSV, FORMAT_JSON_LINES };
    size_t format = 0;
    const file_layout *layout = &options->layout;
    if (!option_either(given, "format", "csv", "jsonl", &format, problem) ||
        !option_decimal_mark(given, &options->decimal, problem) ||
        !option_layout(given, &options->layout, problem))
        return false;
    options->config = given->config;
    options->format = formats[format];
    options->encoding = option_text(given, "encoding");
    if (options->encoding == NULL && layout->encoding[0] != '\0')
        options->encoding = layout->encoding;
    if (options->decimal == MARK_UNSTATED)
        options->decimal = (decimal_mark)layout->decimal_mark;
    return read_defaults(given, &options->defaults, problem);
}

/* The error has the first cause, for whoever sees only the last line. Returns false. */
static bool refuse_input(const findings *found, error *problem)
{
    if (found->error_count > 1)
        listing_tell_errors(found);
    listing_tell_advice(found);
    *problem = found->errors[0].cause;
    error_prefix(problem, "%s", findings_place(found, found->errors[0].where).text);
    if (found->error_count > 1)
        error_prefix(problem, "nothing was stored, for %s faults. The first",
                     group_count((int64_t)found->error_count).text);
    else
        error_prefix(problem, "nothing was stored");
    return false;
}

static bool read_files(submission *input, const invocation *given, uint32_t count, error *problem)
{
    file_reading reading = { .options.adopting = input->adopting,
                             .jobs = input->jobs,
                             .found = &input->found };
    bool read = read_options(given, &reading.options, problem);
    for (; read && reading.file < count; reading.file++)
        read = job_file_read(&reading, problem);
    input->decimal = reading.options.decimal;
    layout_free(&reading.options.layout);
    if (!read || !spool_finish(input->jobs, &input->found, problem))
        return false;
    if (input->found.error_count > 0)
        return refuse_input(&input->found, problem);
    listing_tell_notices(&input->found, spool_count(input->jobs));
    return true;
}

submission *submission_read(const invocation *given, error *problem)
{
    if (given->ledger != NULL)
        client_release(given->ledger);
    submission *input = must_have(calloc(1, sizeof *input));
    input->jobs = spool_new();
    input->adopting = given->command == &command_adopt;
    input->found.paths = given->arguments;
    const char *expected = option_text(given, "expect-total");
    if (read_files(input, given, (uint32_t)given->argument_count, problem) &&
        (expected == NULL ||
         expected_total_check(&spool_count(input->jobs)->sums, expected, input->decimal, problem)))
        return input;
    submission_free(input);
    return NULL;
}

typedef struct {
    const submission *input;
    const invocation *given;
    request_visitor *visit; /* may be NULL */
    policies rules;
} rehearsal_check;

static bool vet_job(void *context, const spooled_job *item, error *problem)
{
    const rehearsal_check *run = context;
    job_request request;
    if (!spooled_request(item, &request, problem))
        return false;
    job_request stand_in = { .id = request.charge, .amount = request.amount, .data = request.data };
    const job_request *charge = request.kind == KIND_REFUND ? &stand_in : NULL;
    /* Only the ledger could tell the gateway of its charge. */
    if (run->visit == NULL && charge != NULL && request.gateway.text[0] == '\0' &&
        run->rules.gateway_count > 1)
        return true;
    bool is_to_be_sent = !run->input->adopting;
    bool fit = admit_choose_gateway(&run->rules, &request, is_to_be_sent, problem);
    const gateway_settings *gateway = settings_gateway(run->given->config, &request.gateway);
    if (fit && (!is_to_be_sent || adapter_vet(gateway, &request, charge, problem)))
        return run->visit == NULL || run->visit(run->given, gateway, &request, charge, problem);
    error_prefix(problem, "%s", findings_place(&run->input->found, item->where).text);
    return false;
}

/* Refuses what the configuration alone shows that the ledger would. */
static bool vet_jobs(const submission *input, const invocation *given, request_visitor *visit,
                     error *problem)
{
    rehearsal_check run = { .input = input, .given = given, .visit = visit };
    settings_policies(given->config, &run.rules);
    return spool_each(input->jobs, ORDER_AS_READ, vet_job, &run, problem);
}

bool submission_visit_file(const invocation *given, const char *path, request_visitor *visit,
                           error *problem)
{
    char *paths[] = { (char *)path };
    submission input = { .jobs = spool_new(), .found.paths = paths };
    bool done = read_files(&input, given, 1, problem) && vet_jobs(&input, given, visit, problem);
    spool_free(input.jobs);
    findings_free(&input.found);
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

static void tell_totals(const submission *input, const chunk_counts *checked)
{
    listing_tell_totals(&spool_count(input->jobs)->sums);
    if (checked->repeated > 0)
        output_note("%s of these %s in the ledger already, and will not be stored again.",
                    group_count(checked->repeated).text, checked->repeated == 1 ? "is" : "are");
}

static bool confirm(const submission *input, invocation *given, const chunk_counts *checked,
                    error *problem)
{
    tell_totals(input, checked);
    buffer question = { 0 };
    buffer_printf(&question, "%s %s new job%s?", input->adopting ? "Adopt" : "Submit",
                  group_count(checked->created).text, plural(checked->created));
    bool confirmed = command_confirm(given, buffer_text(&question), problem);
    buffer_free(&question);
    return confirmed;
}

/* Adds to the error how far storing came. Returns false. */
static bool tell_how_far(const submission *input, const chunk_counts *stored, error *problem)
{
    if (stored->created == 0 && !stored->unanswered)
        return FAIL(problem, problem->kind, "%s; nothing was stored", problem->text);
    /* The input was sound, whatever the ledger now says of it. */
    return FAIL(
        problem, ERROR_UNAVAILABLE,
        "%.560s; storing stopped with %s%s of the %s jobs in the ledger. Running this again "
        "is safe, and stores the rest",
        problem->text, stored->unanswered ? "at least " : "",
        group_count(stored->created + stored->repeated).text,
        group_count(spool_count(input->jobs)->jobs).text);
}

bool submission_store(submission *input, invocation *given, submission_counts *counts,
                      error *problem)
{
    chunk_route route = route_of(input, given);
    bool asking = command_can_ask() && !option_is_set(given, "yes");
    if (asking || !chunks_are_one(input->jobs)) {
        chunk_counts checked = { 0 };
        if (!chunks_check(&route, &checked, NULL, problem))
            return tell_how_far(input, &(chunk_counts){ 0 }, problem);
        *counts = (submission_counts){ 0, checked.repeated, checked.other_account,
                                       checked.without_charge };
        if (checked.created == 0)
            return true;
        if (asking && !confirm(input, given, &checked, problem))
            return false;
    }
    chunk_counts stored = { 0 };
    bool whole = chunks_store(&route, &stored, problem);
    *counts = (submission_counts){ stored.created, stored.repeated, stored.other_account,
                                   stored.without_charge };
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

void submission_note_without_charge(invocation *given, int64_t count)
{
    if (count == 0)
        return;
    given->needs_attention = true;
    output_note("warning: passed over, since neither the ledger nor the file has the charge: %s "
                "refund%s. Reconcile and adopt the statement that has it, and then adopt this "
                "file again.",
                group_count(count).text, plural(count));
}

json_t *submission_outcome(submission *input, invocation *given, error *problem)
{
    chunk_route route = route_of(input, given);
    json_t *outcome = must_have(json_object());
    if (chunks_check(&route, &(chunk_counts){ 0 }, outcome, problem))
        return outcome;
    json_decref(outcome);
    return NULL;
}

/* A dry run uses whatever there is of an installation. main closes what this opens. */
static bool open_if_present(invocation *given, error *problem)
{
    const char *named = getenv("BURSAR_CONFIG");
    bool is_needed = given->config_option != NULL || (named != NULL && named[0] != '\0') ||
                     option_is_set(given, "layout");
    if (!is_needed && path_is_absent(command_config_path(given)))
        return true;
    if (!command_load_settings(given, problem))
        return false;
    given->ledger = client_open(given->config, problem);
    return given->ledger != NULL || problem->kind == ERROR_NOT_FOUND;
}

static bool rehearse(submission *input, invocation *given, error *problem)
{
    chunk_route route = route_of(input, given);
    chunk_counts checked = { 0 };
    bool fit = given->ledger != NULL
                   ? chunks_check(&route, &checked, NULL, problem)
                   : given->config == NULL || vet_jobs(input, given, NULL, problem);
    if (!fit || !listing_print_jobs(input->jobs, given->json, input->adopting, problem))
        return false;
    tell_totals(input, &checked);
    submission_note_other_account(given,
                                  (submission_counts){ .other_account = checked.other_account });
    submission_note_without_charge(given, checked.without_charge);
    output_note("This was a dry run: nothing was stored.%s",
                given->ledger != NULL ? ""
                : given->config != NULL
                    ? " There is no ledger to compare it with."
                    : " There is no configuration or ledger to check it against.");
    return true;
}

bool submission_take(invocation *given, bool (*store)(submission *, invocation *, error *),
                     error *problem)
{
    bool is_dry = option_is_set(given, "dry-run");
    if (is_dry && !open_if_present(given, problem))
        return false;
    submission *input = submission_read(given, problem);
    if (input == NULL)
        return false;
    bool done = (is_dry ? rehearse : store)(input, given, problem);
    submission_free(input);
    return done;
}
