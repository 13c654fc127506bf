/* The readers of statements. */
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/statements/file.h"
#include "store/statements.h"
#include "tests/support/samples.h"

static bool add_rows(void *visitor, span rows, fault *problem)
{
    static const char *const standings[] = { "", "provisional ", "reversed " };
    (void)problem;
    for (statement_row row; statement_row_unpack(&rows, &row);)
        buffer_printf(visitor, "%s%s %s/%s %s %s %.19s%s%s; ", standings[row.standing],
                      job_kind_name(row.kind), row.key.text, row.id.text,
                      money_format(row.amount).text, row.amount.currency.code,
                      row.at.unix_ms != 0 ? wall_time_format(row.at).text : "-",
                      row.charge_key.text[0] != '\0' ? " of " : "", row.charge_key.text);
    return true;
}

static period stated;

/* The rows and the other totals, or else the fault. */
static const char *read_path(const char *path, statement_options options)
{
    statement contents = { 0 };
    fault problem;
    buffer out = { 0 };
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (statement_read(file, "file", &options, &contents, &problem)) {
        assert_true(statement_each_chunk(&contents, add_rows, &out, &problem));
        for (const result_total *each = contents.totals; contents.total_count-- > 0; each++)
            if (each->result == result_other)
                buffer_printf(&out, "%s %s; ", each->type.text, decimal_format(each->sum, 2).text);
    } else {
        buffer_add_text(&out, problem.text);
    }
    close(file);
    stated = contents.stated;
    statement_free(&contents);
    return keep_text(&out);
}

static const char *read_as(gateway_type format, const char *text)
{
    write_file("statement", text);
    return read_path("statement", (statement_options){ .format = format, .encoding = "UTF-8" });
}

static const char *replaced(const char *text, const char *old, const char *new)
{
    const char *place = strstr(text, old);
    assert_non_null(place);
    return formatted("%.*s%s%s", (int)(place - text), text, new, place + strlen(old));
}

static void each_format_gives_its_rows_in_utc(void)
{
    static const char *const expected[GATEWAY_TYPES] = {
        [GATEWAY_HTTP] =
            "charge a/g1 1234.50 EUR 2026-03-01T09:00:00; refund r/g2 5.00 EUR - of a; "
            "fee -0.30; ",
        [GATEWAY_STRIPE] = "reversed refund r/re_1 0.50 USD 2026-03-01T12:00:00 of a; "
                           "charge a/pi_1 2500 JPY 2026-03-01T10:00:00; "
                           "charge /ch_2 25.00 USD 2026-03-01T10:00:01; "
                           "refund r/re_1 0.50 USD 2026-03-01T11:00:00 of a; payout -40.00; ",
        [GATEWAY_ADYEN] = "charge a/P1 469.90 EUR 2026-03-01T09:00:00; "
                          "refund r/M1 75.00 EUR 2026-07-01T08:00:00 of a; "
                          "refund /M2 1.00 EUR 2026-03-01T18:00:00 of a; merchantpayout -380.00; ",
        [GATEWAY_ALIPAY] = "charge pay_1/T1 10.00 CNY 2026-03-01T02:00:02; "
                           "refund ref_1/ 5.00 CNY 2026-03-01T03:30:00 of pay_1; ",
        [GATEWAY_WECHATPAY] = "reversed charge pay_2/W2 1.00 CNY 2026-03-01T04:00:00; "
                              "charge pay_1/W1 10.00 CNY 2026-03-01T02:00:02; "
                              "provisional refund ref_1/R1 5.00 CNY 2026-03-01T03:30:00 of pay_1; ",
    };
    for (gateway_type format = 0; format < GATEWAY_TYPES; format++) {
        assert_string_equal(read_as(format, sample_statement(format)), expected[format]);
        if (format < GATEWAY_ALIPAY)
            continue;
        assert_string_equal(wall_time_format(stated.from).text, "2026-02-28T16:00:00.000Z");
        assert_string_equal(wall_time_format(stated.to).text, "2026-03-01T16:00:00.000Z");
    }
}

