/* What a machine may do with a row that another may have sent. */
#include "core/takeover.h"

#include "tests/support/harness.h"

static void a_row_is_sent_unasked_only_if_nothing_speaks_against_it(void)
{
    static const struct {
        const char *when;
        takeover_facts row;
        review_reason review;
    } cases[] = {
        { "it was pending", { .state = STATE_PENDING }, REVIEW_NONE },
        { "its machine was released", { .state = STATE_UNKNOWN }, REVIEW_NONE },
        { "a refund's machine was released", { .is_refund = true }, REVIEW_NONE },
        { "a charge comes in a recovery", { .in_recovery = true }, REVIEW_NONE },
        { "a charge shows no claim", { .claim_unknown = true }, REVIEW_NONE },
        { "it was paid", { .state = STATE_SUCCEEDED }, REVIEW_NONE },
        { "it was paid before a loss",
          { .state = STATE_SUCCEEDED, .predates_loss = true },
          REVIEW_NONE },
        { "it was paid under other keys",
          { .state = STATE_SUCCEEDED, .other_keys = true },
          REVIEW_NONE },

        { "a person had it retried", { .state = STATE_RETRYING }, REVIEW_FORGOTTEN },
        { "it was undecided",
          { .state = STATE_REVIEW, .code = { "forgotten", 9 } },
          REVIEW_FORGOTTEN },
        { "it was pending before a loss", { .predates_loss = true }, REVIEW_FORGOTTEN },
        { "it was released before a loss",
          { .state = STATE_UNKNOWN, .predates_loss = true },
          REVIEW_FORGOTTEN },
        { "a refund comes in a recovery",
          { .is_refund = true, .in_recovery = true },
          REVIEW_FORGOTTEN },
        { "a refund shows no claim",
          { .is_refund = true, .claim_unknown = true },
          REVIEW_FORGOTTEN },
        { "other refunds are unsettled",
          { .is_refund = true, .unsettled_refunds = true },
          REVIEW_FORGOTTEN },

        { "it was disputed",
          { .state = STATE_REVIEW, .code = { "second_success", 14 } },
          REVIEW_INHERITED },
        { "its code is not known",
          { .state = STATE_REVIEW, .code = { "?", 1 } },
          REVIEW_INHERITED },
        { "it was to be compensated",
          { .state = STATE_COMPENSATING, .undone = true },
          REVIEW_INHERITED },
        { "it was sent under other keys", { .other_keys = true }, REVIEW_INHERITED },
        { "other keys and a loss meet",
          { .other_keys = true, .predates_loss = true },
          REVIEW_INHERITED },
        { "another account paid it",
          { .state = STATE_SUCCEEDED, .other_account = true },
          REVIEW_INHERITED },
        { "a row beside it cannot be read",
          { .state = STATE_SUCCEEDED, .beside_unreadable_row = true },
          REVIEW_INHERITED },
        { "this ledger refuses it", { .is_refused = true }, REVIEW_INHERITED },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        review_reason review = takeover_decide(&cases[i].row).claim.review;
        if (review != cases[i].review)
            fail_msg("when %s: the review is %d, not %d", cases[i].when, review, cases[i].review);
    }
}

static void the_new_job_starts_from_what_the_row_can_prove(void)
{
    static const struct {
        const char *when;
        takeover_facts row;
        bool paid;
        bool is_exempt_from_limits;
        gap_attempts attempts;
        const char *gateway_id;
    } cases[] = {
        { "it was pending", { .state = STATE_PENDING }, false, false, PRESENT_ATTEMPT, "" },
        { "commits may be lost", { .may_lack_commits = true }, false, false, ANY_ATTEMPT, "" },
        { "commits are lost", { .predates_loss = true }, false, false, ANY_ATTEMPT, "g" },
        { "it was retried", { .state = STATE_RETRYING }, false, false, ANY_ATTEMPT, "" },
        { "it was disputed", { .state = STATE_REVIEW }, false, true, ANY_ATTEMPT, "g" },
        { "it was paid", { .state = STATE_SUCCEEDED }, true, true, PRESENT_ATTEMPT, "g" },
        { "it was compensated",
          { .state = STATE_COMPENSATED, .undone = true },
          true,
          true,
          ANY_ATTEMPT,
          "g" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        takeover_facts row = cases[i].row;
        row.attempt = 3;
        row.gateway_id = (gateway_id){ "g" };
        takeover decided = takeover_decide(&row);
        if (decided.claim.attempt != 3 || decided.claim.paid != cases[i].paid ||
            decided.is_exempt_from_limits != cases[i].is_exempt_from_limits ||
            decided.attempts != cases[i].attempts ||
            !span_is(span_of(decided.gateway_id.text), cases[i].gateway_id))
            fail_msg("when %s", cases[i].when);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_row_is_sent_unasked_only_if_nothing_speaks_against_it),
        SYSTEM_TEST(the_new_job_starts_from_what_the_row_can_prove),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
