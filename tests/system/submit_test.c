#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/harness.h"

/* Enough rows for several chunks. */
enum { MANY = 60000 };

#define HEAD "id,amount,currency\n"

static void configure_without_gateway(const char *settings)
{
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", free_port()), .gateway = settings);
}

/* MANY charges of 10.00 EUR, big-1 and so on, between the given rows. */
static void write_large(const char *path, const char *first_rows, const char *last_rows)
{
    buffer rows = { 0 };
    buffer_printf(&rows, "id,kind,amount,currency,charge,description\n%s", first_rows);
    for (int nth = 1; nth <= MANY; nth++)
        buffer_printf(&rows, "big-%d,,10.00,EUR,,a note that takes up room\n", nth);
    buffer_add_text(&rows, last_rows);
    write_file(path, keep_text(&rows));
}

static void assert_counts(process *command, int64_t created, int64_t repeated)
{
    assert_exit(command, 0);
    assert_int_equal(integer_at(command->json, "created"), created);
    assert_int_equal(integer_at(command->json, "repeated"), repeated);
}

static void a_dry_run_needs_no_ledger_and_its_output_can_be_submitted(void)
{
    write_file("may.csv", "May\r\nID;Amount;Customer;Run at\r\ninv-1;1.234,50 €;007;\r\n"
                          "inv-2;7;\302\233x;2030-01-01T09:00:00+01:00\r\nSumme;1.241,50;;\r\n");
    process *dry =
        assert_exit(bursar("submit may.csv --dry-run --json --currency EUR --batch m"), 0);
    assert_string_equal(column_of(dry->lines, "amount_minor"), "123450 700");
    assert_string_equal(column_of(dry->lines, "data.customer"), "007 \302\233x");
    assert_lacks(dry->out, "\302\233");
    assert_contains(dry->err, "may.csv, line 5: a totals row");
    assert_contains(dry->err, "as data: customer.");
    assert_contains(dry->err, "2 charges for 1,241.50 EUR; the largest is 1,234.50 (inv-1)");
    assert_contains(assert_exit(bursar("submit may.csv --dry-run --currency EUR"), 0)->out,
                    "inv-1  charge  1234.50  EUR");

    configure_without_gateway(NULL);
    write_file("dry", dry->out);
    assert_counts(
        process_start((launch){ .words = split_words("bursar submit - --json"), .input = "dry" }),
        2, 0);
    assert_counts(bursar("submit may.csv --json --currency EUR --batch m"), 0, 2);
    assert_at(shown("inv-2"), "run_at", "2030-01-01T08:00:00.000Z");
    assert_at(shown("inv-2"), "batch", "m");
}

static void one_bad_row_in_any_file_stores_nothing(void)
{
    configure_without_gateway(NULL);
    write_file("a.csv", HEAD "a,1.00,EUR\nb,\"1,234\",EUR\n");
    write_file("b.jsonl", requoted("\n{'id':'a','amount':'2.00','currency':'EUR'}\n"));
    const char *told = assert_exit(bursar("submit a.csv b.jsonl"), 2)->err;
    assert_contains(told, "a.csv, line 3: column 2 (amount): the comma in \"1,234\"");
    assert_contains(told, "b.jsonl, line 2: the id \"a\" is also at a.csv, line 2");
    assert_exit(bursar("submit a.csv missing.csv --decimal point"), 2);
    assert_contains(assert_exit(bursar("submit a.csv --decimal point --expect-total 1234"), 2)->err,
                    "add up to 1235.00 EUR");
    assert_int_equal(jobs_in("pending"), 0);
    assert_counts(bursar("submit a.csv --json --decimal point --expect-total 1,235"), 2, 0);
    assert_at(shown("b"), "amount", "1234.00");
}

