#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/json.h"
#include "base/output.h"
#include "cli/file_options.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "gateway/statements/days.h"
#include "ops/parameters.h"
#include "reconcile/download.h"
#include "reconcile/result.h"
#include "store/reconcile/reconciliations.h"
#include "tabular/cell_text.h"
#include "tabular/lines.h"
#include "tabular/unfinished.h"

/* Adyen books a payment when it settles, and a weekend may come between. */
#define ADYEN_LAG DAYS(4)

typedef struct {
    invocation *given;
    const gateway_settings *gateway;
    statement_options reading;
    period asked; /* an end that was not asked for is 0 */
    duration lag;
    buffer source;
    wall_time written; /* the statement was made no later than this */
    statement contents;
    comparison run;
    buffer kept; /* the first differences, as the elements of an array */
    bool kept_enough;
    buffer unwritten;
} reconciling;

static const gateway_settings *choose_gateway(const invocation *given, error *problem)
{
    const settings *config = given->config;
    const char *text = option_text(given, "gateway");
    if (text == NULL && config->gateway_count == 1)
        return &config->gateways[0];
    endpoint_name name;
    TEXT_COPY(name.text, span_of(text));
    const gateway_settings *found = settings_gateway(config, &name);
    if (text == NULL)
        (void)usage_error(given, problem, "say whose statement it is with --gateway NAME");
    else if (found == NULL)
        error_set(problem, ERROR_INVALID, "no gateway named \"%.64s\" is configured", text);
    return found;
}

static const char *account_of(const gateway_settings *gateway)
{
    if (gateway->type == GATEWAY_ADYEN)
        return gateway->as.adyen.merchant_account;
    return gateway->type == GATEWAY_WECHATPAY ? gateway->as.wechatpay.merchant_id : NULL;
}

/* A gateway's own format would ignore the layout, and take the rows that it leaves out. */
static bool check_layout_suits_format(const reconciling *state, error *problem)
{
    for (const command_option *each = layout_options; each->name != NULL; each++)
        if (state->reading.format != GATEWAY_HTTP && option_is_set(state->given, each->name))
            return usage_error(state->given, problem,
                               "--%s is for plain statements: give --format csv if this is one",
                               each->name);
    return true;
}

static bool read_file_options(reconciling *state, error *problem)
{
    const invocation *given = state->given;
    statement_options *options = &state->reading;
    *options = (statement_options){
        .format = state->gateway->type,
        .account = account_of(state->gateway),
    };
    if (!option_layout(given, &options->layout, &options->encoding, &options->decimal, problem))
        return false;
    options->times = options->layout.times;
    return (!option_is_set(given, "format") ||
            statement_format_parse(span_of(option_text(given, "format")), &options->format,
                                   problem)) &&
           (!option_is_set(given, "currency") ||
            currency_parse(span_of(option_text(given, "currency")), &options->currency, problem));
}

/* A date stands for its whole day, in the statement's zone. */
static bool read_end(const reconciling *state, const char *name, bool is_last, wall_time *time,
                     error *problem)
{
    span text = span_of(option_text(state->given, name));
    period day;
    if (text.length == 0)
        return true;
    time_style days = statement_days(&state->reading);
    if (statement_day(text, &days, &day)) {
        *time = is_last ? day.to : day.from;
        return true;
    }
    if (written_moment_parse(text, &state->reading.times, time, problem))
        return true;
    error_prefix(problem, "--%s", name);
    return false;
}

static bool read_options(reconciling *state, error *problem)
{
    const invocation *given = state->given;
    span reason = span_of(option_text(given, "reason"));
    if (given->json && option_is_set(given, "csv"))
        return usage_error(given, problem, "give only one of --json and --csv");
    if ((given->argument_count == 1) == option_is_set(given, "fetch"))
        return usage_error(given, problem, "give a FILE or --fetch DATE");
    return param_check_reason(reason, "--reason", problem) && read_file_options(state, problem) &&
           check_layout_suits_format(state, problem) &&
           read_end(state, "from", false, &state->asked.from, problem) &&
           read_end(state, "to", true, &state->asked.to, problem);
}

