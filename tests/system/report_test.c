/* `report` and `paid_at`, judged by the sandbox's books and by the C library's idea of a day. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/support/statements.h"

#define ALL_TIME "--from 2026-01 --to 2028-12"

/* The wall clock of all that `at_false_time` has started goes on from this time. */
static void set_clock(const char *time)
{
    wall_time wanted;
    assert_true(wall_time_parse(span_of(time), &wanted, &(error){ 0 }));
    write_file("offset.new",
               formatted("%+lld", (long long)(wanted.unix_ms - clock_wall().unix_ms) / 1000));
    assert_return_code(rename("offset.new", "offset"), errno);
}

static process *at_false_time(const char *arguments)
{
    return process_start((launch){
        .words = split_words(formatted("bursar %s", arguments)),
        .environment = WORDS("LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1",
                             "FAKETIME_TIMESTAMP_FILE=offset", "FAKETIME_NO_CACHE=1",
                             "FAKETIME_DONT_FAKE_MONOTONIC=1"),
    });
}

static sandbox sandbox_at_false_time(void)
{
    process *server = at_false_time("sandbox --listen 127.0.0.1:0");
    return (sandbox){ server, await_first_line(server) };
}

static json_t *reported(const char *arguments)
{
    return assert_exit(bursar("report --json %s", arguments), 0)->json;
}

static void give_back(sandbox mock, const char *order)
{
    http_reply reply =
        HTTP(.url = formatted("%s/sandbox/return", mock.url), .body = requoted(order));
    assert_int_equal(reply.status / 100, 2);
}

static void add_to(json_t *sums, const char *name, int64_t minor_units)
{
    minor_units += json_integer_value(json_object_get(sums, name));
    json_object_set_new(sums, name, json_integer(minor_units));
}

static void book(json_t *sums, json_t *entry, const char *figure, int64_t unix_ms, int64_t amount)
{
    struct tm local;
    char day[16];
    localtime_r(&(time_t){ unix_ms / 1000 }, &local);
    strftime(day, sizeof day, "%F", &local);
    add_to(sums, formatted("%s %s %s", day, text_at(entry, "currency"), figure), amount);
}

/* Minor units by "day currency figure". */
static json_t *sums_of_books(sandbox mock, const char *zone)
{
    json_t *sums = parsed("{}");
    json_t *books = sandbox_rows(mock, "books");
    setenv("TZ", zone, 1);
    tzset();
    for (size_t i = 0; i < json_array_size(books); i++) {
        json_t *entry = json_array_get(books, i);
        const char *figure = is_at(entry, "kind", "charge") ? "charged" : "refunded";
        if (is_at(entry, "kind", "payout"))
            figure = "paid_out";
        if (!is_at(entry, "status", "succeeded"))
            figure = is_at(entry, "status", "failed") ? "declined" : "open_in";
        book(sums, entry, figure, unix_ms_at(entry, "time"), integer_at(entry, "amount_minor"));
        if (value_at(entry, "dispute") == NULL)
            continue;
        int64_t disputed = integer_at(entry, "dispute.amount_minor");
        book(sums, entry, "returned", unix_ms_at(entry, "dispute.time"), disputed);
        if (is_at(entry, "dispute.status", "won"))
            book(sums, entry, "restored", unix_ms_at(entry, "dispute.ended"), disputed);
    }
    unsetenv("TZ");
    return sums;
}

static int64_t minor_units_of(const char *amount)
{
    char digits[32] = "";
    for (size_t length = 0; *amount != '\0'; amount++)
        if (*amount != '.')
            digits[length++] = *amount;
    return strtoll(digits, NULL, 10);
}