static void a_bad_option_is_named(void)
{
    static const char *const options[][2] = {
        { "--currency", "euro" },  { "--gateway", "a/b" },    { "--decimal", "dot" },
        { "--format", "xlsx" },    { "--encoding", "morse" }, { "--encoding", "UTF-8//IGNORE" },
        { "--expect-total", "x" },
    };
    write_file("a.csv", HEAD "a,1.00,EUR\n");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        process *command = bursar("submit --dry-run a.csv %s %s", options[i][0], options[i][1]);
        assert_contains(assert_exit(command, 2)->err, options[i][0]);
        assert_string_equal(command->out, "");
    }
}

static void a_refusal_by_the_ledger_names_its_line(void)
{
    configure_without_gateway("max_amount = '100.00'");
    submit("old", "");
    write_file("conflict.csv", HEAD "a,1.00,EUR\n\nold,11.00,EUR\n");
    assert_contains(assert_exit(bursar("submit conflict.csv"), 1)->err,
                    "conflict.csv, line 4: job \"old\" exists already with another amount");
    serve();
    write_file("large.csv", HEAD "a,1.00,EUR\nb,100.01,EUR\n");
    assert_contains(assert_exit(bursar("submit large.csv"), 2)->err,
                    "large.csv, line 3: job \"b\"");
    assert_exit(bursar("show a"), 1);
}

static void a_conflict_in_the_last_row_of_a_large_file_stores_nothing(void)
{
    configure_without_gateway(NULL);
    submit("old", "");
    write_large("big.csv", "", "old,,11.00,EUR,,\n");
    assert_contains(assert_exit(bursar("submit big.csv"), 1)->err,
                    "big.csv, line 60002: job \"old\"");
    assert_int_equal(jobs_in("pending"), 1);
}

static void refunds_chunks_apart_count_together_against_their_charge(void)
{
    configure_without_gateway(NULL);
    submit("old", "");
    write_large("new.csv", "r1,refund,6,EUR,big-30000,\n", "r2,refund,4.01,EUR,big-30000,\n");
    assert_contains(assert_exit(bursar("submit new.csv"), 1)->err, "line 60003: only 4.00 EUR");
    write_large("old.csv", "r1,refund,6,EUR,old,\n", "r2,refund,4.01,EUR,old,\n");
    assert_contains(assert_exit(bursar("submit old.csv"), 1)->err, "line 60003: only 4.00 EUR");
    assert_int_equal(jobs_in("pending"), 1);

    write_large("fits.csv", "r1,refund,6,EUR,big-30000,\n", "r2,refund,4,EUR,big-30000,\n");
    assert_counts(bursar("submit fits.csv --json"), MANY + 2, 0);
    assert_counts(bursar("submit fits.csv --json"), 0, MANY + 2);
}

static void the_summary_of_a_run_covers_every_chunk_and_only_its_files(void)
{
    configure_without_gateway(NULL);
    submit("other", "'run_at': '2999-01-01T00:00:00Z'");
    buffer rows = { 0 };
    buffer_add_text(&rows, "id,amount,currency,run_at\n");
    for (int nth = 1; nth <= MANY; nth++)
        buffer_printf(&rows, "later-%d,0.25,EUR,2999-01-01T00:00:00Z\n", nth);
    write_file("later.csv", keep_text(&rows));
    json_t *summary = bursar("run later.csv --json")->json;
    assert_string_equal(column_of(value_at(summary, "totals"), "count"), "60000");
    assert_at(summary, "totals.0.amount", "15000.00");
}

static void storing_that_stops_part_way_says_how_far_it_came_and_can_be_finished(void)
{
    configure_without_gateway(NULL);
    write_large("big.csv", "", "");
    /* Under this limit of 8 MB the spool fits, and the ledger takes only some of the jobs. */
    process *cramped = process_start((launch){
        .words = WORDS("sh", "-c", "trap '' XFSZ; ulimit -f 16384; exec \"$0\" submit big.csv",
                       bursar_path()) });
    assert_exit(cramped, 1);
    int64_t stored = jobs_in("pending");
    assert_in_range(stored, 1000, MANY - 1);
    assert_contains(cramped->err,
                    formatted(" %d,%03d of the 60,000 jobs in the ledger. Running this "
                              "again is safe",
                              (int)stored / 1000, (int)stored % 1000));
    assert_counts(bursar("submit big.csv --json"), MANY - stored, stored);
}

