#include "postgres/admin.h"

#include <unistd.h>

#include "base/embed.h"
#include "base/json.h"
#include "postgres/database.h"

EMBED_TEXT(sql_tables, "postgres/sql/tables.sql");
EMBED_TEXT(sql_members, "postgres/sql/members.sql");
EMBED_TEXT(sql_claims, "postgres/sql/claims.sql");
EMBED_TEXT(sql_outcomes, "postgres/sql/outcomes.sql");
EMBED_TEXT(sql_reservations, "postgres/sql/reservations.sql");
EMBED_TEXT(sql_unclaimed, "postgres/sql/unclaimed.sql");

const char *const postgres_schema[] = { sql_tables,       sql_members,   sql_claims, sql_outcomes,
                                        sql_reservations, sql_unclaimed, NULL };

/* On a connection of its own, since one that is left idle for the wait may be cut. These functions
 * read the whole table, so they have no time limit. */
static PGresult *call_alone(const postgres_settings *config, sql_call *call, error *problem)
{
    database link;
    if (!database_open_for_long(&link, config, problem))
        return NULL;
    PGresult *result = database_call(&link, call, problem);
    database_close(&link);
    return result;
}

json_t *postgres_overview(const postgres_settings *config, error *problem)
{
    PGresult *result = call_alone(config, &(sql_call){ .function = "overview" }, problem);
    json_t *overview = result != NULL ? json_read(result_text(result, 0, 0), problem) : NULL;
    PQclear(result);
    return overview;
}

bool postgres_end_recovery(const postgres_settings *config, bool *ended, error *problem)
{
    PGresult *result = call_alone(config, &(sql_call){ .function = "end_recovery" }, problem);
    *ended = result != NULL && result_is_true(result, 0, 0);
    PQclear(result);
    return result != NULL;
}

/* By this machine's own count, so that nothing rests on two clocks agreeing. */
static void wait_out(duration length)
{
    enum { STEP_US = 50000 };
    for (int64_t end_us = clock_boot_us() + length.ms * 1000 + STEP_US; clock_boot_us() < end_us;)
        usleep(STEP_US);
}

bool postgres_release(const postgres_settings *config, release_order *order, error *problem)
{
    sql_call begin = { .function = "begin_release" };
    sql_add_text(&begin, order->machine);
    sql_add_integer(&begin, order->even_if_up);
    PGresult *result = call_alone(config, &begin, problem);
    if (result == NULL)
        return false;
    order->was_member = PQntuples(result) > 0;
    if (order->was_member) {
        duration patience = { result_integer(result, 0, 1) };
        sql_call release = { .function = "release" };
        sql_add_integer(&release, result_integer(result, 0, 0));
        PQclear(result);
        order->before_waiting(patience);
        wait_out(patience);
        if ((result = call_alone(config, &release, problem)) == NULL)
            return false;
        order->rows = result_integer(result, 0, 0);
    }
    PQclear(result);
    return true;
}