static void assert_report_equals_books(sandbox mock, const char *zone)
{
    json_t *rows =
        value_at(reported(formatted("--from 2090-01 --to 2090-12 --zone %s", zone)), "rows");
    json_t *sums = parsed("{}");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *figure = NULL;
        json_t *cell = NULL;
        json_object_foreach(row, figure, cell)
        {
            int64_t amount = minor_units_of(text_at(cell, "amount"));
            if (amount != 0 && !contains("recovered fees net", figure))
                add_to(sums,
                       formatted("%s %s %s", text_at(row, "day"), text_at(row, "currency"), figure),
                       amount);
        }
    }
    json_t *books = sums_of_books(mock, zone);
    if (!json_equal(sums, books))
        give_up("in %s the report has\n%s\nand the books\n%s", zone, dumped(sums), dumped(books));
}

static void pay_round(int nth)
{
    buffer rows = { 0 };
    buffer_printf(&rows, "id,kind,amount,currency,sandbox\nc%d,charge,1%d0.07,EUR,\n", nth, nth);
    buffer_printf(&rows, "y%d,charge,%d001,JPY,\nd%d,charge,%d.13,EUR,decline\n", nth, nth, nth,
                  nth);
    buffer_printf(&rows, "l%d,charge,3%d.50,EUR,lose_answer\np%d,payout,7%d.01,EUR,\n", nth, nth,
                  nth, nth);
    write_file("jobs.csv", keep_text(&rows));
    assert_exit(at_false_time(formatted("submit jobs.csv --batch b%d", nth % 2)), 0);
    if (nth > 1)
        assert_exit(at_false_time(formatted("refund c%d --id r%d --amount 2.22", nth - 1, nth)), 0);
    assert_exit(at_false_time("run"), 3);
}

static void the_report_equals_the_books_across_both_changes_of_the_clocks(void)
{
    /* In Madrid 26 March has 23 hours, and 29 October has 25. These lie either side of their ends.
     */
    static const char *const times[] = {
        "2090-03-25T22:50:00Z", "2090-03-25T23:05:00Z", "2090-03-26T21:50:00Z",
        "2090-03-26T22:05:00Z", "2090-10-28T21:50:00Z", "2090-10-28T22:05:00Z",
        "2090-10-29T22:50:00Z", "2090-10-29T23:05:00Z",
    };
    set_clock(times[0]);
    sandbox mock = sandbox_at_false_time();
    CONFIGURE(.url = mock.url);
    for (int nth = 1; nth <= (int)COUNT_OF(times); nth++) {
        set_clock(times[nth - 1]);
        pay_round(nth);
        if (nth == 3 || nth == 4)
            give_back(mock,
                      formatted("{'key': 'c%d', 'as': 'dispute', 'amount_minor': 601}", nth - 2));
        if (nth == 7)
            give_back(mock, "{'key': 'c1', 'as': 'won'}");
    }
    save_statement(mock, "", "statement.csv");
    assert_exit(at_false_time("reconcile statement.csv --apply"), 3);
    assert_exit(at_false_time("reconcile statement.csv --apply"), 0);
    assert_report_equals_books(mock, "Europe/Madrid");
    assert_report_equals_books(mock, "America/Los_Angeles");
    assert_report_equals_books(mock, "Asia/Kathmandu");

    const char *short_day = "--from 2090-03-26 --to 2090-03-26 --zone Europe/Madrid";
    json_t *report = reported(short_day);
    assert_int_equal(unix_ms_at(report, "ends_at") - unix_ms_at(report, "begins_at"), HOURS(23).ms);
    assert_at(report, "totals.0.charged", "{\"count\":4,\"amount\":\"316.14\"}");
    /* Less 4.44 refunded, 6.01 disputed and 145.02 paid out. */
    assert_at(report, "totals.0.net.amount", "160.67");
    assert_at(report, "totals.0.paid_out.amount", "145.02");
    assert_at(reported("--from 2090-10 --to 2090-10"), "totals.0.fees.amount", "0.25");
}

