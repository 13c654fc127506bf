/* Bringing rows up to date with their jobs. */
#include <stdlib.h>
#include <xxhash.h>

#include "postgres/client_state.h"

void outcomes_note_refusal(db_client *self, int64_t number, span cause, bool in_doubt)
{
    sql_array_add_integer(&self->refused[0], number);
    sql_array_add_printable(&self->refused[1], cause);
    sql_array_add_bool(&self->refused[2], in_doubt);
}

static bool change(db_client *self, sql_call *call, error *problem)
{
    PGresult *result = member_change(self, call, problem);
    PQclear(result);
    return result != NULL;
}

static bool write_refusals(db_client *self, error *problem)
{
    if (self->refused[0].count == 0)
        return true;
    sql_call call;
    member_begin_change(self, &call, "refuse_claimed");
    sql_add_arrays(&call, self->refused, COUNT_OF(self->refused));
    return change(self, &call, problem);
}

enum { NEW_IDS, NEW_JOBS, NEW_DIGESTS, NEW_CHARGES, NEW_GATEWAYS, NEW_COLUMNS };

static void add_refund(sql_array *columns, const row_update *update)
{
    sql_array_add_text(&columns[NEW_IDS], update->id);
    sql_array_add_text(&columns[NEW_JOBS], update->request);
    sql_array_add_integer(&columns[NEW_DIGESTS], (int64_t)update->digest);
    sql_array_add_text(&columns[NEW_CHARGES], update->charge);
    sql_array_add_text(&columns[NEW_GATEWAYS], update->gateway);
}

static bool insert_refunds(db_client *self, sql_array *columns, error *problem)
{
    if (columns[NEW_IDS].count == 0)
        return true;
    sql_call call;
    member_begin_change(self, &call, "add_refunds");
    member_add_clock(&call);
    sql_add_arrays(&call, columns, NEW_COLUMNS);
    return change(self, &call, problem);
}

enum { IDS, STATES, GATEWAY_IDS, CODES, ATTEMPTS, UNDONES, SINCES, DIGESTS, REFUNDS, COLUMNS };

static void add_update(db_client *self, sql_array *columns, const row_update *update)
{
    sql_array_add_text(&columns[IDS], update->id);
    sql_array_add_text(&columns[STATES], span_of(job_state_name(update->state)));
    sql_array_add_printable(&columns[GATEWAY_IDS], update->gateway_id);
    sql_array_add_printable(&columns[CODES], update->code);
    sql_array_add_integer(&columns[ATTEMPTS], update->attempt);
    sql_array_add_bool(&columns[UNDONES], update->undone);
    sql_array_add_integer(&columns[SINCES], update->known_since.unix_ms);
    sql_array_add_integer(&columns[DIGESTS], (int64_t)update->digest);
    uint32_t gateway = db_client_gateway(self, update->gateway);
    bool takes_any_batch =
        gateway < MOST_GATEWAYS && !self->config->gateways[gateway].policy.sends_batch;
    sql_array_add_text(&columns[REFUNDS], takes_any_batch ? update->request : (span){ 0 });
    if (gateway < MOST_GATEWAYS)
        self->recent_outcomes[gateway]++;
}

/* A row that is locked, or must wait, gets no receipt, and so comes up again. */
static bool write_updates(db_client *self, sql_array *columns, row_receipt *receipts,
                          uint64_t digest, error *problem)
{
    uint32_t count = columns[IDS].count;
    if (count == 0)
        return true;
    sql_call call;
    member_begin_change(self, &call, "write");
    sql_add_arrays(&call, columns, COLUMNS);
    PGresult *unwritten = member_change(self, &call, problem);
    uint32_t locked = 0;
    for (int row = 0; unwritten != NULL && row < PQntuples(unwritten); row++) {
        uint64_t index = (uint64_t)result_integer(unwritten, row, 0) - 1;
        bool is_locked = result_is_true(unwritten, row, 1);
        locked += is_locked ? 1 : 0;
        if (index < count && is_locked)
            receipts[index].job = (job_number){ 0 };
        else if (index < count)
            receipts[index].is_missing = true;
    }
    for (uint32_t i = 0; unwritten != NULL && i < count; i++)
        if (receipts[i].job.value != 0)
            record_pack(&row_receipt_schema, &receipts[i], &self->receipts);
    self->locked_out = locked == count ? digest : 0;
    PQclear(unwritten);
    return unwritten != NULL;
}

bool outcomes_write(db_client *self, error *problem)
{
    if (!write_refusals(self, problem))
        return false;
    uint64_t digest = XXH3_64bits(self->updates.bytes, self->updates.length);
    if (self->updates.length == 0 || digest == self->locked_out)
        return true;
    sql_array refunds[NEW_COLUMNS] = { 0 };
    sql_array columns[COLUMNS] = { 0 };
    row_receipt *receipts = must_have(calloc(request_count(self->updates), sizeof *receipts));
    for (row_update update; record_unpack(&row_update_schema, &self->updates, &update);) {
        /* A claim that the ledger had no room for may hold an earlier refund of the same charge. */
        if (self->may_hold_rows &&
            (update.undone || (update.request.length > 0 && job_state_is_open(update.state))))
            continue;
        if (update.request.length > 0)
            add_refund(refunds, &update);
        receipts[columns[IDS].count] = (row_receipt){ update.job, update.version, false };
        add_update(self, columns, &update);
    }
    bool written = insert_refunds(self, refunds, problem) &&
                   write_updates(self, columns, receipts, digest, problem);
    free(receipts);
    for (size_t i = 0; i < COLUMNS; i++)
        buffer_free(&columns[i].bytes);
    return written;
}