static void a_bill_that_is_cut_short_anywhere_is_refused(void)
{
    for (gateway_type format = GATEWAY_ALIPAY; format <= GATEWAY_WECHATPAY; format++) {
        const char *whole = sample_statement(format);
        const char *last = strstr(whole, format == GATEWAY_ALIPAY ? "5.00元" : "6.00\r\n");
        for (int length = 0; whole + length < last + 1; length++)
            assert_contains(read_as(format, formatted("%.*s", length, whole)), "file");
    }
}

static void what_cannot_be_read_exactly_is_refused_by_name(void)
{
    static const struct {
        gateway_type format;
        const char *old, *new, *said;
    } rows[] = {
        { GATEWAY_HTTP, "1.229,20", "1.329,20", "line 6: this total" },
        { GATEWAY_HTTP, "1.234,50", "1.234", "could mark thousands" },
        { GATEWAY_HTTP, "1.234,50", "-1,00", "cannot be negative" },
        { GATEWAY_HTTP, "1.234,50 €", "#DIV/0!", "spreadsheet's error" },
        { GATEWAY_HTTP, "+01:00", "", "--zone" },
        { GATEWAY_HTTP, "g1", "4,2E+27", "rounded" },
        { GATEWAY_HTTP, "a;g1", ";", "neither a key nor" },
        { GATEWAY_HTTP, "Type", "Art", "no column named type" },
        { GATEWAY_STRIPE, "2500,jpy", "2500.5,jpy", "customer_facing_amount" },
        { GATEWAY_ADYEN, "CET", "CST", "give its offset" },
        { GATEWAY_ALIPAY, "10.00,9.00", "10.00,9.01", "商家实收" },
        { GATEWAY_ALIPAY, "退款合计：1", "退款合计：2", "cut short or changed" },
        { GATEWAY_WECHATPAY, "`3.0", "`4.0", "总交易单数" },
        { GATEWAY_WECHATPAY, "`10.00,`0.00\r", "`10.01,`0.00\r", "订单总金额" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(read_as(rows[i].format, replaced(sample_statement(rows[i].format),
                                                         rows[i].old, rows[i].new)),
                        rows[i].said);
    assert_contains(read_as(GATEWAY_ADYEN, sample_statement(GATEWAY_HTTP)), "right --format");
    assert_contains(read_as(GATEWAY_HTTP, ""), "empty");
}

static void an_archive_is_held_to_its_limit_and_must_be_whole(void)
{
    buffer text = { 0 };
    buffer_add_text(&text, "key,type,amount,currency\n");
    for (int i = 0; i < 20000; i++)
        buffer_printf(&text, "k%d,charge,1.00,EUR\n", i);
    write_file("big", keep_text(&text));
    assert_exit(process_start((launch){ .words = WORDS("gzip", "big") }), 0);
    assert_contains(read_path("big.gz", (statement_options){ 0 }), "charge k19999/");
    assert_contains(read_path("big.gz", (statement_options){ .most_unpacked_bytes = 100000 }),
                    "more than the limit of 100000 bytes");
    span packed = read_bytes("big.gz");
    write_bytes("cut.gz", (span){ packed.bytes, packed.length - 100 });
    assert_contains(read_path("cut.gz", (statement_options){ 0 }), "cannot be read");
    /* The last eight bytes are the CRC and the length. */
    char *changed = memcpy(test_malloc(packed.length), packed.bytes, packed.length);
    changed[packed.length - 8] ^= 1;
    write_bytes("changed.gz", (span){ changed, packed.length });
    test_free(changed);
    assert_contains(read_path("changed.gz", (statement_options){ 0 }), "damaged");
}

/* The members are names and texts by turns. */
static const char *read_zip(gateway_type format, const char *const *members)
{
    struct archive *packer = archive_write_new();
    archive_write_set_format_zip(packer);
    archive_write_open_filename(packer, "all.zip");
    for (; *members != NULL; members += 2) {
        bool is_finders = strstr(members[0], "._") != NULL;
        span content = is_finders ? SPAN_LITERAL("\0\5\26\7\0\2\0\0Mac OS X") : span_of(members[1]);
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, members[0]);
        archive_entry_set_filetype(entry, strchr(members[0], '.') != NULL ? AE_IFREG : AE_IFDIR);
        archive_write_header(packer, entry);
        archive_write_data(packer, content.bytes, content.length);
        archive_entry_free(entry);
    }
    archive_write_free(packer);
    return read_path("all.zip", (statement_options){ .format = format, .encoding = "UTF-8" });
}

static void no_file_of_an_archive_that_may_have_rows_is_passed_over(void)
{
    const char *first = "key,type,amount,currency\na,charge,1.00,EUR\n";
    const char *second = "key,type,amount,currency\nb,charge,2.00,EUR\n";
    assert_string_equal(read_zip(GATEWAY_HTTP, WORDS("may/", "", "may/1.csv", first,
                                                     "__MACOSX/._1.csv", "", "may/2.csv", second)),
                        "charge a/ 1.00 EUR -; charge b/ 2.00 EUR -; ");
    const char *const *unreadable = WORDS(replaced(second, "amount", "sum"), "b;2,00\n", "",
                                          replaced(second, "key", "k\xe9y"), "PK\3\4");
    for (; *unreadable != NULL; unreadable++) {
        assert_contains(read_zip(GATEWAY_HTTP, WORDS("1.csv", first, "2.csv", *unreadable)),
                        "file: its file 2 (2.csv)");
        assert_contains(read_zip(GATEWAY_HTTP, WORDS("2.csv", *unreadable, "1.csv", first)),
                        "file: its file 1 (2.csv)");
    }
    assert_contains(read_zip(GATEWAY_HTTP, WORDS("[Content_Types].xml", "<?xml?>")), "workbook");

    const char *bill = sample_statement(GATEWAY_ALIPAY);
    const char *summary = "#支付宝业务汇总查询\r\n门店编号,门店名称,交易订单总笔数\r\n合计,,1\r\n";
    assert_string_equal(read_zip(GATEWAY_ALIPAY, WORDS("1.csv", bill, "2.csv", summary)),
                        read_as(GATEWAY_ALIPAY, bill));
    assert_contains(read_zip(GATEWAY_ALIPAY,
                             WORDS("1.csv", bill, "2.csv", replaced(bill, "商户订单号", "单号"))),
                    "its file 2 (2.csv), line 3: the header has no column named 商户订单号");
    assert_contains(read_zip(GATEWAY_ALIPAY, WORDS("2.csv", summary)), "no statement");
    assert_contains(read_as(GATEWAY_ALIPAY, summary), "this is the summary");
}

static void a_row_that_was_declined_is_not_read_as_a_payment(void)
{
    const char *text = "key,type,amount,currency,Status\na,charge,1.00,EUR,Settled\n";
    assert_string_equal(read_as(GATEWAY_HTTP, text), "charge a/ 1.00 EUR -; ");
    text = replaced(text, "Settled", "Declined");
    assert_contains(read_as(GATEWAY_HTTP, text), "line 2: status: \"Declined\"");
    assert_contains(read_as(GATEWAY_HTTP, replaced(text, "Status", "state")), "line 2: state");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_format_gives_its_rows_in_utc),
        SYSTEM_TEST(a_row_that_was_declined_is_not_read_as_a_payment),
        SYSTEM_TEST(a_bill_that_is_cut_short_anywhere_is_refused),
        SYSTEM_TEST(what_cannot_be_read_exactly_is_refused_by_name),
        SYSTEM_TEST(no_file_of_an_archive_that_may_have_rows_is_passed_over),
        SYSTEM_TEST(an_archive_is_held_to_its_limit_and_must_be_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