static void a_payment_is_dated_by_its_send_and_not_by_when_it_was_found(void)
{
    set_clock("2090-01-31T23:41:00Z");
    sandbox mock = sandbox_at_false_time();
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    write_file("jobs.csv", "id,amount,currency,sandbox\nlost,8.50,EUR,lose_answer\n"
                           "late,4.00,EUR,\"decline,ok\"\nplain,1.00,EUR,\n");
    assert_exit(at_false_time("run --yes jobs.csv"), 3);
    const char *january = "--from 2090-01 --to 2090-01";
    assert_at(reported(january), "totals.0.open_in.amount", "8.50");
    assert_at(shown("lost"), "paid_at", "null");
    const char *paid_at = text_at(shown("plain"), "paid_at");
    assert_contains(paid_at, "2090-01-31T23:4");

    set_clock("2090-02-03T09:00:00Z");
    assert_exit(at_false_time("resolve lost --as succeeded --reason seen"), 0);
    assert_exit(at_false_time("retry late"), 0);
    assert_exit(at_false_time("compensate plain"), 0);
    assert_exit(at_false_time("run"), 0);
    assert_contains(text_at(shown("lost"), "paid_at"), "2090-01-31T23:4");
    assert_at(shown("plain"), "paid_at", paid_at);
    json_t *total = value_at(reported(january), "totals.0");
    assert_at(total, "charged.amount", "9.50");
    assert_at(total, "declined.amount", "4.00");
    assert_at(total, "open_in", "{\"count\":0,\"amount\":\"0.00\"}");
    assert_at(total, "net", "null");
    total = value_at(reported("--from 2090-02 --to 2090-02"), "totals.0");
    assert_at(total, "charged.amount", "4.00");
    assert_at(total, "recovered.amount", "4.00");
    assert_at(total, "refunded.amount", "1.00");
}

static const char *around_now(void)
{
    int64_t now_ms = clock_wall().unix_ms;
    return formatted("--from %.10s --to %.10s",
                     wall_time_format((wall_time){ now_ms - DAYS(1).ms }).text,
                     wall_time_format((wall_time){ now_ms + DAYS(1).ms }).text);
}

static void a_reversal_is_a_movement_of_its_own(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("a", "");
    assert_exit(bursar("run"), 0);
    assert_string_equal(differences_in("a,,reversal,10.00,EUR\n", "--apply"), "other_type:a");
    assert_at(reported(around_now()), "totals.0.open_in.count", "0");
    WAIT_UNTIL(bursar("resolve a --as failed --reason reversed")->status == 0);
    assert_at(shown("a"), "paid_at", "null");
    json_t *total = value_at(reported(around_now()), "totals.0");
    assert_at(total, "charged.amount", "10.00");
    assert_at(total, "returned.amount", "10.00");
}

static void a_payout_that_comes_back_and_is_sent_again_is_paid_out_twice(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("p", "'kind': 'payout'");
    assert_exit(bursar("run"), 0);
    sandbox_move(mock, "p", "failed");
    save_statement(mock, "", "statement.csv");
    assert_exit(bursar("reconcile statement.csv --apply"), 3);
    WAIT_UNTIL(bursar("resolve p --as failed --reason 'account closed'")->status == 0);
    assert_exit(bursar("retry p --data '{\"account\": \"new\"}'"), 0);
    assert_exit(bursar("run"), 0);
    save_statement(mock, "", "statement.csv");
    bursar("reconcile statement.csv --apply");
    json_t *total = value_at(reported(around_now()), "totals.0");
    assert_at(total, "paid_out", "{\"count\":2,\"amount\":\"20.00\"}");
    assert_at(total, "payouts_returned", "{\"count\":1,\"amount\":\"10.00\"}");
    assert_at(total, "open_out.count", "0");
    assert_true(minor_units_of(text_at(total, "net.amount")) +
                    minor_units_of(text_at(total, "fees.amount")) ==
                -1000);
}

static void adopt(const char *rows)
{
    write_file("paid.csv", formatted("id,gateway_id,amount,currency,state,time\n%s", rows));
    assert_exit(bursar("adopt paid.csv --batch =march"), 0);
}

