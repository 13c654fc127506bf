#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "intake/job_file.h"
#include "tabular/unfinished.h"
#include "tests/support/harness.h"

#define HEAD "id,amount,currency\n"
#define TWO HEAD "a-1,10.00,EUR\na-2,5.50,EUR\n"
#define TWO_READ "a-1=10.00EUR a-2=5.50EUR"

typedef struct {
    const char *jobs;    /* "a-1=10.00EUR{data} a-2=..." */
    const char *errors;  /* a line for each: "LINE: cause" */
    const char *notices; /* the same */
    uint64_t error_count;
} file_result;

/* A file, and the jobs that it gives or the first fault that it has. */
typedef struct {
    const char *text;
    const char *expected;
} example;

static bool describe_job(void *context, const spooled_job *item, error *problem)
{
    buffer *out = context;
    job_request request;
    assert_true(spooled_request(item, &request, problem));
    buffer_printf(out, "%s%s=%s%s", out->length > 0 ? " " : "", request.id.text,
                  money_format(request.amount).text, request.amount.currency.code);
    if (!span_is(request.data, "{}"))
        buffer_add_span(out, request.data);
    return true;
}

static const char *describe_findings(const finding *first, uint64_t count)
{
    buffer out = { 0 };
    for (size_t i = 0; i < count && i < FINDINGS_MOST_ERRORS; i++)
        buffer_printf(&out, "%d: %s\n", (int)first[i].where.line, first[i].cause.text);
    return keep_text(&out);
}

static file_result read_with(span bytes, file_options options)
{
    char path[] = "jobs";
    char *paths[] = { path };
    write_bytes(path, bytes);
    findings found = { .paths = paths };
    file_reading reading = { options, 0, spool_new(), &found, NULL };
    error problem;
    buffer jobs = { 0 };
    assert_true(job_file_read(&reading, &problem));
    assert_true(spool_finish(reading.jobs, &found, &problem));
    assert_true(spool_each(reading.jobs, ORDER_AS_READ, describe_job, &jobs, &problem));
    spool_free(reading.jobs);
    findings_free(&found);
    return (file_result){ keep_text(&jobs), describe_findings(found.errors, found.error_count),
                          describe_findings(found.notices, found.notice_count), found.error_count };
}

static file_result read_text(const char *text)
{
    return read_with(span_of(text), (file_options){ 0 });
}

#define ASSERT_READ(rows) assert_read((rows), COUNT_OF(rows))
static void assert_read(const example *rows, size_t count)
{
    for (const example *row = rows; row < rows + count; row++) {
        file_result result = read_text(row->text);
        if (result.error_count > 0 || strcmp(result.jobs, requoted(row->expected)) != 0)
            give_up("%s\ngave %s\n%s", row->text, result.jobs, result.errors);
    }
}

#define ASSERT_REFUSED(rows) assert_refused((rows), COUNT_OF(rows))
static void assert_refused(const example *rows, size_t count)
{
    for (const example *row = rows; row < rows + count; row++) {
        file_result result = read_text(row->text);
        if (strncmp(result.errors, row->expected, strlen(row->expected)) != 0)
            give_up("%s\ngave %s\n%s", row->text, result.jobs, result.errors);
    }
}

