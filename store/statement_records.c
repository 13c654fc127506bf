/* What a command and the ledger's owner pass each other while they reconcile. It is never stored.
 */
#include "store/record.h"
#include "store/statements.h"

#define ROW_FIELDS(owner, prefix)                                             \
    RECORD_FIELD(RECORD_UNSIGNED, owner, prefix line, 0),                     \
        RECORD_FIELD(RECORD_TEXT, owner, prefix key.text, 0),                 \
        RECORD_FIELD(RECORD_TEXT, owner, prefix id.text, 0),                  \
        RECORD_FIELD(RECORD_SIGNED, owner, prefix amount.minor_units, 0),     \
        RECORD_FIELD(RECORD_TEXT, owner, prefix amount.currency.code, 0),     \
        RECORD_FIELD(RECORD_SIGNED, owner, prefix at.unix_ms, 0),             \
        RECORD_FIELD(RECORD_UNSIGNED, owner, prefix kind, KIND_REFUND + 1),   \
        RECORD_FIELD(RECORD_UNSIGNED, owner, prefix standing, ROW_STANDINGS), \
        RECORD_FIELD(RECORD_TEXT, owner, prefix charge_key.text, 0),          \
        RECORD_FIELD(RECORD_TEXT, owner, prefix charge_id.text, 0),           \
        RECORD_FIELD(RECORD_SIGNED, owner, prefix time_doubt.ms, 0),          \
        RECORD_FIELD(RECORD_TEXT, owner, prefix type.text, 0),                \
        RECORD_FIELD(RECORD_UNSIGNED, owner, prefix effect, ROW_EFFECTS)

static const record_field row_fields[] = { ROW_FIELDS(statement_row, ) };
static const record_schema row_schema = RECORD_SCHEMA(row_fields);

static const record_field difference_fields[] = {
    ROW_FIELDS(difference, row.),
    RECORD_FIELD(RECORD_UNSIGNED, difference, kind, DIFFERENCE_KINDS),
    RECORD_FIELD(RECORD_TEXT, difference, id.text, 0),
    RECORD_FIELD(RECORD_TEXT, difference, charge.text, 0),
    RECORD_FIELD(RECORD_BOOL, difference, has_job, 0),
    RECORD_FIELD(RECORD_UNSIGNED, difference, state, JOB_STATES),
    RECORD_FIELD(RECORD_SIGNED, difference, amount.minor_units, 0),
    RECORD_FIELD(RECORD_TEXT, difference, amount.currency.code, 0),
    RECORD_FIELD(RECORD_TEXT, difference, other_id.text, 0),
    RECORD_FIELD(RECORD_BOOL, difference, applied, 0),
    RECORD_FIELD(RECORD_UNSIGNED, difference, state_after, JOB_STATES),
};
static const record_schema difference_schema = RECORD_SCHEMA(difference_fields);

static const record_field step_fields[] = {
    RECORD_FIELD(RECORD_TEXT, statement_step, gateway.text, 0),
    RECORD_FIELD(RECORD_SIGNED, statement_step, covered.from.unix_ms, 0),
    RECORD_FIELD(RECORD_SIGNED, statement_step, covered.to.unix_ms, 0),
    RECORD_FIELD(RECORD_BOOL, statement_step, covered.inferred, 0),
    RECORD_FIELD(RECORD_SIGNED, statement_step, lag.ms, 0),
    RECORD_FIELD(RECORD_SIGNED, statement_step, began.unix_ms, 0),
    RECORD_FIELD(RECORD_BOOL, statement_step, apply, 0),
    RECORD_FIELD(RECORD_SPAN, statement_step, reason, 0),
    RECORD_FIELD(RECORD_UNSIGNED, statement_step, from.value, 0),
};
static const record_schema step_schema = RECORD_SCHEMA_WITH_SPANS(step_fields);

static const record_field result_fields[] = {
    RECORD_FIELD(RECORD_SPAN, statement_result, jobs, 0),
    RECORD_FIELD(RECORD_UNSIGNED, statement_result, next.value, 0),
    RECORD_FIELD(RECORD_UNSIGNED, statement_result, waiting, 0),
    RECORD_FIELD(RECORD_UNSIGNED, statement_result, cleared, 0),
    RECORD_FIELD(RECORD_UNSIGNED, statement_result, still_forgotten, 0),
};
static const record_schema result_schema = RECORD_SCHEMA_WITH_SPANS(result_fields);

/* The items and the differences follow their record, since they can be longer than any. */
void statement_step_encode(const statement_step *step, buffer *out)
{
    record_pack(&step_schema, step, out);
    buffer_add_span(out, step->items);
}

bool statement_step_decode(span bytes, statement_step *step)
{
    step->items = bytes;
    return record_unpack(&step_schema, &step->items, step);
}

void statement_result_encode(const statement_result *result, buffer *out)
{
    record_pack(&result_schema, result, out);
    buffer_add_span(out, result->differences);
}

bool statement_result_decode(span bytes, statement_result *result)
{
    result->differences = bytes;
    return record_unpack(&result_schema, &result->differences, result);
}

void statement_row_pack(const statement_row *row, buffer *out)
{
    record_pack(&row_schema, row, out);
}

bool statement_row_unpack(span *rest, statement_row *row)
{
    return record_unpack(&row_schema, rest, row);
}

void difference_pack(const difference *found, buffer *out)
{
    record_pack(&difference_schema, found, out);
}

bool difference_unpack(span *rest, difference *found)
{
    return record_unpack(&difference_schema, rest, found);
}