/* As "currency fees net", for each currency that has them. */
static const char *proceeds_after(const char *format, const char *text)
{
    write_file("statement", text);
    process *run = bursar("reconcile statement --format %s", format);
    assert_exit(run, run->status == 0 ? 0 : 3);
    json_t *totals = value_at(reported(ALL_TIME), "totals");
    buffer out = { 0 };
    for (size_t i = 0; i < json_array_size(totals); i++) {
        json_t *total = json_array_get(totals, i);
        if (!is_at(total, "net", "null"))
            buffer_printf(&out, "%s %s %s; ", text_at(total, "currency"),
                          text_at(total, "fees.amount"), text_at(total, "net.amount"));
    }
    return keep_text(&out);
}

static void a_row_counts_once_however_statements_overlap(void)
{
    CONFIGURE(.url = "http://127.0.0.1:1");
    adopt("a,g1,10.00,EUR,succeeded,2026-03-01T09:00:00Z\n"
          "b,g2,20.00,EUR,succeeded,2026-03-02T09:00:00Z\n");
    const char *header = "key,type,amount,currency,time,fee\n";
    const char *a = "a,charge,10.00,EUR,2026-03-01T09:00:00Z,-0.30\n";
    const char *b = "b,charge,20.00,EUR,2026-03-02T09:00:00Z,-0.50\n";
    const char *fee = ",fee,-1.00,EUR,2026-03-01T12:00:00Z,\n";
    assert_string_equal(proceeds_after("csv", "key,type,amount,currency\na,charge,10.00,EUR\n"
                                              "stranger,charge,99.00,EUR\n,transfer,-5.00,EUR\n"),
                        "EUR 0.00 10.00; ");
    assert_string_equal(proceeds_after("csv", formatted("%s%s%s%s", header, a, fee, fee)),
                        "EUR 2.30 7.70; ");
    const char *whole = formatted("%s%s%s%s%s", header, fee, b, a, fee);
    assert_string_equal(proceeds_after("csv", whole), "EUR 2.80 27.20; ");
    const char *before = assert_exit(bursar("report " ALL_TIME " --csv"), 0)->out;
    assert_contains(before, "\n\"2026-03-01\",\"main\",,\"EUR\",0.00,0,");
    assert_contains(before,
                    ",2.00,2,-2.00,2\n\"2026-03-01\",\"main\",\"'=march\",\"EUR\",10.00,1,");

    assert_exit(bursar("export ledger.jsonl"), 0);
    assert_return_code(rename("ledger", "lost"), errno);
    assert_exit(bursar("import ledger.jsonl"), 0);
    assert_string_equal(proceeds_after("csv", whole), "EUR 2.80 27.20; ");
    assert_string_equal(bursar("report " ALL_TIME " --csv")->out, before);
}

static void an_undated_row_counts_in_the_batch_and_on_the_day_of_its_job(void)
{
    CONFIGURE(.url = "http://127.0.0.1:1");
    write_file("paid.csv", "id,gateway_id,amount,currency,state,time,batch\n"
                           "a,g1,10.00,EUR,succeeded,2026-03-01T09:00:00Z,one\n"
                           "b,g2,20.00,EUR,succeeded,2026-03-02T09:00:00Z,two\n");
    assert_exit(bursar("adopt paid.csv"), 0);
    /* The first job is looked up, and the second has been read ahead. */
    proceeds_after("csv", "key,gateway_id,type,amount,currency,fee\n"
                          "a,g1,charge,10.00,EUR,-0.30\nb,g2,charge,20.00,EUR,-0.50\n");
    json_t *report = reported(ALL_TIME " --by day,batch");
    assert_at(report, "rows.0.net.amount", "9.70");
    assert_at(report, "rows.1.day", "2026-03-02");
    assert_at(report, "rows.1.batch", "two");
    assert_at(report, "rows.1.net.amount", "19.50");
}