static void a_file_gives_the_same_jobs_however_it_was_saved(void)
{
    static const example rows[] = {
        { TWO, TWO_READ },
        { "\ufeffid,amount,currency\r\na-1,10.00,EUR\r\na-2,5.50,EUR\r\n", TWO_READ },
        { "id,amount,currency\ra-1,10.00,EUR\ra-2,5.50,EUR", TWO_READ },
        { "id;amount;currency\na-1;10,00;EUR\na-2;5,5;EUR\n", TWO_READ },
        { "id\temail\tamount\tcurrency\na-1\t\t10\tEUR\na-2\t\t5.5\teur\n", TWO_READ },
        { "sep=:\nid:amount:currency\na-1:10:EUR\na-2:5.5:EUR\n", TWO_READ },
        { " Currency , Amount-Minor ,\" ID \"\nEUR, 1000 , a-1\u00a0\nEUR,550,\" a-2\"\n",
          TWO_READ },
        { "Billing \"May\"; all\nCurrency,EUR\nID\n,,\n\n" TWO, TWO_READ },
        { HEAD "\n,,\na-1,10.00,EUR\n \n,,,,\na-2,5.50,EUR\n\n", TWO_READ },
        { "id,amount,currency,,\na-1,10.00,EUR,,\na-2,5.50,EUR\n", TWO_READ },
        { HEAD "a-1,10.00,EUR,\na-2,5.50,EUR,\n", TWO_READ },
        { HEAD "a-1,10.00,EUR\n\ufeffID,Amount,Currency\na-2,5.50,EUR\n", TWO_READ },
        { TWO "a-1,10,eur\n", TWO_READ },
        { "\n{\"id\":\"a-1\",\"amount\":\"10\",\"currency\":\"EUR\"}\r\n\r\n"
          "{\"id\":\"a-2\",\"amount_minor\":550,\"currency\":\"EUR\"}",
          TWO_READ },
        { HEAD, "" },
    };
    ASSERT_READ(rows);
}

static void a_row_that_may_have_shifted_or_been_cut_is_refused(void)
{
    static const example rows[] = {
        { TWO "a-3,1,234.50,EUR\n", "4: the row has 4 cells and the header 3" },
        { "id,currency,amount,email\na-1,EUR,5,\na-2,EUR,1,234,\n", "3: the row has 5 cells" },
        { "id,currency,amount,email\na-1,EUR,19,99,\n", "2: column 3 (amount): a number follows" },
        { "id,currency,amount,email,\na-1,EUR,5,x\na-2,EUR,1,234,\n", "3: column 3 (amount): a n" },
        { "id,currency,amount,\na-1,EUR,1,234\n", "2: column 4: it holds \"234\" but has no name" },
        { HEAD "a-1,10.00,EUR,\na-2,5.50,EUR\n", "3: the row has 3 cells and line 2 has 4" },
        { TWO "a-3,7", "4: the row has only 2 of the header's 3 cells: is the file cut short?" },
        { TWO "a-3,7,\"EU", "4: column 3: its quotation mark is never closed" },
        { TWO "a\"3,7,EUR\n", "4: column 1: a quotation mark is out of place" },
        { "id,currency,amount\na-1,EUR,10.00\na-2,EUR,12", "3: column 3 (amount): the file ends" },
        { "a-0,7.00,EUR\n" TWO, "1: this looks like a job, but stands above the header on line 2" },
        { TWO "amount,id,currency\n3,4,EUR\n", "4: this is a second header" },
    };
    ASSERT_REFUSED(rows);
    assert_contains(read_text("id,amount,currency,customer\na,1,EUR,cus_12").notices,
                    "2: no line break ends the file: make sure that this last row is whole");
}

static void a_header_that_could_be_misunderstood_is_refused(void)
{
    static const example rows[] = {
        { "", "0: it is empty" },
        { "a-1,10.00,EUR\n", "0: there is no header" },
        { "id,amount,currency,Amount\n", "1: columns 2 and 4 are both named amount" },
        { "id,amount,Email,email\n", "1: columns 3 and 4 are both named email" },
        { "email,amount,currency\n", "1: the header has no column named id" },
        { "id,email,currency\n", "1: the header has no column named amount" },
    };
    ASSERT_REFUSED(rows);
}

#define UNKNOWN "a column is not understood, and may bear on what is paid: "

