/* The ledger: its file, taking in jobs, and finding them again. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/db/schemas.h"
#include "store/db/tables.h"
#include "store/jobs/totals.h"
#include "tests/support/ledger_fixture.h"

static error_kind refusal_to_open(const char *folder)
{
    error problem;
    assert_null(ledger_open(folder, &(policies){ 0 }, &problem));
    return problem.kind;
}

static void opening_never_makes_an_empty_ledger(void)
{
    assert_int_equal(refusal_to_open("missing"), ERROR_NOT_FOUND);
    assert_int_equal(refusal_to_open("."), ERROR_NOT_FOUND);
    assert_int_not_equal(access("ledger.mdb", F_OK), 0);

    error problem;
    bool created = false;
    write_file("ledger.mdb", "");
    assert_int_equal(refusal_to_open("."), ERROR_DAMAGED);
    assert_false(ledger_create(".", &created, &problem));
    write_file("ledger.mdb", formatted("%020000d", 0));
    assert_int_equal(refusal_to_open("."), ERROR_DAMAGED);
}

static void a_new_ledger_is_private_and_small_and_one_cut_short_is_refused(void)
{
    error problem;
    bool created = false;
    struct stat file;
    assert_true(ledger_create("new", &created, &problem) && created);
    assert_int_equal(stat("new/ledger.mdb", &file), 0);
    assert_int_equal(file.st_mode & 077, 0);
    assert_true(file.st_size < 100000000);
    assert_int_equal(truncate("new/ledger.mdb", 2 * sysconf(_SC_PAGESIZE)), 0);
    assert_int_equal(refusal_to_open("new"), ERROR_DAMAGED);
}

static void a_later_format_is_refused_as_such_whatever_its_records_hold(void)
{
    error problem;
    bool created = false;
    assert_true(ledger_create("later", &created, &problem));
    ledger *book = ledger_open("later", &(policies){ 0 }, &problem);
    transaction *open = ledger_begin(book, LEDGER_WRITE, &problem);
    /* Neither record can be read as one of today's. */
    record_field fields[64];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = identity_schema.fields[i < identity_schema.count ? i : 0];
    ledger_identity later = { .format = LEDGER_FORMAT + 1 };
    const table_key keys[] = { key_tagged(TAG_IDENTITY), key_tagged(TAG_HEAD) };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        table_write(open, TABLE_META, &keys[i], &(record_schema)RECORD_SCHEMA(fields), &later);
    /* ledger_end would write today's head over it. */
    assert_int_equal(mdb_txn_commit(open->handle), 0);
    open->handle = NULL;
    ledger_close(book);

    assert_null(ledger_open("later", &(policies){ 0 }, &problem));
    assert_int_equal(problem.kind, ERROR_UNAVAILABLE);
    assert_contains(problem.text, formatted("has format %d", LEDGER_FORMAT + 1));
}

static void creating_again_leaves_a_ledger_alone(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a", "");
    fixture_commit(at);
    bool created = true;
    assert_true(ledger_create("ledger", &created, &at->problem));
    assert_false(created);
    fixture_reopen(at);
    assert_job_state(at, "a", "pending");
}

#define A "{'id': 'a', 'amount': '10.00'}"
#define B "{'id': 'b', 'amount': '10.00'}"

static void one_bad_request_stores_nothing(void)
{
    static const struct {
        const char *last;
        error_kind kind;
        const char *cause;
    } rows[] = {
        { "{'id': 'a', 'amount': '10.01'}", ERROR_CONFLICT, "exists already with another amount" },
        { "{'id': 'a', 'amount': '10', 'gateway': 'spare'}", ERROR_CONFLICT, "another gateway" },
        { "{'id': 'b', 'amount': '10', 'data': {'x': 1}}", ERROR_CONFLICT, "given twice" },
        { "{'id': 'c', 'amount': '1', 'gateway': 'other'}", ERROR_INVALID, "no gateway named" },
        { "{'id': 'c', 'amount': '1', 'gateway': ''}", ERROR_INVALID, "names no gateway" },
        { "{'id': 'c', 'amount': '50.01'}", ERROR_INVALID, "max_amount" },
        { "{'id': 'c', 'amount': '51', 'currency': 'JPY'}", ERROR_INVALID, "max_amount" },
    };
    ledger_fixture *at = fixture_new();
    at->rules.gateways[0].policy.max_amount.general = 500000;
    fixture_commit(at);
    fixture_admit(at, A ", {'id': 'most', 'amount': '50.00'}");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_false(fixture_try_admit(at, formatted(B ", %s", rows[i].last)));
        assert_int_equal(at->problem.kind, rows[i].kind);
        assert_contains(at->problem.text, rows[i].cause);
        assert_int_equal(at->intake.culprit, 1);
        fixture_commit(at);
        assert_string_equal(fixture_list(at, (job_filter){ 0 }), "a most");
    }
}