/* Types the answer once the question is asked. What the terminal showed is the output. */
static process *submit_on_terminal(const char *arguments, const char *answer)
{
    assert_int_equal(mkfifo("keys", 0600), 0);
    int keys = open("keys", O_RDWR | O_CLOEXEC);
    const char *line = formatted("'%s' submit %s", bursar_path(), arguments);
    process *terminal = process_start(
        (launch){ .words = WORDS("script", "-qec", line, "/dev/null"), .input = "keys" });
    WAIT_UNTIL(has_ended(terminal) || contains(output_of(terminal), "[y/N]"));
    assert_int_equal(write(keys, answer, strlen(answer)), strlen(answer));
    finish(terminal);
    close(keys);
    unlink("keys");
    return terminal;
}

static void on_a_terminal_nothing_is_stored_without_a_yes(void)
{
    configure_without_gateway(NULL);
    submit("old", "");
    write_file("a.csv", "id,kind,amount,currency,charge,email\nold,,10,EUR,,\na,,1200,EUR,,x\n"
                        "b,,500,JPY,,y\nr,refund,3,EUR,old,\n");
    const char *screen = assert_exit(submit_on_terminal("a.csv", "n\n"), 1)->out;
    assert_contains(screen, "as data: email.");
    assert_contains(screen, "2 charges for 1,210.00 EUR; the largest is 1,200.00 (a)");
    assert_contains(screen, "1 charge for 500 JPY");
    assert_contains(screen, "1 refund for 3.00 EUR");
    assert_contains(screen, "1 of these is in the ledger already");
    assert_contains(screen, "Submit 3 new jobs? [y/N]");
    assert_int_equal(jobs_in("pending"), 1);
    assert_exit(submit_on_terminal("a.csv", "y\n"), 0);
    assert_int_equal(jobs_in("pending"), 4);

    write_file("b.csv", HEAD "c,1,EUR\n");
    assert_lacks(assert_exit(submit_on_terminal("b.csv --yes", "n\n"), 0)->out, "[y/N]");
    assert_int_equal(jobs_in("pending"), 5);
}

static void without_room_for_temporary_files_only_a_large_input_fails(void)
{
    configure_without_gateway(NULL);
    write_large("big.csv", "", "");
    write_file("small.csv", HEAD "a,1,EUR\n");
    launch how = { .words = split_words("bursar submit big.csv"),
                   .environment = WORDS("TMPDIR=gone") };
    assert_contains(assert_exit(process_start(how), 1)->err, "temporary file in gone");
    how.words = split_words("bursar submit small.csv --json");
    assert_counts(process_start(how), 1, 0);
    assert_int_equal(jobs_in("pending"), 1);
}

static void each_currency_has_its_own_limit_and_one_that_is_not_listed_is_refused(void)
{
    static const char *const refused[][3] = {
        { "50.01", "EUR", "over the max_amount" },
        { "7001", "JPY", "over the max_amount" },
        { "0.01", "USD", "is in USD, for which the max_amount" },
    };
    configure_without_gateway("max_amount = { '50.00 EUR', '7000 JPY' }");
    write_file("most.csv", "id,kind,amount,currency\ne,,50.00,EUR\nj,,7000,JPY\nc,call,,\n");
    assert_counts(bursar("submit most.csv --json"), 3, 0);
    process *service = serve();
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        const char *const *row = refused[i];
        write_file("a.csv", formatted(HEAD "a,%s,%s\n", row[0], row[1]));
        assert_contains(assert_exit(bursar("submit a.csv"), 2)->err, row[2]);
        assert_contains(assert_exit(bursar("submit a.csv --dry-run"), 2)->err, row[2]);
        const char *body =
            formatted("{'id': 'a', 'amount': '%s', 'currency': '%s'}", row[0], row[1]);
        assert_contains(api_post("/v1/jobs", body).body, row[2]);
    }
    assert_exit(bursar("show a"), 1);
    stop(service, SIGTERM);

    configure_without_gateway("max_amount = { '20', '7000 JPY' }");
    assert_contains(bursar("refund e --id r --amount 20.01")->err, "over the max_amount");
    write_file("a.csv", HEAD "a,20.00,USD\nb,7000,JPY\n");
    assert_counts(bursar("submit a.csv --json"), 2, 0);
}

