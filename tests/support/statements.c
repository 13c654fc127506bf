#include "tests/support/statements.h"

#include <stdlib.h>
#include <string.h>

void sandbox_plant(sandbox mock, const char *difference, const char *key, const char *members)
{
    const char *order = formatted("{'difference': '%s', 'key': '%s'%s%s}", difference, key,
                                  members[0] != '\0' ? ", " : "", members);
    assert_status(HTTP(.url = formatted("%s/sandbox/plant", mock.url), .body = requoted(order)),
                  204);
}

void save_statement(sandbox mock, const char *query, const char *path)
{
    const char *url = formatted("%s/sandbox/statement?%s", mock.url, query);
    assert_exit(process_start(
                    (launch){ .words = WORDS("curl", "-sSf", "--noproxy", "*", "-o", path, url) }),
                0);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

const char *differences(const char *pattern, ...)
{
    FORMAT_ARGUMENTS(words, pattern);
    process *run = bursar("reconcile --json %s", words);
    size_t count = json_array_size(run->lines);
    assert_exit(run, count > 0 ? 3 : 0);
    const char **each = keep(must_have(calloc(count + 1, sizeof *each)), free);
    for (size_t i = 0; i < count; i++) {
        json_t *line = json_array_get(run->lines, i);
        each[i] = formatted("%s:%s", text_at(line, "difference"), text_at(line, "key"));
    }
    qsort((void *)each, count, sizeof *each, compare_texts);
    buffer joined = { 0 };
    for (size_t i = 0; i < count; i++)
        buffer_printf(&joined, "%s%s", i > 0 ? " " : "", each[i]);
    return keep_text(&joined);
}

const char *differences_in(const char *rows, const char *options)
{
    write_file("statement.csv", formatted("key,gateway_id,type,amount,currency\n%s", rows));
    return differences("statement.csv %s", options);
}

const char *pay_for_row(const char *id)
{
    submit(id, "");
    assert_exit(bursar("run"), 0);
    return formatted("%s,%s,charge,10.00,EUR\n", id, text_at(shown(id), "gateway_id"));
}

json_t *last_reconciliation(void)
{
    return value_at(assert_exit(bursar("reconciliations --json"), 0)->lines, "-1");
}