static void a_second_payment_is_in_the_report_once(void)
{
    CONFIGURE(.url = "http://127.0.0.1:1");
    adopt("a,g1,10.00,EUR,succeeded,2026-03-01T09:00:00Z\n");
    const char *twice = "key,gateway_id,type,amount,currency,time,fee\n"
                        "a,g2,charge,10.00,EUR,2026-03-01T09:00:00Z,0.40\n"
                        "a,g1,charge,10.00,EUR,2026-03-01T09:00:00Z,0.30\n";
    for (int run = 0; run < 2; run++) {
        assert_string_equal(proceeds_after("csv", twice), "EUR 0.70 19.30; ");
        json_t *total = value_at(reported(ALL_TIME), "totals.0");
        assert_at(total, "charged.amount", "10.00");
        assert_at(total, "duplicates_in", "{\"count\":1,\"amount\":\"10.00\"}");
        assert_at(total, "duplicates_out.count", "0");
    }
    assert_contains(bursar("report " ALL_TIME)->out, "DUPLICATES IN");

    adopt("again,g2,10.00,EUR,succeeded,2026-03-01T09:00:00Z\n");
    assert_string_equal(proceeds_after("csv", twice), "EUR 0.70 19.30; ");
    assert_at(reported(ALL_TIME), "totals.0.charged.amount", "20.00");
    assert_at(reported(ALL_TIME), "totals.0.duplicates_in.amount", "0.00");
    assert_exit(bursar("verify"), 0);
}

static void a_row_with_no_sure_net_amount_is_compared_and_counts_later(void)
{
    CONFIGURE(.url = "http://127.0.0.1:1");
    adopt("a,g1,10.00,EUR,succeeded,\nb,g2,20.00,EUR,succeeded,\ns,pi_1,40.00,EUR,succeeded,\n");
    const char *header = "key,type,status,amount,currency,fee\n";
    write_file("odd.csv", formatted("%sa,charge,paid,10.00,EUR,n/a\n", header));
    process *run = bursar("reconcile odd.csv");
    assert_contains(formatted("%s%s", run->out, run->err), "1 matched");
    assert_contains(run->err, "lack 1 row whose fee cannot be read");
    assert_contains(run->err, "line 2: fee");
    assert_string_equal(proceeds_after("csv", formatted("%sb,charge,pending,20.00,EUR,\n", header)),
                        "");
    assert_string_equal(proceeds_after("stripe",
                                       "gross,fee,currency,reporting_category,source_id,"
                                       "payment_intent_id\n40.00,0.785,eur,charge,ch_1,pi_1\n"),
                        "");
    assert_string_equal(
        proceeds_after("paypal --zone UTC",
                       "Date,Time,Type,Status,Currency,Gross,Fee,Transaction ID,Reference Txn ID,"
                       "Custom Number\n"
                       "2026-03-01,10:00:00,General Payment,Denied,EUR,10.00,0.00,g1,,\n"
                       "2026-03-01,10:00:00,General Payment,Pending,EUR,20.00,0.00,g2,,\n"
                       "2026-03-01,10:00:00,General Payment,Completed,EUR,40.00,?,pi_1,,\n"),
        "");
    assert_string_equal(
        proceeds_after("csv", formatted("%sa,charge,paid,10.00,EUR,0.30\n", header)),
        "EUR 0.30 9.70; ");
}

static void a_debit_that_fails_and_is_retried_adds_one_payment_to_net(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    submit("a", "'data': {'sandbox': 'decline,ok'}");
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("retry a"), 0);
    assert_exit(bursar("run"), 0);
    json_t *paid = shown("a");
    write_file("s.csv",
               formatted("gross,fee,currency,reporting_category,source_id,payment_intent_id,"
                         "payment_metadata[bursar_key]\n"
                         "10.00,0.35,eur,charge,py_1,pi_1,a\n"
                         "-10.00,3.50,eur,charge_failure,py_1,pi_1,a\n"
                         "10.00,0.35,eur,charge,py_2,%s,%s\n",
                         text_at(paid, "gateway_id"), text_at(paid, "key")));
    for (int run = 0; run < 2; run++) {
        assert_exit(bursar("reconcile s.csv --format stripe"), 0);
        json_t *total = value_at(reported(around_now()), "totals.0");
        assert_at(total, "net.amount", "5.80");
        assert_at(total, "fees.amount", "4.20");
        assert_at(total, "duplicates_in.count", "0");
    }
}