static void a_cancelled_file_that_is_given_again_says_so(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    write_file("a.csv", HEAD "a,1.00,EUR\nb,2.00,EUR\n");
    assert_counts(bursar("submit a.csv --json"), 2, 0);
    assert_exit(bursar("cancel a"), 0);
    static const char *const commands[] = { "submit", "submit --dry-run", "run" };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_contains(assert_exit(bursar("%s a.csv", commands[i]), 3)->err,
                        "1 of these jobs was cancelled earlier");
    assert_true(is_in("a", "cancelled") && is_in("b", "succeeded"));
    assert_exit(bursar("run"), 0);
    serve();
    assert_at(assert_exit(bursar("submit a.csv --json"), 3)->json, "cancelled", "1");
    assert_at(api_post("/v1/jobs", "[{'id': 'a', 'amount': '1', 'currency': 'EUR'}]").json,
              "cancelled", "1");
}

static void a_repeat_in_another_batch_keeps_its_first_and_is_still_run(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    write_file("a.csv", HEAD "a,1.00,EUR\n");
    write_file("b.csv", "id,amount,currency,batch\na,1.00,EUR,\nb,2.00,EUR,\nb,2.00,EUR,july\n");
    assert_counts(bursar("submit a.csv --json --batch may"), 1, 0);
    process *again = assert_exit(bursar("run b.csv --batch june --json"), 3);
    assert_contains(again->err, "warning: 2 of these jobs came before with another batch");
    assert_contains(again->err, "b.csv, line 4: an earlier row has this job in another batch");
    assert_at(again->json, "totals.0.state", "succeeded");
    assert_at(again->json, "totals.0.amount", "3.00");
    assert_at(shown("a"), "batch", "may");
    assert_at(shown("b"), "batch", "june");
    assert_at(assert_exit(bursar("submit a.csv --json --batch june"), 3)->json, "other_batch", "1");
    assert_exit(bursar("submit a.csv --batch june --dry-run"), 3);
    assert_counts(bursar("submit a.csv --json"), 0, 1);
    write_file("c.csv", "id,amount,currency,batch\nc,1.00,EUR,june\nc,1.00,EUR,july\n");
    assert_at(assert_exit(bursar("submit c.csv --json"), 3)->json, "other_batch", "1");

    serve();
    const char *fields = "'id': 'a', 'amount': '1', 'currency': 'EUR', 'batch': 'x'";
    http_reply repeat = api_post("/v1/jobs", formatted("{%s}", fields));
    assert_status(repeat, 200);
    assert_at(repeat.json, "batch", "may");
    assert_at(api_post("/v1/jobs", formatted("[{%s}]", fields)).json, "other_batch", "1");
    http_reply conflict = api_post("/v1/jobs", formatted("{%s, 'data': {'n': 1}}", fields));
    assert_status(conflict, 409);
    assert_contains(conflict.body, "another value in its data");
}