static void a_column_that_nothing_accounts_for_stops_the_file(void)
{
    static const example rows[] = {
        { "id,amount,currency,类型\na,1,CNY,退款\n", "1: " UNKNOWN "\"类型\"" },
        { "id,amount,currency,Type\na,1,EUR,Credit Note\n", "1: " UNKNOWN "\"Type\"" },
        { "id,amount,currency,Status\na,1,EUR,Paid\n", "1: " UNKNOWN "\"Status\"" },
        { "id,amount,currency,Notes\na,1,EUR,Void\n", "1: " UNKNOWN "\"Notes\"" },
        { "id,amount,Curr.\na,1,USD\n", "1: " UNKNOWN "\"Curr.\"" },
        { "id,amount,Execution Date\na,1,2039-03-01\n", "1: " UNKNOWN "\"Execution Date\"" },
        { "id,amount_cents,currency\n", "1: " UNKNOWN "\"amount_cents\"" },
        { "Title\nid;Amount (EUR)\n", "2: " UNKNOWN "\"Amount (EUR)\"" },
        { "Open items; May\nNr.;Betrag;Währung\nR-1;5,00;EUR\n",
          "2: columns are not understood, and may bear on what is paid: \"Nr.\", \"Betrag\", " },
        { "id,amount,currency,state\na,1,EUR,succeeded\n", "1: column 4 (state): state tells of" },
        { "{\"id\":\"a\",\"kind\":\"call\",\"gateway_id\":\"x\"}\n", "1: gateway_id tells of" },
        { "{\"id\":\"a\",\"kind\":\"call\",\"status\":\"x\"}\n", "1: \"status\" is not a field" },
    };
    ASSERT_REFUSED(rows);
}

static void a_last_cell_that_looks_cut_beside_those_above_is_refused(void)
{
    static const example cut[] = {
        { "amount,currency,id\n19.99,EUR,inv-1001\n25.00,EUR,inv-10",
          "3: column 3 (id): the file" },
        { "amount,currency,id\n1,EUR,i-9\n5,EUR,i-1001\n2,EUR,i-10", "4: column 3 (id): the file" },
        { "id,currency,amount\na-1,JPY,12000\na-2,JPY,15", "3: column 3 (amount): the file ends" },
        { "id,currency,amount_minor\na-1,EUR,1200\na-2,EUR,15",
          "3: column 3 (amount_minor): the f" },
        { "id,kind,customer\na-1,call,cus_8f2\na-2,call,cus_3",
          "3: column 3 (customer): the file" },
        { "id,kind,batch\na-1,call,january\na-2,call,jan", "3: column 3 (batch): the file ends" },
        { "id,kind,run_at\na-1,call,2039-01-01T00:00:00Z\na-2,call,",
          "3: column 3 (run_at): the f" },
    };
    static const example whole[] = {
        { "amount,currency,id\n1,EUR,i-9\n2,EUR,i-10", "i-9=1.00EUR i-10=2.00EUR" },
        { "amount,currency,id\n1,EUR,i-100\n2,EUR,\"i-1\"", "i-100=1.00EUR i-1=2.00EUR" },
        { "id,currency,amount\na,EUR,120.00\nb,EUR,5.50", "a=120.00EUR b=5.50EUR" },
        { "id,currency,amount\na,USD,19.99\nb,JPY,500", "a=19.99USD b=500JPY" },
        { "id,kind,batch\na,call,january\nb,call,may", "a=0 b=0" },
    };
    ASSERT_REFUSED(cut);
    ASSERT_READ(whole);
}

static void a_file_that_grows_while_it_is_read_is_refused(void)
{
    write_file("jobs", TWO);
    int file = open("jobs", O_RDONLY | O_CLOEXEC);
    struct stat before;
    error problem;
    assert_true(writers_check_none(file, &before, &problem));
    assert_true(writers_check_unchanged(file, &before, false, &problem));
    write_file("jobs", TWO "a-3,1,EUR\n");
    assert_false(writers_check_unchanged(file, &before, false, &problem));
    assert_contains(problem.text, "it changed while it was being read");
    close(file);
}

static void other_columns_become_data(void)
{
    static const example rows[] = {
        { "id,amount,currency,Customer  "
          "ID,data.shopperReference,EMAIL,data.Expires\na,1,EUR,007,s,,x\n",
          "a=1.00EUR{'Expires':'x','customer_id':'007','shopperReference':'s'}" },
        { "id,amount,currency,data,data.b\na,1,EUR,\"{\"\"c\"\": [1], \"\"a\"\": 2}\",x\n",
          "a=1.00EUR{'a':2,'b':'x','c':[1]}" },
        { "id,amount,currency,\"Customer\r\nID\"\r\na,1,EUR,\"x,\r\n\r\ny\"\r\n",
          "a=1.00EUR{'customer_id':'x,\\n\\ny'}" },
    };
    static const example refused[] = {
        { "id,amount,currency,data,data.b\na,1,EUR,\"{\"\"b\"\": 2}\",x\n",
          "2: column 4 (data): its \"b\" disagrees with column 5" },
        { "id,amount,currency,data\na,1,EUR,[1]\n", "2: column 4 (data): it must be an object" },
    };
    ASSERT_READ(rows);
    ASSERT_REFUSED(refused);
}