static void a_repeat_is_the_same_job_whatever_has_become_of_it(void)
{
    ledger_fixture *at = fixture_new();
    fixture_admit(at, A ", " A);
    assert_true(at->intake.created == 1 && at->intake.repeated == 1);
    fixture_lease(at, 9);
    fixture_answer(at, "a", VERDICT_DECLINED);
    assert_true(fixture_try(
        at, "a",
        (job_input){ .kind = INPUT_RETRY, .action.retry.data = SPAN_LITERAL("{\"x\":1}") }));
    fixture_lease(at, 9);
    assert_true(span_is(at->leased[0].request.data, "{\"x\":1}"));
    fixture_answer(at, "a", VERDICT_SUCCEEDED);
    fixture_reopen(at);
    fixture_admit(at, A ", " B);
    assert_true(at->intake.created == 1 && at->intake.repeated == 1);
    assert_string_equal(fixture_lease(at, 9), "b");
}

static void a_check_counts_and_stores_nothing(void)
{
    ledger_fixture *at = fixture_new();
    fixture_admit(at, A);
    at->intake.check_only = true;
    fixture_admit(at, A ", " B);
    assert_true(at->intake.created == 1 && at->intake.repeated == 1);
    assert_string_equal(fixture_list(at, (job_filter){ 0 }), "a");
}

static ledger_fixture *fixture_with_variety(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a b", "'batch': 'may'");
    fixture_lease(at, 9);
    fixture_answer(at, "a", VERDICT_SUCCEEDED);
    fixture_answer(at, "b", VERDICT_DECLINED);
    fixture_wait(at, HOURS(1));
    fixture_charge(at, "c", "'gateway': 'spare', 'currency': 'EUR'");
    fixture_charge(at, "d e", "'batch': 'may2'");
    fixture_admit(at, "{'id': 'f', 'kind': 'call'}");
    fixture_reopen(at);
    return at;
}