#define ADYEN_HEADER                                                                       \
    "Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification Reference," \
    "Gross Currency,Gross Debit (GC),Gross Credit (GC),Net Currency,Net Debit (NC),"       \
    "Net Credit (NC)\n"

static void adyens_rows_of_one_dispute_need_not_share_a_reference(void)
{
    CONFIGURE(.url = "http://127.0.0.1:1");
    adopt("a,P1,10.00,EUR,succeeded,2026-03-01T09:00:00Z\n");
    write_file("won.csv",
               ADYEN_HEADER "P1,a,2026-03-02 10:00:00,CET,Chargeback,M1,EUR,6,,EUR,6,\n"
                            "P1,a,2026-03-09 10:00:00,CET,ChargebackReversed,M2,EUR,,6,EUR,,6\n"
                            ",,2026-03-09 12:00:00,CET,MiscCosts,,,,,EUR,0.5,\n"
                            ",,2026-03-09 12:00:00,CET,AuthorisationSchemeFee,,,,,EUR,0.02,\n");
    for (int run = 0; run < 2; run++) {
        bursar("reconcile won.csv --format adyen --apply");
        assert_string_equal(column_of(value_at(shown("a"), "returns"), "state"), "won");
        assert_at(shown("a"), "returned_minor", "0");
    }
    json_t *total = value_at(reported(ALL_TIME), "totals.0");
    assert_at(total, "returned.amount", "6.00");
    assert_at(total, "restored.amount", "6.00");
    assert_at(total, "fees.amount", "0.52");

    write_file("next.csv",
               ADYEN_HEADER "P1,a,2026-04-02 10:00:00,CET,Chargeback,M3,EUR,6,,EUR,6,\n");
    bursar("reconcile next.csv --format adyen --apply");
    bursar("reconcile won.csv --format adyen --apply");
    assert_at(shown("a"), "returns.1.state", "open");
    assert_at(shown("a"), "returned_minor", "600");
}

static void each_format_gives_its_fees(void)
{
    CONFIGURE(.url = "http://127.0.0.1:1");
    adopt("s,pi_1,2500,JPY,succeeded,\na,P1,469.90,EUR,succeeded,\nf,P2,100.00,GBP,succeeded,\n"
          "pay_1,T1,10.00,CNY,succeeded,\nw,W1,25.00,CNY,succeeded,\n");
    assert_string_equal(
        proceeds_after("stripe",
                       "created,gross,fee,currency,reporting_category,source_id,payment_intent_id,"
                       "customer_facing_amount,customer_facing_currency\n"
                       "2026-03-01 10:00:00,16.5,0.78,usd,charge,ch_1,pi_1,2500,jpy\n"
                       "2026-03-02 10:00:00,-16.4,15,usd,dispute,dp_1,pi_1,-2500,jpy\n"
                       "2026-03-03 10:00:00,-2,0.1,usd,fee,,,,\n"
                       "2026-03-04 10:00:00,-40,0,usd,payout,po_1,,,\n"),
        "USD 17.88 -17.78; ");
    assert_contains(
        proceeds_after("adyen",
                       "Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification "
                       "Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC),Net Currency,"
                       "Net Debit (NC),Net Credit (NC),Markup (NC),Interchange (NC)\n"
                       "P1,a,2026-03-01 10:00:00,CET,Settled,P1,EUR,,469.9,EUR,,460,9,0.9\n"
                       "P2,f,2026-03-01 10:00:00,CET,Settled,P2,GBP,,100,EUR,,115,1,0.25\n"
                       ",,2026-03-01 12:00:00,CET,Fee,Transaction Fees,,,,EUR,0.2,,,\n"
                       ",,2026-03-01 12:00:00,CET,MerchantPayout,TX1,,,,EUR,380,,,\n"),
        "EUR 11.35 574.80; ");
    assert_contains(
        proceeds_after("alipay --encoding utf-8",
                       "支付宝交易号,商户订单号,业务类型,完成时间,订单金额（元）,商家实收（元）,"
                       "退款批次号/请求号,服务费（元）\n"
                       "T1,pay_1,交易,2026-03-01 10:00:02,10.00,9.00,,-0.06\n"
                       "T1,pay_1,退款,2026-03-01 11:30:00,-5.00,-5.00,ref_1,0.03\n"
                       "#交易合计：1笔，商家实收共9.00元\n#退款合计：1笔，商家实收退款共-5.00元\n"),
        "CNY 0.03 3.97; ");
    assert_contains(
        proceeds_after("wechatpay",
                       "交易时间,微信订单号,商户订单号,交易状态,总金额,微信退款单号,商户退款单号,"
                       "退款金额,退款状态,手续费\n"
                       "`2026-03-01 10:00:02,`W1,`w,`SUCCESS,`25.00,`0,`0,`0.00,`,`0.15000\n"
                       "总交易单数,总交易额,总退款金额\n`1,`25.00,`0.00\n"),
        "CNY 0.18 28.82; ");
}