static void data_from_columns_has_the_bytes_of_data_from_json(void)
{
    file_result from_csv =
        read_text("id,amount,currency,data.é,data.z,data.ab,data.a,data.B,data.a_,\"data.q\"\"\"\n"
                  "a,1,EUR,\"\"\"\\/\",\x01\x7f,支付😀,\"l\n\tm\",5,6,7\n");
    file_result from_json = read_text(
        requoted("{'id':'a','amount':'1','currency':'EUR','data':{'é':'\\'\\\\/','ab':'支付😀',"
                 "'z':'\\u0001\\u007f','a':'l\\n\\tm','B':'5','a_':'6','q\\'':'7'}}\n"));
    assert_string_equal(from_csv.errors, "");
    assert_contains(from_csv.jobs, "支付");
    assert_string_equal(from_csv.jobs, from_json.jobs);
}

static void a_point_before_three_decimals_needs_support_from_the_file(void)
{
    static const example rows[] = {
        { HEAD "a,1.250,KWD\n", "a=1.250KWD" },
        { "id;amount;currency\na;1.250;KWD\nb;19.99;USD\n", "a=1.250KWD b=19.99USD" },
    };
    static const example refused[] = {
        { "id;amount;currency\na;1.250;KWD\n", "2: column 2 (amount): the point in \"1.250\"" },
        { HEAD "a,1.250,KWD\nb,\"19,99\",EUR\n", "2: column 2 (amount): the point in \"1.250\"" },
    };
    ASSERT_READ(rows);
    ASSERT_REFUSED(refused);
    file_options comma = { .decimal = MARK_COMMA };
    assert_string_equal(read_with(span_of(refused[0].text), comma).jobs, "a=1250.000KWD");
}

static void what_a_spreadsheet_has_mangled_is_refused(void)
{
    static const example rows[] = {
        { HEAD "1.23457E+17,1,EUR\n", "2: column 1 (id): \"1.23457E+17\" is a long number" },
        { "id;amount;currency\n1,2E+11;1;EUR\n", "2: column 1 (id): \"1,2E+11\" is a long number" },
        { "id,kind,amount,currency,charge\nr,refund,1,EUR,1E+17\n", "2: column 5 (charge): \"1E" },
        { "id,amount,currency,customer\na,1,EUR,4.2e+15\n", "2: column 4 (customer): \"4.2e+15\"" },
        { "id,amount,currency,customer\na,1,EUR,#N/A\n",
          "2: column 4 (customer): \"#N/A\" is a s" },
        { HEAD "#REF!,1,EUR\n", "2: column 1 (id): \"#REF!\" is a spreadsheet's error" },
        { HEAD "1001.0,1,EUR\n", "2: column 1 (id): \"1001.0\" is an id that has been taken" },
        { HEAD "\"1,001\",1,EUR\n", "2: column 1 (id): \"1,001\" is an id that has been taken" },
        { HEAD "1\u00a0001,1,EUR\n", "2: column 1 (id): \"1\u00a0001\" is an id that has been" },
        { HEAD "\"1,001.00\",1,EUR\n", "2: column 1 (id): \"1,001.00\" is an id that has been" },
        { "id,kind,customer\na,call,18.0\n", "2: column 3 (customer): \"18.0\" is an id that" },
        { "id,kind,agreement_no\na,call,20265512345678900000\n",
          "2: column 3 (agreement_no): every long number here" },
        { HEAD "1-Feb,1,EUR\n", "2: column 1 (id): \"1-Feb\" is an id that has been taken" },
        { HEAD "'007,1,EUR\n", "2: column 1 (id): the ' that begins" },
        { HEAD "NULL,1,EUR\n", "2: column 1 (id): \"NULL\" stands for a missing value" },
        { HEAD "123456789012345000,1,EUR\n", "2: column 1 (id): every long number here" },
        { "{\"id\":\"1.2E+17\",\"kind\":\"call\"}\n", "1: id: \"1.2E+17\" is a long number" },
    };
    static const example whole[] = {
        { HEAD "12.001,1,EUR\n12 002,3,EUR\n", "12.001=1.00EUR 12 002=3.00EUR" },
        { "id,kind,customer,description\na,call,N/A,2.0\n",
          "a=0{'customer':'N/A','description':'2.0'}" },
        { HEAD "12e45,1,EUR\n#1001,3,EUR\n007,5,EUR\n", "12e45=1.00EUR #1001=3.00EUR 007=5.00EUR" },
        { HEAD "123456789012345000,1,EUR\n123456789012345001,2,EUR\n",
          "123456789012345000=1.00EUR 123456789012345001=2.00EUR" },
    };
    ASSERT_REFUSED(rows);
    ASSERT_READ(whole);
}

