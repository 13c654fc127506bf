#include "cli/commands/reconcile.h"

#include "base/output.h"
#include "cli/file_options.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "gateway/registry.h"
#include "gateway/statements/days.h"
#include "ops/operations.h"
#include "ops/parameters.h"
#include "reconcile/reconciliation.h"
#include "reconcile/result.h"
#include "tabular/spreadsheet.h"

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

/* A gateway's own format would ignore the layout, and take the rows that it leaves out. */
static bool check_layout_suits_format(const invocation *given, const reconciliation_run *run,
                                      error *problem)
{
    for (const command_option *each = layout_options; each->name != NULL; each++)
        if (run->reading.format != &plain_statement_format && option_is_set(given, each->name))
            return usage_error(given, problem,
                               "--%s is for plain statements: give --format csv if this is one",
                               each->name);
    return true;
}

static bool read_file_options(const invocation *given, reconciliation_run *run, error *problem)
{
    statement_options *options = &run->reading;
    const gateway_descriptor *type = descriptor_of(run->gateway->type);
    *options = (statement_options){
        .format = type->statement_format,
        .account = type->statement_account != NULL ? type->statement_account(run->gateway) : NULL,
    };
    if (!option_layout(given, &options->layout, &options->encoding, &options->decimal, problem))
        return false;
    options->times = options->layout.times;
    options->of_payouts = strcmp(options->layout.kind, job_kind_name(KIND_PAYOUT)) == 0;
    if (option_is_set(given, "kind") && !options->of_payouts &&
        strcmp(options->layout.kind, job_kind_name(KIND_CHARGE)) != 0)
        return usage_error(given, problem, "--kind is charge or payout");
    return (!option_is_set(given, "format") ||
            statement_format_parse(span_of(option_text(given, "format")), &options->format,
                                   problem)) &&
           (!option_is_set(given, "currency") ||
            currency_parse(span_of(option_text(given, "currency")), &options->currency, problem));
}

/* A date stands for its whole day, in the statement's zone. */
static bool read_end(const invocation *given, const reconciliation_run *run, const char *name,
                     bool is_last, wall_time *time, error *problem)
{
    span text = span_of(option_text(given, name));
    period day;
    if (text.length == 0)
        return true;
    time_style days = statement_days(&run->reading);
    if (statement_day(text, &days, &day)) {
        *time = is_last ? day.to : day.from;
        return true;
    }
    return written_moment_parse(text, &run->reading.times, time, problem) ||
           FAIL_PREFIX(problem, "--%s", name);
}

static bool read_options(const invocation *given, reconciliation_run *run, error *problem)
{
    if ((given->argument_count == 1) == option_is_set(given, "fetch"))
        return usage_error(given, problem, "give a FILE or --fetch DATE");
    if (!param_check_reason(run->reason, "--reason", problem) ||
        !read_file_options(given, run, problem))
        return false;
    run->lag = run->reading.format->lag.ms != 0 ? run->reading.format->lag : STATEMENT_CLOCK_SLACK;
    return check_layout_suits_format(given, run, problem) &&
           read_end(given, run, "from", false, &run->asked.from, problem) &&
           read_end(given, run, "to", true, &run->asked.to, problem) &&
           option_duration(given, "lag", &run->lag, problem);
}

typedef struct {
    bool json;
    buffer unwritten;
} difference_printer;

static void print_difference(void *listener, const json_t *found)
{
    difference_printer *printer = listener;
    if (printer->json)
        output_add_json(&printer->unwritten, found);
    else
        spreadsheet_add_members(&printer->unwritten, report_csv_columns, found);
    if (printer->unwritten.length > 64 * (size_t)1024)
        output_take(&printer->unwritten);
}

static void note_result(invocation *given, const reconciliation_run *run)
{
    const comparison *compared = &run->compared;
    int64_t applicable = 0;
    for (difference_kind kind = 0; kind < DIFFERENCE_KINDS; kind++)
        applicable += difference_can_be_applied(kind) ? compared->counts[kind] : 0;
    if (!run->is_new)
        output_note("This statement had the same result before, so nothing more was recorded.");
    if (!run->apply && applicable > 0)
        output_note("With --apply, settles_doubt, state_mismatch and other_type are recorded in "
                    "their jobs.");
    if (compared->cleared > 0)
        output_note("Shown not to have been paid, and so no longer in doubt: %s forgotten job%s.",
                    group_count(compared->cleared).text, plural(compared->cleared));
    if (compared->still_forgotten > 0)
        output_note("Still in doubt: %s forgotten job%s, since %s.",
                    group_count(compared->still_forgotten).text, plural(compared->still_forgotten),
                    reconciliation_doubt_cause(run));
    given->needs_attention |= member_integer(run->summary, "difference_count") > 0;
}

