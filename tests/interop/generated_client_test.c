/* A TypeScript client, generated from the description that the service gives out. `make interop`
 * runs this. */
#include <unistd.h>

#include "tests/support/harness.h"

#define TOKEN "0123456789abcdef0123456789abcdef"

static void run_tool(const char *line)
{
    process *tool = finish(process_start((launch){ .words = split_words(line) }));
    if (tool->status != 0)
        give_up("%s failed:\n%s%s", line, tool->out, tool->err);
}

static void build_client(void)
{
    assert_int_equal(symlink(node_file("node_modules"), "node_modules"), 0);
    write_file("package.json", requoted("{'type': 'module'}"));
    write_file("client.ts", read_file(node_file("generated_client.ts")));
    write_file("openapi.json", api_get("/v1/openapi.json").body);
    run_tool("node_modules/.bin/openapi-typescript openapi.json --output api.d.ts");
    /* That is an object with no members, which is what a bare "type": "object" becomes. */
    assert_lacks(read_file("api.d.ts"), ": Record<string, never>");
    run_tool(
        "node_modules/.bin/tsc --strict --module node16 --target es2022 --types node client.ts");
}

static void a_generated_client_compiles_strictly_and_pays_and_reads_events_by_their_type(void)
{
    sandbox mock = sandbox_start("");
    int port = free_port();
    CONFIGURE(.url = mock.url,
              .more = formatted("api {\n listen = '127.0.0.1:%d'\n token = '" TOKEN "'\n}", port));
    submit("old", "'data': {'customer': 'cus_0'}");
    serve();
    await_state("old", "succeeded");
    write_file("returns.csv", "key,type,amount,currency\nold,chargeback,-1.00,EUR\n");
    assert_exit(bursar("reconcile returns.csv --gateway main --apply"), 3);
    build_client();

    const char *url = formatted("http://127.0.0.1:%d", port);
    json_t *lines =
        assert_exit(process_start((launch){ .words = WORDS("node", "client.js", url, TOKEN) }), 0)
            ->lines;
    assert_at(lines, "0.state", "succeeded");
    assert_at(lines, "0.data.lines.0.count", "2");
    assert_at(lines, "0.refused", "400");
    assert_string_equal(column_of(rows_where(lines, "type", "job.succeeded"), "text"),
                        "old 10.00 cus_0 order 1/é 19.99 cus_1 refund-1 5.00 cus_2");
    assert_at(rows_where(lines, "type", "job.returned"), "0.text", "old 1.00");
    assert_contains(text_at(rows_where(lines, "type", "reconciliation.completed"), "0.text"),
                    "main ");
    assert_lacks(dumped(lines), "undefined");
    audit(mock, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_generated_client_compiles_strictly_and_pays_and_reads_events_by_their_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