/* What a half-written statement lacks would pass for unpaid. */
static bool read_file(reconciling *state, int file, error *problem)
{
    const char *name = buffer_text(&state->source);
    struct stat facts;
    if (writers_check_none(file, &facts, problem)) {
        int64_t changed_ms = facts.st_mtim.tv_sec * 1000 + facts.st_mtim.tv_nsec / 1000000;
        if (S_ISREG(facts.st_mode) && changed_ms < state->written.unix_ms)
            state->written.unix_ms = changed_ms;
        if (!statement_read(file, name, &state->reading, &state->contents, problem))
            return false;
        if (writers_check_unchanged(file, &facts, false, problem))
            return true;
    }
    error_prefix(problem, "%s", name);
    return false;
}

static bool read_statement(reconciling *state, error *problem)
{
    const invocation *given = state->given;
    if (option_is_set(given, "fetch"))
        return statement_fetch(state->gateway, option_text(given, "fetch"), &state->reading,
                               &state->contents, &state->source, problem);
    buffer_add_printable(&state->source,
                         span_shortened(span_of(lines_name_of(given->arguments[0]))));
    int file = lines_open_file(given->arguments[0], problem);
    if (file < 0)
        return false;
    bool read = read_file(state, file, problem);
    close(file);
    for (span rest = buffer_span(&state->contents.advice); !read && rest.length > 0;) {
        span line = span_take_until(&rest, "\n");
        output_note("%.*s", SPAN_ARGUMENTS(line));
    }
    if (read)
        mapping_note_left_out(&state->contents.left_out);
    return read;
}

/* Its `to` is 0 if it has no end. */
static period period_of(const reconciling *state)
{
    const statement *contents = &state->contents;
    bool is_stated = contents->stated.to.unix_ms != 0;
    period covered = is_stated ? contents->stated : contents->spanned;
    covered.inferred = !is_stated && covered.to.unix_ms != 0 &&
                       (state->asked.from.unix_ms == 0 || state->asked.to.unix_ms == 0);
    covered.from = state->asked.from.unix_ms != 0 ? state->asked.from : covered.from;
    covered.to = state->asked.to.unix_ms != 0 ? state->asked.to : covered.to;
    return covered;
}

static bool set_pinned(reconciling *state, wall_time began, error *problem)
{
    statement_step *wanted = &state->run.pinned;
    period covered = period_of(state);
    bool has_ended = covered.to.unix_ms != 0 && covered.to.unix_ms <= began.unix_ms;
    state->lag = state->reading.format == GATEWAY_ADYEN ? ADYEN_LAG : STATEMENT_CLOCK_SLACK;
    if (!option_duration(state->given, "lag", &state->lag, problem))
        return false;
    *wanted = (statement_step){
        .gateway = state->gateway->endpoint.name,
        .covered = covered,
        .lag = has_ended || option_is_set(state->given, "lag") ? state->lag : STATEMENT_CLOCK_SLACK,
        .began = began,
        .apply = option_is_set(state->given, "apply"),
        .reason = span_of(option_text(state->given, "reason")),
    };
    if (covered.to.unix_ms == 0)
        wanted->covered.to.unix_ms = INT64_MAX / 2;
    return covered.from.unix_ms < wanted->covered.to.unix_ms ||
           FAIL(problem, ERROR_INVALID, "the period ends at %s, before it begins",
                wall_time_format(covered.to).text);
}

static void write_out(reconciling *state, span text)
{
    json_t *found = must_have(json_read(text, &(error){ 0 }));
    if (state->given->json)
        output_add_json(&state->unwritten, found);
    else
        report_add_csv_row(&state->unwritten, found);
    json_decref(found);
    if (state->unwritten.length > 64 * (size_t)1024)
        output_take(&state->unwritten);
}

static void take_difference(void *reporter, const difference *found)
{
    reconciling *state = reporter;
    buffer text = { 0 };
    report_add_difference(&text, found, &state->gateway->endpoint.name);
    state->kept_enough |=
        state->kept.length + text.length + 4 > RECONCILIATION_MOST_DIFFERENCE_BYTES;
    if (!state->kept_enough)
        json_put_raw(&state->kept, NULL, buffer_span(&text));
    if (state->given->json || option_is_set(state->given, "csv"))
        write_out(state, buffer_span(&text));
    buffer_free(&text);
}

/* Until when it lists all that was booked, but for the lag; 0 if that is not known. A file that was
 * written before its period ended, as with --to today, may be hours behind. Unless --lag says how
 * far, it vouches only for the time of its rows. */