static void an_adopted_payments_key_and_gateway_id_are_checked_as_ids(void)
{
    static const example rows[] = {
        { "8815329842815468.0,", "column 5 (gateway_id): \"8815329842815468.0\" is an id that" },
        { "4\u202f200\u202f001,", "is an id that has been taken for a number" },
        { "8.815.329.842.815.468,", "is an id that has been taken for a number" },
        { "4200001234202600000000000000,", "column 5 (gateway_id): every long number here" },
        { "NULL,", "column 5 (gateway_id): \"NULL\" stands for a missing value" },
        { ",1001.0", "column 6 (key): \"1001.0\" is an id that" },
    };
    const char *start = "id,amount,currency,state,gateway_id,key\na,1,EUR,succeeded,";
    file_options options = { .adopting = true };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(
            read_with(span_of(formatted("%s%s\n", start, rows[i].text)), options).errors,
            rows[i].expected);
    assert_contains(read_with(span_of(formatted("%s8815329842815460,\n", start)), options).jobs,
                    "\"gateway_id\":\"8815329842815460\"");
}

static void a_totals_row_that_adds_up_is_passed_over(void)
{
    static const example rows[] = {
        { TWO "Total,15.50,EUR\n", TWO_READ },
        { TWO "GRAND TOTAL (2 rows):,€15.50,\n", TWO_READ },
        { TWO "Total EUR,15.50\n", TWO_READ },
        { TWO "ИТОГО,15.50,EUR\n", TWO_READ },
        { TWO "合计：,15.50,EUR\n", TWO_READ },
        { TWO ",15.50,\n", TWO_READ },
        { TWO ",15.50,Summe\n", TWO_READ },
        { "Total,15.50,EUR\n" TWO, TWO_READ },
        { HEAD "a-1,10,EUR\nSub-total,10,\na-2,5.5,EUR\nSubtotal,5.5,\nTotal,15.5,\n", TWO_READ },
        { TWO "b-1,500,JPY\nTotal,15.50,EUR\nTotal,500,JPY\nTotal,515.5,\n",
          TWO_READ " b-1=500JPY" },
    };
    ASSERT_READ(rows);
    assert_contains(read_text(rows[0].text).notices, "4: a totals row");
}