static void each_filter_finds_its_jobs_and_no_others(void)
{
    ledger_fixture *at = fixture_with_variety();
    wall_time later = at->clock.wall;
    const struct {
        job_filter filter;
        const char *ids;
    } rows[] = {
        { { .states = STATE_BIT(STATE_PENDING) }, "c d e f" },
        { { .states = STATE_BIT(STATE_PROCESSING) }, "" },
        { { .kinds = KIND_BIT(KIND_CALL) }, "f" },
        { { .gateways = { { "spare" } } }, "c" },
        { { .batch = { "may" } }, "a b" },
        { { .codes = { { "declined" } } }, "b" },
        { { .gateway_id = { "g-a" } }, "a" },
        { { .gateway_id = { "g-a" }, .gateways = { { "spare" } } }, "" },
        { { .from = later }, "c d e f" },
        { { .to = later }, "a b" },
        { { .from = later, .gateways = { { "main" } }, .kinds = KIND_BIT(KIND_CHARGE) }, "d e" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(fixture_list(at, rows[i].filter), rows[i].ids);
}

static void add_total(void *list, const job_total *total)
{
    buffer_printf(list, "[%s %s %s %d %s%s]", total->gateway.text, job_state_name(total->state),
                  job_kind_name(total->kind), (int)total->count,
                  decimal_format(total->minor_units, 0).text, total->currency.code);
}

static const char *totals_of(ledger_fixture *at, label batch)
{
    buffer list = { 0 };
    totals_visit(at->open, &batch, add_total, &list);
    return keep_text(&list);
}

static void totals_follow_each_job_from_state_to_state(void)
{
    ledger_fixture *at = fixture_with_variety();
    assert_string_equal(totals_of(at, (label){ "may" }),
                        "[main succeeded charge 1 1000USD][main failed charge 1 1000USD]");
    assert_string_equal(totals_of(at, (label){ "" }),
                        "[spare pending charge 1 1000EUR][main pending charge 2 2000USD]"
                        "[main pending call 1 0]"
                        "[main succeeded charge 1 1000USD][main failed charge 1 1000USD]");
}

static job_id nth_id(uint32_t nth)
{
    job_id id;
    snprintf(id.text, sizeof id.text, "id-%u", nth);
    return id;
}

/* Returns how many were new. */
static uint64_t admit_range(ledger_fixture *at, uint32_t first, uint32_t end, uint32_t stride)
{
    buffer packed = { 0 };
    job_request request = { .amount = { 1, { "USD" } },
                            .gateway = { "main" },
                            .data = { "{}", 2 } };
    for (uint32_t nth = first; nth < end; nth += stride) {
        request.id = nth_id(nth);
        request_pack(&request, &packed);
    }
    admission intake = { .packed = buffer_span(&packed) };
    bool admitted = ledger_admit(at->open, &intake, &at->problem);
    buffer_free(&packed);
    assert_true(admitted);
    return intake.created;
}

/* A sweep of the lookup takes 262,144 ids. One transaction here holds more than a whole sweep. */
static void every_id_is_found_and_none_admitted_twice_across_sweeps_and_reopenings(void)
{
    static const uint32_t sizes[] = { 1, 1022, 1, 70000, 500, 270000, 3, 130000, 700, 180000, 900 };
    ledger_fixture *at = fixture_new();
    uint32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(admit_range(at, count, count + sizes[i], 1), sizes[i]);
        count += sizes[i];
        (i % 2 == 0 ? fixture_commit : fixture_reopen)(at);
        assert_int_equal(admit_range(at, 0, count, 97), 0);
    }
    fixture_reopen(at);
    assert_int_equal(admit_range(at, 0, count, 1), 0);
    assert_int_equal(ledger_measure(at->open).jobs, count);
    for (uint32_t nth = 0; nth < count; nth += 101)
        assert_int_equal(fixture_job(at, nth_id(nth).text).number.value, nth + 1);
}

/* The first addition is too small for a sweep, and the second is not. */
static void ids_that_another_process_adds_are_found_where_this_one_has_searched(void)
{
    static const uint32_t sizes[] = { 300, 5000 };
    ledger_fixture *at = fixture_new();
    uint32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); count += sizes[i++]) {
        job found;
        for (uint32_t nth = count; nth < count + sizes[i]; nth++) {
            job_id id = nth_id(nth);
            assert_false(jobs_find(at->open, &id, &found, &at->problem));
        }
        fixture_leave(at);
        pid_t other = fork();
        if (other == 0) {
            fixture_reopen(at);
            uint64_t created = admit_range(at, count, count + sizes[i], 1);
            fixture_leave(at);
            _exit(created == sizes[i] ? 0 : 1);
        }
        int status = -1;
        assert_int_equal(waitpid(other, &status, 0), other);
        assert_int_equal(status, 0);
        fixture_commit(at);
        assert_int_equal(admit_range(at, 0, count + sizes[i], 1), 0);
    }
}

static void a_new_job_is_stored_as_one_whose_optional_members_are_sent(void)
{
    ledger_fixture *at = fixture_new();
    fixture_charge(at, "a", "");
    assert_true(fixture_job(at, "a").status.ledger.sends_details);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(opening_never_makes_an_empty_ledger),
        SYSTEM_TEST(a_new_ledger_is_private_and_small_and_one_cut_short_is_refused),
        SYSTEM_TEST(a_later_format_is_refused_as_such_whatever_its_records_hold),
        SYSTEM_TEST(creating_again_leaves_a_ledger_alone),
        SYSTEM_TEST(one_bad_request_stores_nothing),
        SYSTEM_TEST(a_repeat_is_the_same_job_whatever_has_become_of_it),
        SYSTEM_TEST(a_check_counts_and_stores_nothing),
        SYSTEM_TEST(a_new_job_is_stored_as_one_whose_optional_members_are_sent),
        SYSTEM_TEST(each_filter_finds_its_jobs_and_no_others),
        SYSTEM_TEST(totals_follow_each_job_from_state_to_state),
        SYSTEM_TEST(every_id_is_found_and_none_admitted_twice_across_sweeps_and_reopenings),
        SYSTEM_TEST(ids_that_another_process_adds_are_found_where_this_one_has_searched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
