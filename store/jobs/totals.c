#include "store/jobs/totals.h"

#include "store/db/blocks.h"

typedef struct {
    minor_total minor_units;
    int64_t count;
} total_block;

static void count_under(transaction *open, const char *batch, const job_request *request,
                        job_state state, int sign)
{
    table_key key = key_named(TAG_TOTAL, batch);
    key_add_byte(&key, state);
    key_add_byte(&key, request->kind);
    key_add_text(&key, request->amount.currency.code);
    key_add_text(&key, request->gateway.text);
    total_block *total = block_change(open, &key);
    total->count += sign;
    total->minor_units += (minor_total)sign * request->amount.minor_units;
}

void totals_move(transaction *open, const job_request *request, job_state state, int sign)
{
    count_under(open, "", request, state, sign);
    if (request->batch.text[0] != '\0')
        count_under(open, request->batch.text, request, state, sign);
}

static bool read_total_key(span rest, job_total *total)
{
    if (rest.length < 4 || rest.bytes[rest.length - 1] != '\0' ||
        (uint8_t)rest.bytes[0] >= JOB_STATES || (uint8_t)rest.bytes[1] >= JOB_KINDS)
        return false;
    total->state = (uint8_t)rest.bytes[0];
    total->kind = (uint8_t)rest.bytes[1];
    span code = span_of(rest.bytes + 2);
    return code.length + 3 < rest.length && TEXT_COPY(total->currency.code, code) &&
           TEXT_COPY(total->gateway.text, span_of(code.bytes + code.length + 1));
}

void totals_visit(transaction *open, const label *batch,
                  void (*visit)(void *visitor, const job_total *total), void *visitor)
{
    table_key key = key_named(TAG_TOTAL, batch != NULL ? batch->text : "");
    for (size_t prefix = key.length; blocks_seek(open, &key, prefix); key_add_byte(&key, 0)) {
        const total_block *block = block_read(open, &key);
        job_total total = { .count = block->count, .minor_units = block->minor_units };
        if (read_total_key((span){ key.bytes + prefix, key.length - prefix }, &total))
            visit(visitor, &total);
    }
}

void totals_add_counter(void *sums, const job_total *total)
{
    total_group group = { .state = total->state, .kind = total->kind, .currency = total->currency };
    if (total->count != 0)
        totals_add(sums, group, total->count, total->minor_units);
}

total_list totals_of_ledger(transaction *open, const label *batch)
{
    total_list sums = { 0 };
    totals_visit(open, batch, totals_add_counter, &sums);
    return sums;
}
