/* Having the ids of jobs with no row reserved. postgres/sql/reservations.sql decides. */
#include <string.h>

#include "postgres/client_state.h"

enum { OBSTACLE_PAUSE_US = 100000 };

enum { IDS, CREATED_MSS, GATEWAY_IDS, HAD_ROWS, IS_FORGETFULS, COLUMNS };
enum { NTH, MACHINE, GATEWAY_ID, DOUBT_MS, SERIAL, OBSTACLE };

static id_request request_at(const db_client *self, size_t index)
{
    id_request wanted;
    INVARIANT(index < self->ledger_poll.ids, "a ruling is on an id that was asked for");
    memcpy(&wanted, self->id_requests.bytes + index * sizeof wanted, sizeof wanted);
    return wanted;
}

static void add_requests(const db_client *self, sql_call *call)
{
    sql_array columns[COLUMNS] = { 0 };
    for (size_t i = 0; i < self->ledger_poll.ids; i++) {
        id_request wanted = request_at(self, i);
        array_add_text(&columns[IDS], span_of(wanted.id.text));
        array_add_integer(&columns[CREATED_MSS], wanted.created_at.unix_ms);
        array_add_printable(&columns[GATEWAY_IDS], span_of(wanted.gateway_id.text));
        array_add_bool(&columns[HAD_ROWS], wanted.had_row);
        array_add_bool(&columns[IS_FORGETFULS], wanted.is_forgetful);
    }
    if (self->ledger_poll.ids > 0)
        sql_add_arrays(call, columns, COLUMNS);
}

static void take_rulings(db_client *self, const PGresult *result)
{
    self->ours.holder_serial = (uint64_t)result_integer(result, 0, SERIAL);
    for (int row = 1; row < PQntuples(result); row++) {
        id_ruling ruling = {
            .job = request_at(self, (size_t)result_integer(result, row, NTH) - 1).job,
            .is_taken = !PQgetisnull(result, row, MACHINE),
            .doubt_since = { result_integer(result, row, DOUBT_MS) },
        };
        TEXT_COPY(ruling.machine, result_text(result, row, MACHINE));
        TEXT_COPY(ruling.gateway_id.text, result_text(result, row, GATEWAY_ID));
        buffer_add(&self->rulings, &ruling, sizeof ruling);
    }
}

/* Sets `held_up_from_us` if the table has made it wait. */
static bool reserve(db_client *self, bool is_done, error *problem)
{
    sql_call call = { .function = "reserve" };
    sql_add_integer(&call, (int64_t)self->ours.holder);
    sql_add_integer(&call, self->ids != IDS_AWAITED);
    sql_add_integer(&call, is_done);
    add_requests(self, &call);
    PGresult *result = database_call(&self->link, &call, problem);
    if (result == NULL)
        return false;
    if (PQgetisnull(result, 0, OBSTACLE)) {
        self->held_up_from_us = 0;
        take_rulings(self, result);
    } else {
        error_set(&self->hindrance, ERROR_UNAVAILABLE, "%s", PQgetvalue(result, 0, OBSTACLE));
        self->reserve_at_us = clock_boot_us() + OBSTACLE_PAUSE_US;
        if (self->held_up_from_us == 0)
            self->held_up_from_us = clock_boot_us();
    }
    PQclear(result);
    return true;
}

bool reservations_tell(db_client *self, error *problem)
{
    bool is_done = self->ledger_poll.ids_through.value == self->ledger_poll.last_job.value;
    if (!reserve(self, is_done, problem))
        return false;
    self->told = self->ledger_poll.ids_through;
    if (is_done)
        self->ids = IDS_AWAITED;
    return true;
}

bool reservations_ask(db_client *self, error *problem)
{
    if (self->ledger_poll.ids == 0)
        self->held_up_from_us = 0;
    else if (clock_boot_us() >= self->reserve_at_us && !reserve(self, false, problem))
        return false;
    if (self->held_up_from_us == 0)
        self->ours.reserved = self->ledger_poll.ids_through;
    return true;
}