static void a_long_report_is_whole_and_a_bad_request_is_named(void)
{
    enum { JOBS = 9000 };
    CONFIGURE(.url = "http://127.0.0.1:1");
    buffer rows = { 0 };
    for (int nth = 0; nth < JOBS; nth++)
        buffer_printf(&rows, "j%d,g%d,1.01,EUR,succeeded,%s\n", nth, nth,
                      wall_time_format((wall_time){ 1767225600000 + MINUTES(15).ms * nth }).text);
    adopt(keep_text(&rows));
    serve();
    json_t *report = assert_status(api_get("/v1/report?from=2026-01&to=2026-12&by=day"), 200);
    assert_at(report, "totals.0.charged", "{\"count\":9000,\"amount\":\"9090.00\"}");
    assert_at(report, "rows.58.day", "2026-02-28");
    assert_at(report, "rows.58.charged.count", "96");
    assert_at(report, "rows.58.batch", "null");
    assert_at(reported("--from 2026-02 --to 2026-02"), "totals.0.charged.count", "2688");
    static const char *const refusals[][2] = {
        { "to=2026-01", "from: it must be a date" },
        { "from=2026-02-30&to=2026-03", "from: it must be a date" },
        { "from=2026-02&to=2026-01", "before from" },
        { "from=2020-01&to=2026-01", "at most 1100 days" },
        { "from=2026-01&to=2026-01&zone=CST", "zone" },
        { "from=2026-01&to=2026-01&zone=%2B01:07", "quarters of an hour" },
        { "from=2026-01&to=2026-01&by=week", "is not day" },
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_contains(
            text_at(assert_status(api_get("/v1/report?%s", refusals[i][0]), 400), "detail"),
            refusals[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_report_equals_the_books_across_both_changes_of_the_clocks),
        SYSTEM_TEST(a_payment_is_dated_by_its_send_and_not_by_when_it_was_found),
        SYSTEM_TEST(a_reversal_is_a_movement_of_its_own),
        SYSTEM_TEST(a_payout_that_comes_back_and_is_sent_again_is_paid_out_twice),
        SYSTEM_TEST(a_row_counts_once_however_statements_overlap),
        SYSTEM_TEST(an_undated_row_counts_in_the_batch_and_on_the_day_of_its_job),
        SYSTEM_TEST(a_second_payment_is_in_the_report_once),
        SYSTEM_TEST(a_row_with_no_sure_net_amount_is_compared_and_counts_later),
        SYSTEM_TEST(a_debit_that_fails_and_is_retried_adds_one_payment_to_net),
        SYSTEM_TEST(adyens_rows_of_one_dispute_need_not_share_a_reference),
        SYSTEM_TEST(each_format_gives_its_fees),
        SYSTEM_TEST(a_long_report_is_whole_and_a_bad_request_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
