#include "cli/display/summary.h"

#include "base/output.h"
#include "cli/display/advice.h"
#include "cli/invoke.h"
#include "client/reply.h"
#include "core/totals.h"
#include "ops/operations.h"
#include "tabular/text_table.h"

enum { MOST_EXAMPLES = 5 };

/* What it means for a job to be left in each state, unless that is "paid". */
static const char *const meanings[JOB_STATES] = {
    [STATE_PENDING] = "not sent yet.",
    [STATE_PROCESSING] = "being sent.",
    [STATE_RETRYING] = "not executed so far, and to be sent again.",
    [STATE_SUBMITTED] = "with the gateway, which decides later.",
    [STATE_UNKNOWN] = "in doubt: money may have moved. Do not pay by other means.",
    [STATE_REVIEW] = "in review: money may have moved, and a person must decide.",
    [STATE_FAILED] = "failed: no money moved.",
    [STATE_CANCELLED] = "cancelled: no money moved, and none will.",
    [STATE_COMPENSATING] = "paid, and being undone.",
};

void summary_add_totals(buffer *out, const json_t *totals)
{
    text_table grid = { .layout = "llrr" };
    table_add_headings(&grid, "STATE\tKIND\tJOBS\tAMOUNT");
    for (size_t i = 0; i < json_array_size(totals); i++) {
        const json_t *total = json_array_get(totals, i);
        table_add_text(&grid, member_text(total, "state"));
        table_add_text(&grid, member_text(total, "kind"));
        table_add_text(&grid, group_count(member_integer(total, "count")).text);
        table_add_text(&grid, member_money(total).text);
    }
    table_flush(&grid, out);
}

static bool fetch_examples(invocation *given, job_state state, json_t *outcome, error *problem)
{
    json_t *query = must_have(json_pack("{ssso}", "state", job_state_name(state), "limit",
                                        json_sprintf("%d", MOST_EXAMPLES)));
    json_t *page = client_call(given->ledger, &op_list, NULL, query, problem);
    json_decref(query);
    if (page == NULL)
        return false;
    note_damage(given, page);
    json_array_extend(json_object_get(outcome, "unpaid"), json_object_get(page, "jobs"));
    size_t unreadable = json_array_size(json_object_get(page, "damaged"));
    if (unreadable > 0)
        json_object_set_new(json_object_get(outcome, "unreadable"), job_state_name(state),
                            json_integer((json_int_t)unreadable));
    json_decref(page);
    return true;
}

json_t *summary_of_ledger(invocation *given, error *problem)
{
    json_t *outcome = client_call(given->ledger, &op_totals, NULL, NULL, problem);
    if (outcome == NULL)
        return NULL;
    json_object_set_new(outcome, "unpaid", must_have(json_array()));
    json_object_set_new(outcome, "unreadable", must_have(json_object()));
    total_list sums = { 0 };
    totals_add_json(&sums, json_object_get(outcome, "totals"));
    for (job_state state = 0; outcome != NULL && state < JOB_STATES; state++) {
        if (meanings[state] != NULL && totals_count_in(&sums, state) > 0 &&
            !fetch_examples(given, state, outcome, problem)) {
            json_decref(outcome);
            outcome = NULL;
        }
    }
    totals_free(&sums);
    return outcome;
}

typedef struct {
    int64_t count;
    const json_t *first; /* NULL if there is none */
} examples;

static examples add_examples(buffer *out, const json_t *unpaid, job_state state)
{
    text_table grid = { .layout = "lrl", .indent = 2 };
    examples named = { 0 };
    for (size_t i = 0; i < json_array_size(unpaid) && named.count < MOST_EXAMPLES; i++) {
        const json_t *example = json_array_get(unpaid, i);
        if (member_state(example) != state)
            continue;
        if (named.count++ == 0)
            named.first = example;
        table_add_text(&grid, member_text(example, "id"));
        table_add_text(&grid, member_money(example).text);
        if (job_state_is_outcome(state))
            table_add_text(&grid, member_text(example, "code"));
        else
            table_printf(&grid, "waiting for %s", member_text(example, "waiting_for"));
    }
    table_flush(&grid, out);
    return named;
}

static void add_state(buffer *out, const invocation *given, job_state state, int64_t count,
                      const json_t *unpaid)
{
    buffer_printf(out, "\n%s job%s %s\n", group_count(count).text, plural(count), meanings[state]);
    examples named = add_examples(out, unpaid, state);
    if (named.count < count) {
        buffer_add_text(out, "  To list them all:\n");
        advice_add_command(out, given, "list --state", job_state_name(state), NULL);
    }
    const char *which = count == 1 ? "it" : "one";
    if (named.first != NULL && state == STATE_REVIEW) {
        buffer_printf(out, "  To see what to check, and how to settle %s:\n", which);
        advice_add_command(out, given, "show", member_text(named.first, "id"), NULL);
    } else if (named.first != NULL && state == STATE_FAILED) {
        buffer_printf(out, "  To try %s again, once the cause is put right:\n", which);
        advice_add_retry(out, given, named.first);
    }
}

void summary_add_damage(buffer *out, const invocation *given)
{
    buffer_add_text(out, "\nThe ledger is damaged. Running again will not finish a damaged job, or "
                         "one that\nwaits for it. Money may have moved: look it up at the gateway "
                         "before paying by\nother means.\n  To see what is damaged:\n");
    advice_add_command(out, given, "verify", NULL, NULL);
    buffer_add_text(out, "  To get it back, from the last sound backup:\n");
    advice_add_command(out, given, "help restore", NULL, NULL);
}

void summary_print(invocation *given, json_t *outcome, const json_t *status)
{
    const json_t *unreadable = json_object_get(outcome, "unreadable");
    bool is_damaged = json_object_size(unreadable) > 0 ||
                      member_integer(json_object_get(status, "ledger"), "damaged_jobs") > 0;
    const json_t *totals = json_object_get(outcome, "totals");
    buffer out = { 0 };
    if (json_array_size(totals) > 0)
        summary_add_totals(&out, totals);
    else
        buffer_add_text(&out, "There are no jobs.\n");
    if (member_is_true(status, "rehearsal")) {
        json_object_set_new(outcome, "rehearsal", json_true());
        buffer_add_text(&out, "\nNote: " REHEARSAL_NOTICE ".\n");
    }
    total_list sums = { 0 };
    totals_add_json(&sums, totals);
    bool unfinished = false;
    for (job_state state = 0; state < JOB_STATES; state++) {
        int64_t count =
            totals_count_in(&sums, state) - member_integer(unreadable, job_state_name(state));
        if (count == 0 || meanings[state] == NULL)
            continue;
        add_state(&out, given, state, count, json_object_get(outcome, "unpaid"));
        unfinished |= !job_state_is_outcome(state);
        given->needs_attention |= state != STATE_CANCELLED;
    }
    totals_free(&sums);
    given->needs_attention |= is_damaged;
    if (is_damaged) {
        summary_add_damage(&out, given);
    } else if (unfinished) {
        if (json_is_object(json_object_get(status, "clock_jump"))) {
            buffer_add_text(
                &out,
                "\nThe clock has jumped, and scheduled jobs wait. If it is right, say the time:\n");
            advice_add_command(&out, given, "confirm-clock TIME", NULL, NULL);
        }
        buffer_add_text(&out, "\nTo go on later with what is unfinished (this is always safe):\n");
        advice_add_command(&out, given, "run", NULL, NULL);
    }
    if (given->json)
        output_json(outcome);
    else
        output_write(buffer_span(&out));
    buffer_free(&out);
}