static void a_row_that_may_be_a_total_is_neither_charged_nor_dropped(void)
{
    static const example rows[] = {
        { TWO "Total,16.00,EUR\n", "4: this may be a totals row, but" },
        { TWO "Total for May,16.00,EUR\n", "4: this may be a totals row, but" },
        { HEAD "Total,15.50,EUR\na-1,15.50,EUR\n", "2: this may be a totals row, but" },
        { TWO "Total for May,15.50,EUR\n", "4: this may be a totals row, since" },
        { TWO "total-bob,15.50,EUR\n", "4: this may be a totals row, since" },
        { TWO "Heildarupphæð,15.50,EUR\n", "4: this may be a totals row, since" },
        { "id,amount,currency,email\na-1,1,EUR,x\na-2,2,EUR,y\n2,3,EUR,\n",
          "4: this may be a total" },
        { TWO ",7.00,EUR\n", "4: column 1 (id): it is missing" },
        { HEAD "a-1,7.00,EUR\n,7.00,EUR\n", "3: column 1 (id): it is missing" },
    };
    static const example jobs[] = {
        { TWO "a-3,15.50,EUR\n", TWO_READ " a-3=15.50EUR" },
        { HEAD "total-1,5,EUR\ntotal-2,5,EUR\ntotally,7,EUR\n",
          "total-1=5.00EUR total-2=5.00EUR totally=7.00EUR" },
        { "id,amount,currency,email\nTotal Gym 7,5,EUR,Total\n",
          "Total Gym 7=5.00EUR{'email':'Total'}" },
    };
    ASSERT_REFUSED(rows);
    ASSERT_READ(jobs);
}

static void faults_come_in_order_with_their_true_lines(void)
{
    file_result result = read_text("Title\r\n\r\nid,amount,currency,email\r\n"
                                   "a,1,EUR,\"two\r\nlines\"\r\na,2,EUR,\r\n\r\nb,0,EUR,\r\n");
    assert_string_equal(result.errors,
                        "6: the id \"a\" is also at jobs, line 4, and the amount differs\n"
                        "8: column 2 (amount): the amount is zero\n");
    buffer text = { 0 };
    buffer_add_text(&text, HEAD);
    for (int i = 0; i < 25; i++)
        buffer_printf(&text, "a-%d,1,XXY\n", i);
    result = read_text(keep_text(&text));
    assert_int_equal(result.error_count, 25);
    assert_contains(result.errors, "\n11: column 3 (currency): \"XXY\" is not");
}

static void text_is_utf8_unless_the_option_says_otherwise(void)
{
    span latin = SPAN_LITERAL(HEAD "a,1,EUR\ncaf\xe9,2,EUR\n");
    const char *errors = read_with(latin, (file_options){ 0 }).errors;
    assert_contains(errors, "3: these bytes are not UTF-8");
    assert_contains(errors, "--encoding");
    assert_string_equal(read_with(latin, (file_options){ .encoding = "WINDOWS-1252" }).jobs,
                        "a=1.00EUR café=2.00EUR");
    assert_contains(read_text(TWO "b,1,EUR\xe2\x82").errors, "4: these bytes are not UTF-8");
    assert_contains(read_text(TWO "\xf4\x90\x80\x80,1,EUR\n").errors, "4: these bytes are not");

    buffer wide = { 0 };
    for (const char *next = TWO; *next != '\0'; next++)
        buffer_add(&wide, (char[]){ *next, 0 }, 2);
    assert_contains(read_with(buffer_span(&wide), (file_options){ 0 }).errors, "--encoding");
    file_options utf16 = { .encoding = "UTF-16LE" };
    assert_string_equal(read_with(buffer_span(&wide), utf16).jobs, TWO_READ);
    buffer_free(&wide);
}

static void characters_and_line_breaks_survive_the_ends_of_blocks(void)
{
    /* Rows of 23 bytes put every byte of one at the end of some block of 64 kB. */
    enum { ROWS = 70000 };
    buffer text = { 0 };
    buffer expected = { 0 };
    buffer_add_text(&text, HEAD);
    for (int i = 0; i < ROWS; i++) {
        buffer_printf(&text, "€%05d😀,1.25,EUR\r\n", i);
        buffer_printf(&expected, "%s€%05d😀=1.25EUR", i > 0 ? " " : "", i);
    }
    buffer_add_text(&text, "z,,EUR\r\n");
    file_result result = read_text(keep_text(&text));
    assert_string_equal(result.errors, "70002: column 2 (amount): it is missing\n");
    assert_true(strcmp(result.jobs, keep_text(&expected)) == 0);
}