static void print_result(invocation *given, const reconciliation_run *run)
{
    buffer out = { 0 };
    if (run->on_difference != NULL) {
        report_add_verdict(&out, run->summary);
        output_note("Reconciliation %lld: %s", (long long)member_integer(run->summary, "number"),
                    buffer_text(&out));
        buffer_free(&out);
    } else {
        report_add_text(&out, run->summary, run->differences);
        output_take(&out);
    }
    note_result(given, run);
    if (member_integer(run->summary, "difference_count") > run->compared.applied)
        output_note(
            "A difference stays open until it is settled or closed: see `bursar differences`.");
}

static reconciliation_run run_of(const invocation *given, const gateway_settings *gateway)
{
    return (reconciliation_run){
        .ledger = given->ledger,
        .gateway = gateway,
        .path = given->argument_count > 0 ? given->arguments[0] : NULL,
        .fetch_date = option_text(given, "fetch"),
        .lag_is_stated = option_is_set(given, "lag"),
        .apply = option_is_set(given, "apply"),
        .reason = span_of(option_text(given, "reason")),
    };
}

bool reconcile_file(invocation *given, reconciliation_run *run, error *problem)
{
    *run = run_of(given, choose_gateway(given, problem));
    if (run->gateway == NULL || !read_options(given, run, problem) ||
        !reconciliation_read(run, problem) || !reconciliation_compare(run, problem))
        return false;
    note_result(given, run);
    return true;
}

/* `is_second` for the statement of payouts that follows the usual one. */
static bool reconcile_one(invocation *given, const gateway_settings *gateway, bool is_second,
                          error *problem)
{
    bool as_csv = option_is_set(given, "csv");
    difference_printer printer = { .json = given->json };
    reconciliation_run run = run_of(given, gateway);
    run.on_difference = given->json || as_csv ? print_difference : NULL;
    run.listener = &printer;
    bool done = read_options(given, &run, problem);
    run.reading.of_payouts |= is_second;
    done = done && reconciliation_read(&run, problem);
    if (done && as_csv && !is_second)
        spreadsheet_add_headings(&printer.unwritten, report_csv_columns);
    done = done && reconciliation_compare(&run, problem);
    output_take(&printer.unwritten);
    if (done)
        print_result(given, &run);
    reconciliation_free(&run);
    return done;
}

/* A daily fetch that left out the payouts would never hear of one that came back. */
static bool reconcile(invocation *given, error *problem)
{
    const gateway_settings *gateway = choose_gateway(given, problem);
    if (gateway == NULL || !reconcile_one(given, gateway, false, problem))
        return false;
    if (!option_is_set(given, "fetch") || option_is_set(given, "kind") ||
        !descriptor_of(gateway->type)->lists_payouts_apart)
        return true;
    json_t *query = must_have(json_pack("{ssssss}", "kind", job_kind_name(KIND_PAYOUT), "gateway",
                                        gateway->endpoint.name.text, "limit", "1"));
    json_t *page = client_call(given->ledger, &op_list, NULL, query, problem);
    bool done = page != NULL && (json_array_size(json_object_get(page, "jobs")) == 0 ||
                                 reconcile_one(given, gateway, true, problem));
    json_decref(query);
    json_decref(page);
    return done;
}

static const command_option options[] = {
    { "gateway", "NAME", "whose statement it is; needed if there are several" },
    { "format", "FORMAT", "{formats}; default: by the gateway's type" },
    { "fetch", "DATE", "download that day's statement: 2030-01-31, yesterday or today" },
    { "kind", "charge|payout", "what the statement lists; with --fetch, which one to get" },
    { "from", "TIME", "when the period begins: a time, or its first day" },
    { "to", "TIME", "when it ends, or its last day; default for both: as the file says" },
    { "apply", NULL, "record settles_doubt, state_mismatch and other_type in their jobs" },
    REASON_OPTION,
    { "csv", NULL, "print the differences as CSV, which `adopt` can read" },
    { "lag", "DURATION",
      "how much later than we do the gateway may date a payment; default 5m{lags}" },
    { "zone", "ZONE", "of times that give none: UTC, +08:00 or a name such as Europe/Madrid" },
    { "date-form", "FORM", "such as DD/MM/YYYY, so that 03/04/2030 can be read" },
    { "currency", "CODE", "for rows that name none" },
    { "decimal", "point|comma", "what stands before the decimals, so that 1,234 can be read" },
    { "encoding", "NAME", "of the file; default UTF-8{encodings}" },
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
        "status is 3 if there are differences; with --json or --csv only those are printed.\n\n"
        "The format csv has the columns key (the idempotency key that the gateway was sent), "
        "gateway_id, type (charge, refund or payout), amount, currency and, if you like, time, "
        "date, "
        "charge and status. Any other column must be mapped or skipped, by flags or by a "
        "layout.\n\n"
        "It never moves money, and running it again is always safe.",
    .examples = "bursar reconcile january.csv --from 2030-01-01 --to 2030-01-31\n"
                "bursar reconcile --gateway cards --fetch yesterday --apply\n"
                "bursar reconcile export.csv --column Reference=key --skip-column Notes\n"
                "bursar reconcile bill.zip --gateway wallet --csv >differences.csv\n",
    .options = { options, layout_options },
    .run = reconcile,
};
