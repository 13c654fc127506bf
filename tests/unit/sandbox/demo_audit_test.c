#include "sandbox/demo/demo_audit.h"
#include "tests/support/harness.h"

/* The file's only payment, as each side might have it. */
#define PAYMENT "'amount_minor': 8019, 'currency': 'EUR'"
#define BOOKED(status) \
    "{'reference': 'invoice-1', 'id': 'tx', 'status': '" status "', " PAYMENT "}\n"
#define JOB(state) "{'id': 'invoice-1', 'gateway_id': 'tx', 'state': '" state "', " PAYMENT "}\n"

static demo_findings findings_of(const char *books, const char *jobs)
{
    demo_audit *audit = audit_begin(1);
    json_t *rows = parsed_lines(requoted(books));
    for (size_t i = 0; i < json_array_size(rows); i++)
        audit_add_booking(audit, json_array_get(rows, i));
    rows = parsed_lines(requoted(jobs));
    for (size_t i = 0; i < json_array_size(rows); i++)
        audit_add_job(audit, json_array_get(rows, i));
    return audit_end(audit);
}

static void sides_that_agree_are_clean(void)
{
    buffer file = { 0 };
    demo_write_payments(&file, 1);
    assert_string_equal(keep_text(&file), "id,amount,currency\ninvoice-1,80.19,EUR\n");
    demo_findings found = findings_of(BOOKED("succeeded"), JOB("succeeded"));
    assert_true(findings_are_clean(&found) && found.paid == 1 && found.paid_minor == 8019);
    found = findings_of(BOOKED("failed"), JOB("failed"));
    assert_true(findings_are_clean(&found) && found.declined == 1);
}

static void every_kind_of_difference_is_found(void)
{
    static const struct {
        const char *books;
        const char *jobs;
        demo_findings want;
    } rows[] = {
        { BOOKED("succeeded") BOOKED("succeeded"), JOB("succeeded"), { .charged_twice = 1 } },
        { BOOKED("succeeded"), "", { .lost = 1 } },
        { "", "", { .lost = 1 } },
        { BOOKED("succeeded"), JOB("review"), { .unsettled = 1 } },
        { "", JOB("succeeded"), { .disagreeing = 1 } },
        { "", JOB("failed"), { .disagreeing = 1 } },
        { BOOKED("failed") BOOKED("succeeded"), JOB("failed"), { .disagreeing = 1 } },
        { BOOKED("failed") BOOKED("processing"), JOB("failed"), { .disagreeing = 1 } },
        { BOOKED("succeeded") "{'reference': 'invoice-2'}",
          JOB("succeeded"),
          { .disagreeing = 1 } },
        { BOOKED("succeeded"),
          "{'id': 'invoice-1', 'gateway_id': 'other', 'state': 'succeeded', " PAYMENT "}",
          { .disagreeing = 1 } },
        { "{'reference': 'invoice-1', 'id': 'tx', 'status': 'succeeded', 'amount_minor': 8020, "
          "'currency': 'EUR'}",
          JOB("succeeded"),
          { .disagreeing = 1 } },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        demo_findings found = findings_of(rows[i].books, rows[i].jobs);
        const demo_findings *want = &rows[i].want;
        if (findings_are_clean(&found) || found.charged_twice != want->charged_twice ||
            found.lost != want->lost || found.unsettled != want->unsettled ||
            found.disagreeing != want->disagreeing)
            give_up("wrong findings for the books\n%sand the ledger\n%s", rows[i].books,
                    rows[i].jobs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(sides_that_agree_are_clean),
        SYSTEM_TEST(every_kind_of_difference_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