static wall_time complete_until(const reconciling *state)
{
    wall_time end = period_of(state).to;
    wall_time last_row = state->contents.reached;
    if (!comparison_is_evidence(&state->run))
        return (wall_time){ 0 };
    if (end.unix_ms != 0 && end.unix_ms <= state->written.unix_ms)
        return end;
    bool is_current = option_is_set(state->given, "lag") || option_is_set(state->given, "fetch");
    return is_current || last_row.unix_ms > state->written.unix_ms ? state->written : last_row;
}

/* The digest is of all but the file's name. */
static void write_result(const reconciling *state, buffer *out)
{
    period covered = period_of(state);
    json_open(out, NULL, '{');
    json_open(out, "summary", '{');
    json_put_word(out, "gateway", state->gateway->endpoint.name.text);
    json_put_word(out, "format", statement_format_name(state->reading.format));
    json_put_time(out, "from", covered.from);
    json_put_time(out, "to", covered.to);
    json_put_bool(out, "period_inferred", covered.inferred);
    json_put_time(out, "complete_until", complete_until(state));
    report_put_findings(out, &state->run);
    uint64_t digest =
        XXH3_64bits_withSeed(out->bytes, out->length, state->contents.digest ^ state->run.digest);
    json_put_span(out, "source", buffer_span(&state->source));
    json_close(out, '}');
    json_put_integer(out, "digest", (int64_t)(digest >> 1));
    json_put_integer(out, "lag_ms", state->lag.ms);
    json_put_span(out, "reason", state->run.pinned.reason);
    json_open(out, "differences", '[');
    buffer_add_span(out, buffer_span(&state->kept));
    json_close(out, ']');
    json_close(out, '}');
}

static void tell_of_forgotten_jobs(const reconciling *state)
{
    const comparison *run = &state->run;
    const char *cause =
        "statements must cover all of the forgotten time, from five minutes before it until "
        "settle_time and the lag after, and review_after more at a gateway that decides later; a "
        "gateway that can be asked must have been; and no row that is missing_in_ledger or of "
        "another type may be one that could be theirs";
    if (run->pinned.covered.from.unix_ms == 0)
        cause = "this statement does not say when it begins; give --from and --to";
    else if (run->pinned.covered.inferred)
        cause = "this statement's period is known only from its rows; give --from and --to";
    else if (state->contents.is_selection)
        cause = "the layout leaves rows of this statement out, which could be theirs; say what the "
                "rows are with kinds and states instead of take";
    else if (!comparison_is_evidence(run))
        cause = "this statement lacks payments that the ledger knows of, so it may lack others";
    else if (complete_until(state).unix_ms != period_of(state).to.unix_ms &&
             complete_until(state).unix_ms < state->written.unix_ms)
        cause =
            "this statement was made before its period ended, and may lack the latest payments; "
            "take one whose period is over";
    if (run->cleared > 0)
        output_note("Shown not to have been paid, and so no longer in doubt: %s forgotten job%s.",
                    group_count(run->cleared).text, plural(run->cleared));
    if (run->still_forgotten > 0)
        output_note("Still in doubt: %s forgotten job%s, since %s.",
                    group_count(run->still_forgotten).text, plural(run->still_forgotten), cause);
}

static void tell(const reconciling *state, const json_t *summary, const json_t *result, bool is_new)
{
    invocation *given = state->given;
    buffer out = { 0 };
    if (given->json || option_is_set(given, "csv")) {
        report_add_verdict(&out, summary);
        output_note("Reconciliation %lld: %s", (long long)member_integer(summary, "number"),
                    buffer_text(&out));
        buffer_free(&out);
    } else {
        report_add_text(&out, summary, json_object_get(result, "differences"));
        output_take(&out);
    }
    int64_t applicable = 0;
    for (difference_kind kind = 0; kind < DIFFERENCE_KINDS; kind++)
        applicable += difference_can_be_applied(kind) ? state->run.counts[kind] : 0;
    if (!is_new)
        output_note("This statement had the same result before, so nothing more was recorded.");
    if (!state->run.pinned.apply && applicable > 0)
        output_note("With --apply, settles_doubt, state_mismatch and other_type are recorded in "
                    "their jobs.");
    tell_of_forgotten_jobs(state);
    given->needs_attention = member_integer(summary, "difference_count") > 0;
}