static void faults_far_into_a_file_come_in_their_turn(void)
{
    enum { ROWS = 12000 }; /* several batches of rows that are read ahead */
    buffer text = { 0 };
    for (int i = 0; i < ROWS; i++)
        buffer_printf(&text, "j%d,1.25,EUR,\"two\nlines\"\n\n", i);
    const char *rows = keep_text(&text);
    const char *head = "id,amount,currency,data.note\n";
    file_result result = read_text(formatted("%s%sy,,EUR,\nz,1,EUR,\xff\n", head, rows));
    assert_contains(result.errors, "36002: column 2 (amount): it is missing\n36003: these bytes");
    assert_contains(result.jobs, " j11999=1.25EUR{\"note\":\"two\\nlines\"}");
    /* Here the reading stops while later rows are being parsed. */
    result = read_text(formatted("%sid,amount\n%s\xff\n", head, rows));
    assert_contains(result.errors, "2: this is a second header");
    assert_int_equal(result.error_count, 1);
}

static void what_is_not_a_file_of_jobs_gets_one_clear_fault(void)
{
    const example rows[] = {
        { "PK\x03\x04\x14", "1: this is a workbook or an archive" },
        { "[\n{\"id\": \"a\"},\n]\n", "1: this is a JSON array" },
        { "{\n  \"id\": \"a\"\n}\n", "1: this JSON is spread over lines" },
        { "{\"id\":\"a\",\"amount\":5,\"currency\":\"EUR\"}\n", "1: amount: a number could mean" },
        { formatted(TWO "%0*d\n", LINE_MOST_BYTES + 1, 0), "4: the line is longer than the limit" },
        { formatted(TWO "b,\"%0200000d\n%0200000d\n", 0, 0), "4: column 2: its quotation mark" },
        { formatted("id,kind,email\na,call,%0*d\n", JOB_DATA_MOST_BYTES, 0),
          "2: column 3 (email)" },
    };
    ASSERT_REFUSED(rows);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(read_text(rows[i].text).error_count, 1);
}

static void a_default_fills_only_what_a_row_lacks(void)
{
    file_options options = { .defaults.of[FIELD_CURRENCY] = SPAN_LITERAL("JPY") };
    span text = SPAN_LITERAL("id,kind,amount,currency\na,,5,\nb,,7,EUR\nc,Call,,\n");
    assert_string_equal(read_with(text, options).jobs, "a=5JPY b=7.00EUR c=0");
    assert_contains(read_text("id,amount\na,5\n").errors, "--currency");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_file_gives_the_same_jobs_however_it_was_saved),
        SYSTEM_TEST(a_row_that_may_have_shifted_or_been_cut_is_refused),
        SYSTEM_TEST(a_header_that_could_be_misunderstood_is_refused),
        SYSTEM_TEST(a_column_that_nothing_accounts_for_stops_the_file),
        SYSTEM_TEST(a_last_cell_that_looks_cut_beside_those_above_is_refused),
        SYSTEM_TEST(a_file_that_grows_while_it_is_read_is_refused),
        SYSTEM_TEST(other_columns_become_data),
        SYSTEM_TEST(data_from_columns_has_the_bytes_of_data_from_json),
        SYSTEM_TEST(a_point_before_three_decimals_needs_support_from_the_file),
        SYSTEM_TEST(what_a_spreadsheet_has_mangled_is_refused),
        SYSTEM_TEST(an_adopted_payments_key_and_gateway_id_are_checked_as_ids),
        SYSTEM_TEST(a_totals_row_that_adds_up_is_passed_over),
        SYSTEM_TEST(a_row_that_may_be_a_total_is_neither_charged_nor_dropped),
        SYSTEM_TEST(faults_come_in_order_with_their_true_lines),
        SYSTEM_TEST(text_is_utf8_unless_the_option_says_otherwise),
        SYSTEM_TEST(characters_and_line_breaks_survive_the_ends_of_blocks),
        SYSTEM_TEST(faults_far_into_a_file_come_in_their_turn),
        SYSTEM_TEST(what_is_not_a_file_of_jobs_gets_one_clear_fault),
        SYSTEM_TEST(a_default_fills_only_what_a_row_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