static void conflicts_can_be_skipped_with_the_refunds_of_their_ids(void)
{
    CONFIGURE(.url = sandbox_start("").url, .gateway = "max_amount = 100");
    submit("old", "");
    submit("same", "");
    write_file("a.csv", "id,kind,amount,currency,charge\nearly,refund,1,EUR,old\nold,,11,EUR,\n"
                        "new,,20,EUR,\nsame,,10,EUR,\nfits,refund,6,EUR,same\n"
                        "over,refund,5,EUR,same\n");
    write_file("dear.csv", HEAD "dear,101,EUR\n");
    assert_exit(bursar("submit a.csv"), 1);
    assert_exit(bursar("submit a.csv dear.csv --skip-conflicts"), 2);
    assert_exit(bursar("submit a.csv --skip-conflicts --expect-total 36"), 2);
    process *dry = assert_exit(bursar("submit a.csv --skip-conflicts --dry-run --json"), 3);
    assert_string_equal(column_of(dry->lines, "id"), "new same fits");
    assert_contains(dry->err, "2 charges for 30.00 EUR");
    assert_int_equal(jobs_in("pending"), 2);

    process *ran = assert_exit(bursar("run a.csv --skip-conflicts --expect-total 53 --json"), 3);
    assert_contains(ran->err, "a.csv, line 2: job \"early\" refunds \"old\", which is a conflict");
    assert_contains(ran->err, "a.csv, line 3: job \"old\" exists already with another amount");
    assert_contains(ran->err, "a.csv, line 7: only 4.00 EUR");
    assert_contains(ran->err, "1 charge for 11.00 EUR\n2 refunds for 6.00 EUR");
    assert_at(ran->json, "conflicts", "3");
    assert_string_equal(column_of(json_object_get(ran->json, "totals"), "amount"), "30.00 6.00");
    assert_int_equal(integer_at(status_now(), "ledger.jobs"), 4);
    assert_at(shown("old"), "amount", "10.00");
    write_file("b.csv", HEAD "b,1.00,EUR\n");
    assert_counts(bursar("submit b.csv --skip-conflicts --json"), 1, 0);
}

static void a_refund_is_skipped_with_a_conflict_that_is_chunks_away(void)
{
    configure_without_gateway(NULL);
    submit("old", "");
    write_large("big.csv", "r1,refund,1,EUR,old,\nold,,11.00,EUR,,\n", "r2,refund,1,EUR,old,\n");
    process *stored = assert_exit(bursar("submit big.csv --skip-conflicts --json"), 3);
    assert_int_equal(integer_at(stored->json, "created"), MANY);
    assert_int_equal(integer_at(stored->json, "conflicts"), 3);
    assert_contains(stored->err, "line 60004: job \"r2\" refunds");
    assert_int_equal(jobs_in("pending"), MANY + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_dry_run_needs_no_ledger_and_its_output_can_be_submitted),
        SYSTEM_TEST(one_bad_row_in_any_file_stores_nothing),
        SYSTEM_TEST(a_bad_option_is_named),
        SYSTEM_TEST(a_refusal_by_the_ledger_names_its_line),
        SYSTEM_TEST(a_conflict_in_the_last_row_of_a_large_file_stores_nothing),
        SYSTEM_TEST(refunds_chunks_apart_count_together_against_their_charge),
        SYSTEM_TEST(the_summary_of_a_run_covers_every_chunk_and_only_its_files),
        SYSTEM_TEST(storing_that_stops_part_way_says_how_far_it_came_and_can_be_finished),
        SYSTEM_TEST(on_a_terminal_nothing_is_stored_without_a_yes),
        SYSTEM_TEST(without_room_for_temporary_files_only_a_large_input_fails),
        SYSTEM_TEST(each_currency_has_its_own_limit_and_one_that_is_not_listed_is_refused),
        SYSTEM_TEST(a_cancelled_file_that_is_given_again_says_so),
        SYSTEM_TEST(a_repeat_in_another_batch_keeps_its_first_and_is_still_run),
        SYSTEM_TEST(conflicts_can_be_skipped_with_the_refunds_of_their_ids),
        SYSTEM_TEST(a_refund_is_skipped_with_a_conflict_that_is_chunks_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