static bool keep_and_tell(reconciling *state, error *problem)
{
    op_call call = { .operation = &op_reconciliation_keep };
    write_result(state, &call.body);
    json_t *result = must_have(json_read(buffer_span(&call.body), problem));
    json_t *summary = client_fetch(state->given->ledger, &call, problem);
    bool done = summary != NULL &&
                (!state->run.pinned.apply || comparison_clear_unpaid(&state->run, problem));
    client_release(state->given->ledger);
    if (done)
        tell(state, summary, result, call.status == 201);
    json_decref(result);
    json_decref(summary);
    return done;
}

static bool compare(reconciling *state, error *problem)
{
    if (option_is_set(state->given, "csv"))
        report_add_csv_header(&state->unwritten);
    state->run.ledger = state->given->ledger;
    state->run.contents = &state->contents;
    state->run.report = take_difference;
    state->run.reporter = state;
    bool made = comparison_make(&state->run, problem);
    output_take(&state->unwritten);
    return (made ||
            FAIL(problem, problem->kind == ERROR_INVALID ? ERROR_UNAVAILABLE : problem->kind,
                 "%.640s; the comparison is not complete. Running it again is safe",
                 problem->text)) &&
           keep_and_tell(state, problem);
}

static bool reconcile(invocation *given, error *problem)
{
    reconciling state = { .given = given, .gateway = choose_gateway(given, problem) };
    if (state.gateway == NULL)
        return false;
    wall_time began = clock_wall();
    state.written = began;
    bool done = read_options(&state, problem) && read_statement(&state, problem) &&
                set_pinned(&state, began, problem) && compare(&state, problem);
    statement_free(&state.contents);
    layout_free(&state.reading.layout);
    buffer_free(&state.source);
    buffer_free(&state.kept);
    return done;
}

static const command_option options[] = {
    { "gateway", "NAME", "whose statement it is; needed if there are several" },
    { "format", "FORMAT",
      "csv, stripe, adyen, alipay or wechatpay; default: by the gateway's type" },
    { "fetch", "DATE", "download that day's statement: 2030-01-31, yesterday or today" },
    { "from", "TIME", "when the period begins: a time, or its first day" },
    { "to", "TIME", "when it ends, or its last day; default for both: as the file says" },
    { "apply", NULL, "record settles_doubt, state_mismatch and other_type in their jobs" },
    REASON_OPTION,
    { "csv", NULL, "print the differences as CSV, which `adopt` can read" },
    { "lag", "DURATION",
      "how much later than we do the gateway may date a payment; default 5m, for adyen 4d" },
    { "zone", "ZONE", "of times that give none: UTC, +08:00 or a name such as Europe/Madrid" },
    { "date-form", "FORM", "such as DD/MM/YYYY, so that 03/04/2030 can be read" },
    { "currency", "CODE", "for rows that name none" },
    { "decimal", "point|comma", "what stands before the decimals, so that 1,234 can be read" },
    { "encoding", "NAME", "of the file; default UTF-8, for alipay GB18030" },
    { 0 },
};

const command command_reconcile = {
    .name = "reconcile",
    .arguments = "[FILE]",
    .most_arguments = 1,
    .summary = "compare a gateway's statement with the ledger",
    .description =
        "Accounts for every row of the statement, which may be in a ZIP or gzip file, and for "
        "every job that was paid in its period. The result is kept, and has an event. The exit "
        "status is "
        "3 if there are differences; with --json or --csv only those are printed.\n\n"
        "The format csv has the columns key, gateway_id, type (charge or refund), amount, currency "
        "and, if you like, time, date, charge and status. Any other column must be mapped or "
        "skipped, by flags or by a layout.\n\n"
        "It never moves money, and running it again is always safe.",
    .examples = "bursar reconcile january.csv --from 2030-01-01 --to 2030-01-31\n"
                "bursar reconcile --gateway cards --fetch yesterday --apply\n"
                "bursar reconcile export.csv --column Reference=key --skip-column Fee\n"
                "bursar reconcile bill.zip --gateway alipay --csv >differences.csv\n",
    .options = { options, layout_options },
    .run = reconcile,
};
