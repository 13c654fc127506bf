#include "store/report/proceeds.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "store/db/blocks.h"
#include "store/jobs/indexes.h"
#include "store/jobs/jobs.h"
#include "store/report/counters.h"

typedef struct {
    bool has_fee;
    bool is_duplicate; /* and counted as one */
} counted_row;

static const record_field counted_row_fields[] = {
    RECORD_FIELD(counted_row, has_fee, "has_fee"),
    RECORD_FIELD(counted_row, is_duplicate, "is_duplicate"),
};
const record_schema counted_row_schema = RECORD_SCHEMA(counted_row_fields);

row_owner row_owner_of(const job *subject)
{
    if (subject == NULL)
        return (row_owner){ .number = { 0 } };
    return (row_owner){ subject->number, job_paid_at(subject),
                        job_kinds[subject->request.kind].pays_payee, subject->request.batch };
}

static wall_time time_of(const statement_step *step, const statement_row *row, wall_time paid_at)
{
    if (row->at.unix_ms != 0)
        return statement_row_time(row);
    if (row->status != ROW_OTHER && paid_at.unix_ms != 0)
        return paid_at;
    return step->covered.to.unix_ms < step->began.unix_ms
               ? (wall_time){ step->covered.to.unix_ms - 1 }
               : step->began;
}

/* A row of another type does not say whose it is, and a payout comes back to us. */
static int64_t net_minor_of(const statement_row *row, const row_owner *owner)
{
    bool is_payout_return = owner->pays_payee && row->status == ROW_OTHER &&
                            (row->effect == EFFECT_REVERSAL || row->effect == EFFECT_BANK_RETURN);
    return is_payout_return ? llabs(row->net.minor_units + row->fee_minor) - row->fee_minor
                            : row->net.minor_units;
}

/* One that is not new has been counted from a statement that did not give its fee. */
static void count(transaction *open, const statement_step *step, const statement_row *row,
                  const row_owner *owner, bool is_new)
{
    const label *batch = &owner->batch;
    wall_time at = time_of(step, row, owner->paid_at);
    money net = { is_new ? net_minor_of(row, owner) : -row->fee_minor, row->net.currency };
    money fee = { row->fee_minor, row->net.currency };
    counters_add(open, &step->gateway, batch, &(movement){ FIGURE_NET, at, net, is_new });
    if (row->fee_minor != 0)
        counters_add(open, &step->gateway, batch, &(movement){ FIGURE_FEES, at, fee, 1 });
}

/* Two reports may date a row differently, so its time counts only where it has no id of its own. */
static table_key key_of_row(const statement_step *step, const statement_row *row, figure counted)
{
    buffer text = { 0 };
    bool is_other = row->status == ROW_OTHER;
    buffer_printf(&text, "%s\n%d %d %d\n%s\n%s\n%s\n%" PRId64 " %s %" PRIu32, step->gateway.text,
                  (int)row->kind, is_other ? (int)row->effect : -1, row->status == ROW_REVERSAL,
                  row->id.text[0] != '\0' ? "" : row->key.text, row->id.text, row->return_id.text,
                  row->amount.minor_units, row->amount.currency.code, row->likes_before);
    buffer_printf(&text, " %d", (int)counted);
    if (is_other && row->return_id.text[0] == '\0')
        buffer_printf(&text, " %" PRId64,
                      (row->at.unix_ms != 0 ? row->at : step->covered.from).unix_ms / 1000);
    XXH128_hash_t digest = XXH3_128bits(text.bytes, text.length);
    buffer_free(&text);
    table_key key = key_numbered(TAG_COUNTED_ROW, digest.high64 >> 1);
    key_add_number(&key, digest.low64 >> 1);
    return key;
}

void proceeds_note_other(transaction *open, const statement_step *step, const statement_row *row,
                         const job *subject)
{
    table_key key = key_of_row(step, row, FIGURE_NET);
    counted_row earlier = { .has_fee = false };
    counted_row present = { .has_fee = row->fee_minor != 0 };
    error_kind found = table_read(open, TABLE_META, &key, &counted_row_schema, &earlier);
    if (found == ERROR_DAMAGED || (found == ERROR_NONE && (earlier.has_fee || !present.has_fee)))
        return;
    table_write(open, TABLE_META, &key, &counted_row_schema, &present);
    open->head.counted_rows += found != ERROR_NONE;
    row_owner owner = row_owner_of(subject);
    count(open, step, row, &owner, found != ERROR_NONE);
}

void proceeds_note_duplicate(transaction *open, const statement_step *step,
                             const statement_row *row, const job *subject)
{
    bool is_in = job_kinds[subject->request.kind].sign > 0;
    figure which = is_in ? FIGURE_DUPLICATES_IN : FIGURE_DUPLICATES_OUT;
    table_key key = key_of_row(step, row, which);
    counted_row earlier = { .is_duplicate = false };
    /* One that has been adopted since counts as that job. */
    counted_row present = { .is_duplicate =
                                row->id.text[0] == '\0' ||
                                !indexes_gateway_id_elsewhere(open, subject, &row->id) };
    error_kind found = table_read(open, TABLE_META, &key, &counted_row_schema, &earlier);
    if (found == ERROR_DAMAGED || present.is_duplicate == earlier.is_duplicate)
        return;
    table_write(open, TABLE_META, &key, &counted_row_schema, &present);
    open->head.counted_rows += found != ERROR_NONE;
    int change = present.is_duplicate ? 1 : -1;
    money amount = { row->amount.minor_units * change, row->amount.currency };
    counters_add(open, &step->gateway, &subject->request.batch,
                 &(movement){ which, time_of(step, row, job_paid_at(subject)), amount, change });
}

void proceeds_note_charge(transaction *open, const statement_step *step, const statement_row *row,
                          const row_owner *owner)
{
    uint64_t number = owner->number.value;
    bool is_new = set_mark(open, (set_name){ SET_PROCEEDS, "" }, number, true);
    bool has_new_fee =
        row->fee_minor != 0 && set_mark(open, (set_name){ SET_FEE, "" }, number, true);
    if (is_new || has_new_fee)
        count(open, step, row, owner, is_new);
}
