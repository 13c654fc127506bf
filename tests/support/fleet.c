#include "tests/support/fleet.h"

const char *insertion(const char *prefix, int count, const char *members)
{
    return formatted(
        "INSERT INTO bursar_jobs (job) SELECT json_build_object('id', '%s-' || n, "
        "'amount_minor', 1000 + n, 'currency', 'EUR'%s) FROM generate_series(1, %d) n;",
        prefix, members, count);
}

void audit_rows(const cluster *database, sandbox mock)
{
    const char *books = dumped(rows_where(sandbox_rows(mock, "books"), "status", "succeeded"));
    assert_string_equal(
        sql(database,
            "CREATE TEMP TABLE books AS SELECT * FROM json_to_recordset('%s') "
            "AS (id text, reference text, amount_minor bigint);"
            "SELECT 'paid twice', reference FROM books GROUP BY 2 HAVING count(*) > 1 UNION ALL "
            "SELECT coalesce(j.state, 'no row'), coalesce(j.id, b.reference) "
            "FROM bursar_jobs j FULL JOIN books b ON b.reference = j.id "
            "WHERE (j.state = 'review' OR (j.state IN ('failed', 'invalid') AND b.id IS NULL) OR "
            "(j.state = 'pending' AND b.id IS NULL AND " BEHIND_REVIEW ") OR "
            "(j.state = 'succeeded' AND j.gateway_id = b.id AND b.amount_minor = "
            "coalesce((job::json->>'amount_minor')::numeric, (job::json->>'amount')::numeric * 100)"
            ")) IS NOT TRUE",
            books),
        "");
}

void configure_pair(const cluster *database, sandbox mock)
{
    machine_configure("a", database->port, mock.url, QUERIES);
    machine_configure("b", database->port, mock.url, QUERIES);
}

json_t *machine_release(const char *name)
{
    return assert_exit(bursar("-c %s.conf postgres release %s --force --json", name, name), 0)
        ->json;
}

void await_failure(const char *name, const char *text)
{
    WAIT_UNTIL(contains(text_at(machine_status(name), "postgres.trouble"), text));
}

const char *paid_at(sandbox mock)
{
    return column_of(rows_where(sandbox_rows(mock, "books"), "status", "succeeded"), "reference");
}

const char *job_file(const char *id, const char *members)
{
    const char *path = formatted("%s.jsonl", id);
    write_file(path, requoted(formatted("{'id': '%s', 'amount': '10.00', 'currency': 'EUR'%s%s}\n",
                                        id, members[0] != '\0' ? ", " : "", members)));
    return path;
}

json_t *await_job(const char *name, const char *id, const char *state)
{
    json_t *shown = NULL;
    WAIT_UNTIL((shown = bursar("-c %s.conf show --json %s", name, id)->json) != NULL &&
               is_at(shown, "state", state));
    return shown;
}
