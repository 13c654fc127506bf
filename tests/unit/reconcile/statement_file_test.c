/* The readers of statements. */
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gateway/registry.h"
#include "reconcile/statement_file.h"
#include "store/reconcile/statements.h"
#include "tests/support/sample_statements.h"

static bool add_rows(void *visitor, span rows, error *problem)
{
    static const char *const standings[ROW_STATUSES] = { "",       "provisional ", "reversed ",
                                                         "other ", "unconfirmed ", "declined " };
    (void)problem;
    for (statement_row row; statement_row_unpack(&rows, &row);)
        if (statement_row_has_name(&row))
            buffer_printf(visitor, "%s%s %s/%s %s %s %.19s%s%s; ", standings[row.status],
                          row.status == ROW_OTHER ? row.type.text : job_kind_name(row.kind),
                          row.key.text, row.id.text, money_format(row.amount).text,
                          row.amount.currency.code,
                          row.at.unix_ms != 0 ? wall_time_format(row.at).text : "-",
                          row.charge_key.text[0] != '\0' ? " of " : "", row.charge_key.text);
    return true;
}

static period stated;
static period spanned;

/* The rows and the other totals, or else the fault. */
static const char *read_path(const char *path, statement_options options)
{
    statement contents = { 0 };
    error problem;
    buffer out = { 0 };
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (statement_read(file, "file", &options, &contents, &problem)) {
        assert_true(statement_each_chunk(&contents, add_rows, &out, &problem));
        for (const total_line *each = contents.totals.lines;
             each != NULL && each < contents.totals.lines + contents.totals.count; each++)
            if (each->group.result == result_other)
                buffer_printf(&out, "%s %s; ", each->group.label,
                              decimal_format(each->minor_units, 2).text);
    } else {
        buffer_add_text(&out, problem.text);
    }
    close(file);
    stated = contents.stated;
    spanned = contents.spanned;
    statement_free(&contents);
    return keep_text(&out);
}

static const statement_format *format_named(const char *name)
{
    const statement_format *format = NULL;
    error problem;
    assert_true(statement_format_parse(span_of(name), &format, &problem));
    return format;
}

static const char *read_as(const char *format, const char *text)
{
    write_file("statement", text);
    return read_path("statement",
                     (statement_options){ .format = format_named(format), .encoding = "UTF-8" });
}

static void each_format_gives_its_rows_in_utc(void)
{
    static const struct {
        const char *format;
        const char *rows;
    } expected[] = {
        { "csv", "charge a/g1 1234.50 EUR 2026-03-01T09:00:00; refund r/g2 5.00 EUR - of a; "
                 "fee -0.30; " },
        { "stripe", "reversed refund r/re_1 0.50 USD 2026-03-01T12:00:00 of a; "
                    "charge a/pi_1 2500 JPY 2026-03-01T10:00:00; "
                    "charge /ch_2 25.00 USD 2026-03-01T10:00:01; "
                    "refund r/re_1 0.50 USD 2026-03-01T11:00:00 of a; payout -40.00; " },
        { "adyen", "charge a/P1 469.90 EUR 2026-03-01T09:00:00; "
                   "refund r/M1 75.00 EUR 2026-07-01T08:00:00 of a; "
                   "refund /M2 1.00 EUR 2026-03-01T18:00:00 of a; merchantpayout -380.00; " },
        { "paypal", "charge a/C1 1250.00 USD 2026-03-21T17:00:00; "
                    "charge /C2 7.00 USD 2026-03-21T17:00:01; "
                    "refund r/R1 5.00 USD 2026-03-21T18:00:00 of a; "
                    "provisional payout p/ 9.00 USD 2026-03-21T19:00:00; "
                    "general withdrawal -900.00; " },
        { "alipay", "charge pay_1/T1 10.00 CNY 2026-03-01T02:00:02; "
                    "refund ref_1/ 5.00 CNY 2026-03-01T03:30:00 of pay_1; " },
        { "wechatpay", "reversed charge pay_2/W2 1.00 CNY 2026-03-01T04:00:00; "
                       "charge pay_1/W1 10.00 CNY 2026-03-01T02:00:02; "
                       "provisional refund ref_1/R1 5.00 CNY 2026-03-01T03:30:00 of pay_1; " },
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const char *format = expected[i].format;
        assert_string_equal(read_as(format, sample_statement(format)), expected[i].rows);
        if (strcmp(format, "alipay") != 0 && strcmp(format, "wechatpay") != 0)
            continue;
        assert_string_equal(wall_time_format(stated.from).text, "2026-02-28T16:00:00.000Z");
        assert_string_equal(wall_time_format(stated.to).text, "2026-03-01T16:00:00.000Z");
    }
}

