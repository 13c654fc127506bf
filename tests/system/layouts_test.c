/* Other programs' exports, read as they are: by flags, and by a layout. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/gateway_types.h"

#define HEAD "id,amount,currency\n"

#define ERP                                                                             \
    "layout 'erp' {\n encoding = 'WINDOWS-1252'\n decimal = 'comma'\n"                  \
    " date_form = 'DD/MM/YYYY'\n zone = 'Europe/Madrid'\n"                              \
    " columns = { 'N\u00ba=id', 'Total=amount', 'Curr.=currency', 'Type=kind',\n"       \
    "             'Due=run_at', 'For=charge', 'Client=customer' }\n"                    \
    " skip_columns = { 'Notes', 'Absent' }\n take = { 'Status=Open', 'Status=Late' }\n" \
    " kinds = { 'Invoice=charge', 'Credit Note=refund' }\n"                             \
    " skip_zero = true\n negative_refunds = true\n}\n"
#define ERP_HEAD "Open items\r\nN\xba;Type;Total;Curr.;Status;Due;For;Client;Notes\r\n"

static void configure_with(const char *gateway, const char *more)
{
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", free_port()), .gateway = gateway,
              .more = more);
}

static const char *refusal_of(const char *arguments, const char *text)
{
    write_file("export.csv", text);
    const char *output = assert_exit(bursar("%s export.csv", arguments), 2)->err;
    assert_int_equal(jobs_in("pending"), 0);
    return output;
}

static void the_refusal_has_the_headings_and_the_flags_that_fix_it(void)
{
    configure_with(NULL, NULL);
    const char *output = refusal_of("run", "Invoice No,amount,Curr.,Notes,ID\ni-1,5,USD,x,77\n");
    assert_contains(output, "are \"Invoice No\", \"amount\", \"Curr.\", \"Notes\", \"ID\".");
    assert_contains(output, "--column 'Invoice No=NAME'  --column 'Invoice No=data.invoice_no'  "
                            "--skip-column 'Invoice No'");
    assert_contains(output, "read by gateway main: customer,");

    const char *flags = "--column 'invoice no=id' --column Curr.=currency --skip-column Notes";
    assert_contains(assert_exit(bursar("submit export.csv %s", flags), 2)->err, "paid: \"ID\"");
    assert_contains(assert_exit(bursar("submit export.csv %s --column ID=ide", flags), 2)->err,
                    "mapped to \"ide\", which is no field");
    assert_contains(assert_exit(bursar("submit export.csv %s --column X=batch", flags), 2)->err,
                    "no column is headed \"X\"");
    assert_contains(assert_exit(bursar("submit export.csv %s --column Notes=kind", flags), 2)->err,
                    "two meanings");
    assert_contains(
        assert_exit(bursar("check --job export.csv %s --skip-column ID", flags), 0)->out,
        "\"amount_minor\":500,\"currency\":\"USD\",\"data\":{}");
    assert_exit(bursar("submit export.csv %s --column ID=data.Row --currency EUR", flags), 0);
    assert_at(shown("i-1"), "currency", "USD");
    assert_at(shown("i-1"), "data.Row", "77");
}

static void a_layout_reads_an_export_and_totals_the_rows_that_it_leaves_out(void)
{
    configure_with(NULL, ERP);
    write_file("export.csv", ERP_HEAD "i-1;Invoice;1.234;EUR;Open;01/07/2039;;c1;caf\xe9\r\n"
                                      "i-2;Invoice;10,50;EUR;Paid;;;c2;\r\n"
                                      "i-3;Quote;-2,25;EUR;Paid;never;;c3;\r\n"
                                      "i-4;Invoice;0,00 \x80;EUR;Open;;;c4;\r\n"
                                      "r-1;credit note;(4,00);EUR;LATE;;i-1;;\r\n"
                                      "Total;;1.238,25;EUR;;;;;\r\n");
    const char *output =
        assert_exit(bursar("submit export.csv --layout erp --expect-total 1.238,00"), 0)->err;
    assert_contains(output, "Left out: 2 rows with \"Paid\" under Status, for 8.25 EUR.");
    assert_contains(output, "Left out: 1 row with an amount of zero, for 0.00 EUR.");
    assert_int_equal(jobs_in("pending"), 2);
    assert_at(shown("i-1"), "amount", "1234.00");
    assert_at(shown("i-1"), "run_at", "2039-06-30T22:00:00.000Z");
    assert_at(shown("i-1"), "data.customer", "c1");
    assert_at(shown("r-1"), "kind", "refund");
    assert_at(shown("r-1"), "amount", "4.00");
    assert_contains(assert_exit(bursar("check --job export.csv --layout erp"), 0)->out, "# r-1");
}

static void what_a_layout_does_not_explain_is_refused(void)
{
    static const struct {
        const char *text, *cause;
    } rows[] = {
        { ERP_HEAD "i-1;Void;5;EUR;Open;;;;\n", "\"Void\" is not among the layout's kinds" },
        { ERP_HEAD "i-1;;5;EUR;Open;;;;\n", "\"\" is not among the layout's kinds" },
        { ERP_HEAD "i-1;Invoice;-5;EUR;Open;;;;\n", "column 3 (Total)" },
        { ERP_HEAD "i-1;Invoice;;EUR;Open;;;;\n", "column 3 (Total): it is missing" },
        { ERP_HEAD "r-1;Credit Note;5;EUR;Open;;i-1;;\n", "this one is not" },
        { ERP_HEAD "i-1;Invoice;5;EUR;Open;12/31/2039;;;\n", "column 6 (Due)" },
        { ERP_HEAD "i-1;Invoice;5;EUR;Paid;;;;;x\n", "the row has 10 cells" },
        { "N\xba;Type;Total;Curr.;Due;For;Client\n", "no column is headed \"Status\"" },
        { "N\xba;Type;Total;Curr.;Status;Due;For;Client;Hold\n", "paid: \"Hold\"" },
    };
    configure_with(NULL, ERP);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(refusal_of("submit --layout erp", rows[i].text), rows[i].cause);
    assert_contains(refusal_of("submit --layout epr", HEAD), "no layout \"epr\", only \"erp\"");
    assert_contains(refusal_of("submit --layout erp --format jsonl", "{\"id\":\"a\"}\n"),
                    "for CSV");
    configure_with(NULL, "layout 'bad' {\n columns = { 'Invoice No' }\n}\n");
    assert_contains(assert_exit(bursar("check --offline"), 2)->err, "is not of the form");
}

static void times_in_other_forms_need_a_zone_and_an_order(void)
{
    configure_with(NULL, NULL);
    const char *text = "id,amount,currency,run_at\na,5,EUR,03/04/2039 9:30\n";
    assert_contains(refusal_of("submit", text), "--zone");
    assert_contains(refusal_of("submit --zone UTC", text), "column 4 (run_at)");
    assert_exit(bursar("submit export.csv --zone +08:00 --date-form MM/DD/YYYY"), 0);
    assert_at(shown("a"), "run_at", "2039-03-04T01:30:00.000Z");
}

static void members_of_json_lines_are_mapped_and_skipped_too(void)
{
    configure_with(NULL, NULL);
    write_file("a.jsonl", requoted("{'no':'a','id':7,'amount':'5','currency':'EUR','by':'x'}\n"));
    assert_exit(bursar("submit a.jsonl --column no=id --skip-column id"), 2);
    assert_exit(bursar("submit a.jsonl --column no=id --skip-column by"), 2);
    assert_exit(bursar("submit a.jsonl --column no=id --skip-column id --column by=data.by"), 0);
    assert_at(shown("a"), "data.by", "x");
}

static void a_file_for_adopt_is_adopted_by_its_layout_and_never_sent(void)
{
    configure_with(NULL, "layout 'old' {\n zone = 'UTC'\n states = { 'Paid=succeeded' }\n"
                         " columns = { 'Result=state', 'PSP=gateway_id', 'On=time' }\n}\n");
    const char *plain = "id,amount,currency,state,gateway_id\na,5,EUR,succeeded,tx_1\n";
    assert_contains(refusal_of("run", plain), "this is for `bursar adopt`");
    assert_contains(refusal_of("submit", plain), "this is for `bursar adopt`");
    assert_contains(refusal_of("adopt", "id,amount,currency,state,Difference\na,5,EUR,failed,0\n"),
                    "paid: \"Difference\"");
    const char *theirs = "id,amount,currency,Result,PSP,On\na,5,EUR,PAID,tx_1,2026/1/31\n";
    assert_contains(refusal_of("run --layout old", theirs), "this is for `bursar adopt`");

    process *dry = assert_exit(bursar("adopt export.csv --layout old --dry-run --json"), 0);
    assert_at(dry->json, "time", "2026-01-31T00:00:00.000Z");
    write_file("dry.jsonl", dry->out);
    assert_contains(assert_exit(bursar("run dry.jsonl"), 2)->err, "this is for `bursar adopt`");
    assert_exit(bursar("adopt dry.jsonl"), 0);
    assert_at(shown("a"), "state", "succeeded");
    assert_at(shown("a"), "gateway_id", "tx_1");
}

static void a_file_that_is_open_for_writing_is_refused(void)
{
    configure_with(NULL, NULL);
    write_file("export.csv", HEAD "a,5,EUR\n");
    int writer = open("export.csv", O_WRONLY | O_APPEND | O_CLOEXEC);
    assert_contains(assert_exit(bursar("submit export.csv"), 2)->err, "open for writing");
    assert_exit(
        process_start((launch){ .words = split_words("bursar submit -"), .input = "export.csv" }),
        2);
    close(writer);
    assert_exit(bursar("submit export.csv"), 0);
}

static void a_dry_run_refuses_what_submit_would(void)
{
    CONFIGURE(.type = "stripe", .url = formatted("http://127.0.0.1:%d", free_port()),
              .capabilities = "", .gateway = "api_key = 'sk_test_1'\n max_amount = 500");
    write_file("dear.csv", "id,amount,currency,customer,payment_method\nb,501,EUR,c,p\n");
    write_file("bare.csv", "id,amount,currency,customer\nb,5,EUR,c\n");
    write_file("good.csv", "id,amount,currency,customer,payment_method,Receipt Email,data.row\n"
                           "a,5,EUR,c,p,a@example.com,1\n");
    const char *output = assert_exit(bursar("submit good.csv --dry-run"), 0)->err;
    assert_contains(output, "as data: customer, payment_method, receipt_email.");
    assert_contains(output, "is not sent: row.");
    assert_int_equal(jobs_in("pending"), 0);
    assert_exit(bursar("submit good.csv"), 0);
    process *conflict = bursar("submit good.csv --dry-run --skip-column data.row");
    assert_contains(assert_exit(conflict, 1)->err, "exists");
    write_file("much.csv", "id,kind,charge,amount,currency\nr,refund,a,6,EUR\n");
    assert_contains(assert_exit(bursar("submit much.csv --dry-run"), 1)->err, "left to refund");

    for (int with_ledger = 1; with_ledger >= 0; with_ledger--) {
        assert_contains(assert_exit(bursar("submit dear.csv --dry-run"), 2)->err, "max_amount");
        assert_contains(assert_exit(bursar("submit bare.csv --dry-run"), 2)->err,
                        "data.payment_method is missing");
        if (with_ledger)
            assert_int_equal(rename("ledger", "elsewhere"), 0);
    }
    assert_contains(assert_exit(bursar("submit good.csv --dry-run"), 0)->err, "There is no ledger");
    assert_exit(bursar("check --job dear.csv"), 2);
}

static void a_column_is_known_if_a_template_reads_it(void)
{
    configure_with("operation 'charge' {\n path = '/pay/{data.mandate}'\n"
                   " form = { 'key={key}', 'amount={amount}', 'currency={currency}' }\n}",
                   NULL);
    assert_contains(refusal_of("submit", "id,amount,currency,mandate,customer\na,5,EUR,m,c\n"),
                    "paid: \"customer\"");
    assert_exit(bursar("submit export.csv --skip-column customer"), 0);
    assert_at(shown("a"), "data.mandate", "m");
}

static void a_blank_cell_under_contract_id_is_no_qr_code(void)
{
    stand_up(row_without_callbacks("wechatpay"), "", "");
    const char *start = "id,amount,currency,description,contract_id\ninv-001,5,CNY,d,7\n";
    assert_contains(refusal_of("submit", formatted("%sinv-002,5,CNY,d,\n", start)),
                    "line 3: column 5 (contract_id): contract_id is blank");
    write_file("export.csv", "id,amount,currency,description,contract_id,auth_code,store_id\n"
                             "inv-001,5,CNY,d,7,,\ninv-002,5,CNY,d,,13,s\n");
    assert_exit(bursar("submit export.csv"), 0);
    assert_int_equal(jobs_in("pending"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_refusal_has_the_headings_and_the_flags_that_fix_it),
        SYSTEM_TEST(a_layout_reads_an_export_and_totals_the_rows_that_it_leaves_out),
        SYSTEM_TEST(what_a_layout_does_not_explain_is_refused),
        SYSTEM_TEST(times_in_other_forms_need_a_zone_and_an_order),
        SYSTEM_TEST(members_of_json_lines_are_mapped_and_skipped_too),
        SYSTEM_TEST(a_file_for_adopt_is_adopted_by_its_layout_and_never_sent),
        SYSTEM_TEST(a_file_that_is_open_for_writing_is_refused),
        SYSTEM_TEST(a_dry_run_refuses_what_submit_would),
        SYSTEM_TEST(a_column_is_known_if_a_template_reads_it),
        SYSTEM_TEST(a_blank_cell_under_contract_id_is_no_qr_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
