#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "intake/expected_total.h"
#include "intake/spool.h"
#include "tabular/sorter.h"
#include "tests/support/harness.h"

static void release_spool(void *jobs)
{
    spool_free(jobs);
}

/* A refund if `charge` is not empty. */
static void add(spool *jobs, const char *id, const char *charge, int64_t minor_units, uint64_t line)
{
    job_request request = { .kind = charge[0] != '\0' ? KIND_REFUND : KIND_CHARGE,
                            .amount = { minor_units, { "EUR" } },
                            .data = SPAN_LITERAL("{}") };
    error problem;
    assert_true(TEXT_COPY(request.id.text, span_of(id)));
    assert_true(TEXT_COPY(request.charge.text, span_of(charge)));
    assert_true(spool_add(jobs, &request, (origin){ 0, line }, &problem));
}

static bool add_id(void *out, const spooled_job *item, error *problem)
{
    job_request request;
    assert_true(spooled_request(item, &request, problem));
    buffer_printf(out, "%s%s", item->tied_to_previous ? "+" : " ", request.id.text);
    return true;
}

static const char *ids_in(spool *jobs, spool_order order)
{
    buffer out = { 0 };
    error problem;
    assert_true(spool_each(jobs, order, add_id, &out, &problem));
    return keep_text(&out);
}

static void pairs_come_back_in_order_across_runs(void)
{
    enum { COUNT = 5 * SORTER_RUN_PAIRS + 17, STRIDE = 1000003 /* a prime */ };
    sorter *pairs = sorter_new();
    error problem;
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t rank = i * STRIDE % COUNT;
        assert_true(sorter_add(pairs, (sort_pair){ rank / 3, rank }, &problem));
    }
    sort_pair pair;
    for (uint64_t rank = 0; rank < COUNT; rank++) {
        assert_int_equal(sorter_next(pairs, &pair, &problem), READ_ONE);
        assert_int_equal(pair.value, rank);
    }
    assert_int_equal(sorter_next(pairs, &pair, &problem), READ_END);
    sorter_free(pairs);
}

static void a_repeated_id_is_found_however_far_apart_its_rows_are(void)
{
    enum { COUNT = 2 * SORTER_RUN_PAIRS };
    assert_int_equal(setenv("TMPDIR", ".", 1), 0);
    spool *jobs = keep(spool_new(), release_spool);
    for (int i = 1; i <= COUNT; i++) {
        char id[16];
        snprintf(id, sizeof id, "a-%d", i);
        add(jobs, id, "", 100, (uint64_t)i);
    }
    add(jobs, "a-1", "", 100, COUNT + 1);
    add(jobs, "a-2", "", 101, COUNT + 2);
    char path[] = "big.csv";
    findings found = { .paths = (char *[]){ path } };
    error problem;
    assert_true(spool_finish(jobs, &found, &problem));
    assert_int_equal(unsetenv("TMPDIR"), 0);

    assert_int_equal(spool_count(jobs)->repeats, 1);
    assert_int_equal(found.error_count, 1);
    assert_int_equal(found.errors[0].where.line, COUNT + 2);
    assert_contains(found.errors[0].cause.text, "big.csv, line 2, and the amount differs");
    DIR *folder = opendir(".");
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        assert_lacks(entry->d_name, "bursar");
    closedir(folder);
}

static spool *spool_with_refunds(void)
{
    spool *jobs = keep(spool_new(), release_spool);
    add(jobs, "early", "b", 100, 1);
    add(jobs, "a", "", 1000, 2);
    add(jobs, "old1", "stored", 1, 3);
    add(jobs, "b", "", 2000, 4);
    add(jobs, "late", "b", 200, 5);
    add(jobs, "c", "", 50, 6);
    add(jobs, "old2", "stored", 2, 7);
    add(jobs, "b", "", 2000, 8);
    add(jobs, "early", "b", 100, 9);
    findings found = { 0 };
    error problem;
    assert_true(spool_finish(jobs, &found, &problem));
    assert_int_equal(found.error_count, 0);
    return jobs;
}

static void refunds_are_checked_with_their_charge_and_stored_after_it(void)
{
    spool *jobs = spool_with_refunds();
    assert_string_equal(ids_in(jobs, ORDER_AS_READ), " early a old1 b late c old2");
    assert_string_equal(ids_in(jobs, ORDER_FOR_STORING), " a old1 b late c old2 early");
    const char *checked = ids_in(jobs, ORDER_FOR_CHECKING);
    assert_true(strcmp(checked, " a c b+early+late old1+old2") == 0 ||
                strcmp(checked, " a c old1+old2 b+early+late") == 0);
}

static void the_expected_total_counts_each_job_once(void)
{
    const spool_counts *counts = spool_count(spool_with_refunds());
    const total_list *sums = &counts->sums;
    error problem;
    assert_int_equal(counts->jobs, 7);
    assert_string_equal(sums->lines[0].largest_id.text, "b");
    assert_true(expected_total_check(sums, "33.53", MARK_UNSTATED, &problem));
    assert_true(expected_total_check(sums, "33,53 EUR", MARK_UNSTATED, &problem));
    assert_false(expected_total_check(sums, "33.53 USD", MARK_UNSTATED, &problem));
    assert_false(expected_total_check(sums, "33.53 EUR + 1 USD", MARK_UNSTATED, &problem));
    assert_false(expected_total_check(sums, "54.53", MARK_UNSTATED, &problem));
    assert_string_equal(problem.text,
                        "the amounts add up to 33.53 EUR, but --expect-total is 54.53");
}

static void with_several_currencies_each_total_must_be_named(void)
{
    total_list sums = { 0 };
    error problem;
    totals_add_request(&sums, STATE_PENDING, &(job_request){ .amount = { 500, { "JPY" } } });
    totals_add_request(&sums, STATE_PENDING, &(job_request){ .amount = { 50000, { "EUR" } } });
    totals_sort(&sums);
    assert_true(expected_total_check(&sums, "500 JPY + EUR 500.00", MARK_UNSTATED, &problem));
    assert_false(expected_total_check(&sums, "500", MARK_UNSTATED, &problem));
    assert_false(expected_total_check(&sums, "500 JPY", MARK_UNSTATED, &problem));
    assert_contains(problem.text, "500.00 EUR + 500 JPY");
    totals_free(&sums);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(pairs_come_back_in_order_across_runs),
        SYSTEM_TEST(a_repeated_id_is_found_however_far_apart_its_rows_are),
        SYSTEM_TEST(refunds_are_checked_with_their_charge_and_stored_after_it),
        SYSTEM_TEST(the_expected_total_counts_each_job_once),
        SYSTEM_TEST(with_several_currencies_each_total_must_be_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