static void a_bill_that_is_cut_short_anywhere_is_refused(void)
{
    for (size_t i = 0; i < 2; i++) {
        const char *format = i == 0 ? "alipay" : "wechatpay";
        const char *whole = sample_statement(format);
        const char *last = strstr(whole, i == 0 ? "5.00元" : "6.00\r\n");
        for (int length = 0; whole + length < last + 1; length++)
            assert_contains(read_as(format, formatted("%.*s", length, whole)), "file");
    }
}

static void what_cannot_be_read_exactly_is_refused_by_name(void)
{
    static const struct {
        const char *format;
        const char *old, *new, *said;
    } rows[] = {
        { "csv", "1.229,20", "1.329,20", "line 6: this total" },
        { "csv", "1.234,50", "1.234", "could mark thousands" },
        { "csv", "1.234,50", "-1,00", "cannot be negative" },
        { "csv", "1.234,50 €", "#DIV/0!", "spreadsheet's error" },
        { "csv", "+01:00", "", "--zone" },
        { "csv", "g1", "4,2E+27", "rounded" },
        { "csv", "a;g1", ";", "neither a key nor" },
        { "csv", "Type", "Art", "not understood, and may bear on what was paid: \"Art\"" },
        { "stripe", "2500,jpy", "2500.5,jpy", "customer_facing_amount" },
        { "stripe", ",25,USD", ",,USD", "gross: it is empty" },
        { "adyen", "469.9", "", "it is empty" },
        { "adyen", "P1,a", "8815000000000011.0,a", "taken for a number" },
        { "alipay", "-5.00,-5.00", ",-5.00", "it is empty" },
        { "adyen", "CET", "CST", "give its offset" },
        { "paypal", "Custom Number", "Note", "download the activity again" },
        { "paypal", "03/21/2026", "03/04/2026", "03/04/2026" },
        { "paypal", "USD,7.00", "USD,", "it is empty" },
        { "alipay", "10.00,9.00", "10.00,9.01", "商家实收" },
        { "alipay", "退款合计：1", "退款合计：2", "cut short or changed" },
        { "wechatpay", "`3.0", "`4.0", "总交易单数" },
        { "wechatpay", "`10.00,`0.00\r", "`10.01,`0.00\r", "订单总金额" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(read_as(rows[i].format, replace_first(sample_statement(rows[i].format),
                                                              rows[i].old, rows[i].new)),
                        rows[i].said);
    assert_contains(read_as("adyen", sample_statement("csv")), "right --format");
    assert_contains(read_as("csv", ""), "empty");
}

static void an_archive_is_held_to_its_limit_and_must_be_whole(void)
{
    buffer text = { 0 };
    buffer_add_text(&text, "key,type,amount,currency\n");
    for (int i = 0; i < 20000; i++)
        buffer_printf(&text, "k%d,charge,1.00,EUR\n", i);
    write_file("big", keep_text(&text));
    assert_exit(process_start((launch){ .words = WORDS("gzip", "big") }), 0);
    assert_contains(read_path("big.gz", (statement_options){ .format = &plain_statement_format }),
                    "charge k19999/");
    assert_contains(read_path("big.gz", (statement_options){ .format = &plain_statement_format,
                                                             .most_unpacked_bytes = 100000 }),
                    "more than the limit of 100000 bytes");
    span packed = read_bytes("big.gz");
    write_bytes("cut.gz", (span){ packed.bytes, packed.length - 100 });
    assert_contains(read_path("cut.gz", (statement_options){ .format = &plain_statement_format }),
                    "cannot be read");
    /* The last eight bytes are the CRC and the length. */
    char *changed = memcpy(test_malloc(packed.length), packed.bytes, packed.length);
    changed[packed.length - 8] ^= 1;
    write_bytes("changed.gz", (span){ changed, packed.length });
    test_free(changed);
    assert_contains(
        read_path("changed.gz", (statement_options){ .format = &plain_statement_format }),
        "damaged");
}

/* The members are names and texts by turns. */
static const char *read_zip(const char *format, const char *const *members)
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
    return read_path("all.zip",
                     (statement_options){ .format = format_named(format), .encoding = "UTF-8" });
}

static void no_file_of_an_archive_that_may_have_rows_is_passed_over(void)
{
    const char *first = "key,type,amount,currency\na,charge,1.00,EUR\n";
    const char *second = "key,type,amount,currency\nb,charge,2.00,EUR\n";
    assert_string_equal(read_zip("csv", WORDS("may/", "", "may/1.csv", first, "__MACOSX/._1.csv",
                                              "", "may/2.csv", second)),
                        "charge a/ 1.00 EUR -; charge b/ 2.00 EUR -; ");
    const char *const *unreadable = WORDS(replace_first(second, "amount", "sum"), "b;2,00\n", "",
                                          replace_first(second, "key", "k\xe9y"), "PK\3\4");
    for (; *unreadable != NULL; unreadable++) {
        assert_contains(read_zip("csv", WORDS("1.csv", first, "2.csv", *unreadable)),
                        "file: its file 2 (2.csv)");
        assert_contains(read_zip("csv", WORDS("2.csv", *unreadable, "1.csv", first)),
                        "file: its file 1 (2.csv)");
    }
    assert_contains(read_zip("csv", WORDS("[Content_Types].xml", "<?xml?>")), "workbook");

    const char *bill = sample_statement("alipay");
    const char *summary = "#支付宝业务汇总查询\r\n门店编号,门店名称,交易订单总笔数\r\n合计,,1\r\n";
    assert_string_equal(read_zip("alipay", WORDS("1.csv", bill, "2.csv", summary)),
                        read_as("alipay", bill));
    assert_contains(read_zip("alipay", WORDS("1.csv", bill, "2.csv",
                                             replace_first(bill, "商户订单号", "单号"))),
                    "its file 2 (2.csv), line 3: the header has no column named 商户订单号");
    assert_contains(read_zip("alipay", WORDS("2.csv", summary)), "no statement");
    assert_contains(read_as("alipay", summary), "this is the summary");
}

static void a_row_that_was_declined_is_not_read_as_a_payment(void)
{
    const char *text = "key,type,amount,currency,Status\na,charge,1.00,EUR,Settled\n";
    assert_string_equal(read_as("csv", text), "charge a/ 1.00 EUR -; ");
    assert_contains(read_as("csv", replace_first(text, "Settled", "On hold")),
                    "line 2: status: \"On hold\"");
    text = replace_first(text, "Settled", "Declined");
    assert_string_equal(read_as("csv", text), "declined charge a/ 1.00 EUR -; not executed 1.00; ");
    assert_string_equal(read_as("csv", replace_first(text, "Status", "state")),
                        "declined charge a/ 1.00 EUR -; not executed 1.00; ");
    assert_contains(read_as("csv", replace_first(text, "Status", "Transaction Status")),
                    "paid: \"Transaction Status\"");
    assert_string_equal(
        read_as("csv", formatted("%sb,charge,2.00,EUR,Paid\nTotal,,2.00,EUR,\n", text)),
        "charge b/ 2.00 EUR -; declined charge a/ 1.00 EUR -; not executed 1.00; ");
}

static void two_amounts_of_one_row_must_agree(void)
{
    const char *text = "key,type,amount,amount_minor,currency\na,charge,1.00,100,EUR\n";
    assert_string_equal(read_as("csv", text), "charge a/ 1.00 EUR -; ");
    assert_string_equal(read_as("csv", replace_first(text, "100", "")), "charge a/ 1.00 EUR -; ");
    assert_contains(read_as("csv", replace_first(text, "100", "50")),
                    "line 2: amount and amount_minor disagree");
}

static void a_row_above_the_header_is_not_taken_for_a_title(void)
{
    static const char *const formats[] = { "stripe", "adyen" };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *whole = sample_statement(formats[i]);
        assert_contains(read_as(formats[i], formatted("%s%s", strchr(whole, '\n') + 1, whole)),
                        "line 1: this looks like a row");
    }
    const char *table = "key,type,amount,currency\nb,charge,2.00,EUR\nTotal,,2.00,EUR\n";
    assert_contains(read_as("csv", formatted("a,charge,1.00,EUR\n%s", table)), "above the header");
    assert_string_equal(read_as("csv", formatted("Opening balance,,9.00,EUR\n%s", table)),
                        "charge b/ 2.00 EUR -; ");
}

static void a_last_cell_that_looks_cut_is_refused(void)
{
    const char *start = "type,amount,currency,key\ncharge,1.00,EUR,inv-1001\ncharge,1.00,EUR,";
    assert_contains(read_as("csv", formatted("%sinv-10", start)), "cut short");
    assert_contains(read_as("csv", formatted("%sinv-1002", start)), "charge inv-1002/");
    assert_contains(read_as("csv", "key,type,currency,amount\na,charge,JPY,12000\nb,charge,JPY,15"),
                    "cut short");
}

static void a_row_of_another_type_keeps_its_names_in_every_format(void)
{
    static const struct {
        const char *format;
        const char *old, *new, *read;
    } rows[] = {
        { "csv", ";;fee", "a;g7;Chargeback", "other chargeback a/g7 -0.30 EUR" },
        { "stripe", "payout,po_1,", "dispute,dp_1,pi_1", "other dispute /pi_1 -40.00 USD" },
        { "stripe", "refund_failure", "other_adjustment", "other other_adjustment r/re_1 0.50" },
        { "adyen", "CEST,Refunded", "CEST,Chargeback", "other chargeback a/P1 -75.00 EUR" },
        { "adyen", "CEST,Refunded", "CEST,RefundFailed", "other refundfailed r/M1 -75.00" },
        { "alipay", "#交易合计",
          "T1,pay_1,扣回,,2026-03-01 10:00:00,2026-03-01 12:00:00,-1.00,-1.00,,\r\n#交易合计",
          "other 扣回 pay_1/T1 -1.00 CNY" },
        { "paypal", "Website Payment,Completed", "Website Payment,Held",
          "other held a/C1 1250.00" },
        { "paypal", "Payment Refund,Completed,USD,-5.00,0.00,R1,C1,bursar.refund.r",
          "Payment Reversal,Completed,USD,-5.00,0.00,R1,C1,a", "other chargeback a/ -5.00" },
        { "wechatpay", "`SUCCESS", "`FROZEN", "other frozen pay_1/W1 10.00 CNY" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(read_as(rows[i].format, replace_first(sample_statement(rows[i].format),
                                                              rows[i].old, rows[i].new)),
                        rows[i].read);
}

static const char older_bill[] =
    "交易时间,公众账号ID,商户号,子商户号,设备号,微信订单号,商户订单号,用户标识,交易类型,交易状态,"
    "付款银行,货币种类,总金额,代金券或立减优惠金额,微信退款单号,商户退款单号,退款金额,"
    "代金券或立减优惠退款金额,退款类型,退款状态,商品名称,商户数据包,手续费,费率\r\n"
    "`2026-05-02 08:00:00,`wx7,`16001,`0,`,`W7,`dues_7,`u,`NATIVE,`SUCCESS,`CMB,`CNY,`88.00,`8.00,"
    "`0,`0,`0.00,`0.00,`,`,`年费,`,`0.53000,`0.60%\r\n"
    "`2026-05-02 09:00:00,`wx7,`16001,`0,`,`W7,`dues_7,`u,`NATIVE,`REFUND,`CMB,`CNY,`0.00,`0.00,"
    "`R7,`back_7,`11.00,`1.00,`ORIGINAL,`SUCCESS,`年费,`,`-0.07000,`0.60%\r\n"
    "总交易单数,总交易额,总退款金额,总代金券或立减优惠退款金额,手续费总金额\r\n"
    "`2,`88.00,`11.00,`1.00,`0.46000\r\n";

static void the_bill_of_24_columns_is_read_and_held_to_its_totals(void)
{
    assert_string_equal(read_as("wechatpay", older_bill),
                        "charge dues_7/W7 88.00 CNY 2026-05-02T00:00:00; "
                        "refund back_7/R7 11.00 CNY 2026-05-02T01:00:00 of dues_7; ");
    assert_contains(read_as("wechatpay", replace_first(older_bill, "`2,`88", "`2,`89")),
                    "总交易额");
}

static void a_bill_that_a_spreadsheet_has_padded_reads_the_same(void)
{
    const char *padded = replace_first(older_bill, "手续费总金额", "手续费总金额,,,,");
    assert_string_equal(
        read_as("wechatpay", replace_first(padded, "0.46000", "0.46000,,,,\r\n,,,,")),
        read_as("wechatpay", older_bill));
    const char *bill = sample_statement("alipay");
    assert_string_equal(read_as("alipay", formatted("%s,,,,,,,,,\r\n", bill)),
                        read_as("alipay", bill));
}

static void a_report_that_a_spreadsheet_has_changed_is_refused(void)
{
    const char *header = "Psp Reference;Merchant Reference;Type;Modification Reference;"
                         "Gross Currency;Gross Debit (GC);Gross Credit (GC)\n";
    assert_contains(read_as("adyen", formatted("%sP1;a;Settled;C1;JPY;;15.000\n", header)),
                    "could mark thousands");
    const char *rounded =
        formatted("%s8815000000000010;a;Settled;;JPY;;1\n8815000000000020;b;Settled;;JPY;;1\n"
                  "8815000000000030;c;Settled;;JPY;;1\n",
                  header);
    assert_contains(read_as("adyen", rounded), "after its 15th digit");
    assert_contains(read_as("adyen", replace_first(rounded, "030;", "031;")), "charge c/");
}

static const char *read_for(const char *account, const char *format, const char *text)
{
    write_file("statement", text);
    return read_path("statement",
                     (statement_options){ .format = format_named(format), .account = account });
}

static void a_bill_of_another_merchant_is_not_ours(void)
{
    assert_contains(read_for("16001", "wechatpay", older_bill), "charge dues_7/");
    assert_contains(read_for("16002", "wechatpay", older_bill), "another merchant account");
    assert_string_equal(
        read_for("16002", "wechatpay", replace_first(older_bill, "`16001,`0", "`16001,`16002")),
        "charge dues_7/W7 88.00 CNY 2026-05-02T00:00:00; another account 11.00; ");
}

static const char *alipay_bill_of(const char *header, const char *refund)
{
    return formatted("%s\r\n%s\r\n#交易合计：0笔，商家实收共0.00元\r\n"
                     "#退款合计：1笔，商家实收退款共-5.00元\r\n",
                     header, refund);
}

static void a_comma_in_any_text_of_an_alipay_row_moves_nothing(void)
{
    const char *header =
        "支付宝交易号,商户订单号,业务类型,商品名称,创建时间,完成时间,门店编号,门店名称,操作员,"
        "终端号,"
        "对方账户,订单金额（元）,商家实收（元）,支付宝红包（元）,集分宝（元）,支付宝优惠（元）,"
        "商家优惠（元）,券核销金额（元）,券名称,商家红包消费金额（元）,卡消费金额（元）,"
        "退款批次号/请求号,服务费（元）,分润（元）,备注";
    enum { TEXTS = 8 };
    for (const char *const *text = WORDS("a,b", "满1,000,减50", ",", "券,100"); *text != NULL;
         text++) {
        for (unsigned chosen = 0; chosen < 1U << TEXTS; chosen++) {
            const char *in[TEXTS];
            for (size_t i = 0; i < TEXTS; i++)
                in[i] = (chosen >> i & 1) != 0 ? *text : "";
            const char *row = formatted(
                "T1\t,pay_1\t,退款\t,%s,2026-03-01 10:00:00,2026-03-01 11:30:00,%s,%s,%s,%s,%s,"
                "-5.00,-5.00,0.00,0.00,0.00,0.00,0.00,%s,0.00\t,0.00,20260301\t,0.03,0.00,%s",
                in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]);
            assert_string_equal(read_as("alipay", alipay_bill_of(header, row)),
                                "refund 20260301/ 5.00 CNY 2026-03-01T03:30:00 of pay_1; ");
        }
    }
    /* With text on both sides of the key, nothing shows where the comma is. */
    header = "支付宝交易号,商户订单号,业务类型,完成时间,订单金额（元）,商家实收（元）,券名称,"
             "退款批次号/请求号,备注";
    const char *row = "T1,pay_1,退款,2026-03-01 11:30:00,-5.00,-5.00,a,b,ref_1,c";
    assert_contains(read_as("alipay", alipay_bill_of(header, row)), "unclear which cell");
}

static void the_columns_that_stripes_default_report_lacks_are_named(void)
{
    assert_contains(
        read_as("stripe", "balance_transaction_id,created,available_on,currency,"
                          "gross,fee,net,reporting_category,description\n"),
        "add source_id, payment_intent_id, payment_metadata[bursar_key], "
        "refund_metadata[bursar_key], customer_facing_amount, customer_facing_currency");
}

static const char *read_in_madrid(date_form dates, const char *columns, const char *cells)
{
    statement_options options = { .format = &plain_statement_format, .times.dates = dates };
    error problem;
    assert_true(time_zone_parse(SPAN_LITERAL("Europe/Madrid"), &options.times.zone, &problem));
    write_file("statement",
               formatted("key,type,amount,currency,%s\na,charge,1.00,EUR,%s\n", columns, cells));
    return read_path("statement", options);
}

static void times_are_read_as_people_write_them(void)
{
    assert_contains(read_in_madrid(DATES_UNSTATED, "time", "2026/7/1 9:30"), "2026-07-01T07:30:00");
    assert_contains(read_in_madrid(DATES_UNSTATED, "Date,Time", "31/01/2026,9:30"),
                    "2026-01-31T08:30:00");
    assert_contains(read_in_madrid(DATES_UNSTATED, "Date", "03/04/2026"),
                    "line 2: date: \"03/04/2026\" could");
    assert_contains(read_in_madrid(DATES_DAY_FIRST, "Date", "03/04/2026"), "2026-04-02T22:00:00");
    assert_contains(read_in_madrid(DATES_UNSTATED, "time", "2026-03-29 02:30"), "never came");
    read_in_madrid(DATES_UNSTATED, "Date", "2026-10-25");
    assert_int_equal(spanned.to.unix_ms - spanned.from.unix_ms, HOURS(25).ms);
    /* It claims to cover neither turn of the hour. */
    assert_contains(read_in_madrid(DATES_UNSTATED, "time", "2026-10-25 02:30"), "charge a/");
    assert_int_equal(spanned.to.unix_ms - spanned.from.unix_ms, 1);
}

/* The writer ends when the reader closes the pipe. */
static const char *read_endless(const char *format, const char *start, const char *line)
{
    assert_int_equal(mkfifo("endless", 0600), 0);
    write_file("start", start);
    process *writer = process_start(
        (launch){ .words = WORDS("sh", "-c", "(cat start; yes \"$0\") | gzip -1 >endless", line) });
    const char *said = read_path(
        "endless", (statement_options){ .format = format_named(format), .encoding = "UTF-8" });
    finish(writer);
    assert_int_equal(unlink("endless"), 0);
    return said;
}

static void a_file_that_never_ends_is_refused(void)
{
    const char *header = "key,type,amount,currency\n";
    assert_contains(read_endless("csv", header, ""), "next to no rows");
    assert_contains(read_endless("csv", header, "key,type,amount,currency"), "next to no rows");
    assert_contains(read_endless("csv", header, "a,charge,much,EUR"), "line 2: amount");
    assert_contains(read_endless("csv", "", ""), "there is no header");
    assert_contains(read_endless("alipay", "", "# a remark, and then another"), "next to no rows");
}

static void a_bill_of_funds_is_read_with_either_kind_of_brackets(void)
{
    static const char *const headings[] = { "收支金额(元)", "收支金额（元）", "金额" };
    for (size_t i = 0; i < 3; i++) {
        const char *bill = formatted(
            "记账时间,微信支付业务单号,资金流水单号,业务名称,业务类型,收支类型,%s,业务凭证号\n"
            "`2030-01-31 12:00:00,`503,`420,`商家转账,`商家转账,`支出,`12.50,`w1\n"
            "资金流水总笔数,收入笔数,收入金额,支出笔数,支出金额\n`1,`0,`0.00,`1,`12.50\n",
            headings[i]);
        assert_contains(read_as("wechatpay", bill),
                        i < 2 ? "payout w1/503 12.50 CNY" : "no column named 收支金额(元)");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_format_gives_its_rows_in_utc),
        SYSTEM_TEST(a_row_that_was_declined_is_not_read_as_a_payment),
        SYSTEM_TEST(two_amounts_of_one_row_must_agree),
        SYSTEM_TEST(a_row_above_the_header_is_not_taken_for_a_title),
        SYSTEM_TEST(a_last_cell_that_looks_cut_is_refused),
        SYSTEM_TEST(a_bill_that_is_cut_short_anywhere_is_refused),
        SYSTEM_TEST(what_cannot_be_read_exactly_is_refused_by_name),
        SYSTEM_TEST(no_file_of_an_archive_that_may_have_rows_is_passed_over),
        SYSTEM_TEST(an_archive_is_held_to_its_limit_and_must_be_whole),
        SYSTEM_TEST(a_row_of_another_type_keeps_its_names_in_every_format),
        SYSTEM_TEST(the_bill_of_24_columns_is_read_and_held_to_its_totals),
        SYSTEM_TEST(a_bill_that_a_spreadsheet_has_padded_reads_the_same),
        SYSTEM_TEST(a_report_that_a_spreadsheet_has_changed_is_refused),
        SYSTEM_TEST(a_bill_of_another_merchant_is_not_ours),
        SYSTEM_TEST(a_comma_in_any_text_of_an_alipay_row_moves_nothing),
        SYSTEM_TEST(the_columns_that_stripes_default_report_lacks_are_named),
        SYSTEM_TEST(times_are_read_as_people_write_them),
        SYSTEM_TEST(a_bill_of_funds_is_read_with_either_kind_of_brackets),
        SYSTEM_TEST(a_file_that_never_ends_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
