#include "ops/tally.h"
#include "store/jobs/totals.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"

static int compare_rows(const void *first, const void *second)
{
    const job_total *left = first;
    const job_total *right = second;
    if (left->state != right->state)
        return (int)left->state - (int)right->state;
    if (left->kind != right->kind)
        return (int)left->kind - (int)right->kind;
    return strcmp(left->currency.code, right->currency.code);
}

void tally_add_total(tally *sums, const job_total *total)
{
    if (total->count == 0)
        return;
    sums->by_state[total->state] += total->count;
    job_total *rows = (job_total *)sums->rows.bytes;
    for (size_t i = 0; i < sums->rows.length / sizeof *rows; i++) {
        if (compare_rows(&rows[i], total) == 0) {
            rows[i].count += total->count;
            rows[i].minor_units += total->minor_units;
            return;
        }
    }
    buffer_add(&sums->rows, total, sizeof *total);
}

void tally_add_job(tally *sums, const job *subject)
{
    job_total one = {
        .state = subject->status.state,
        .kind = subject->request.kind,
        .currency = subject->request.amount.currency,
        .count = 1,
        .minor_units = subject->request.amount.minor_units,
    };
    tally_add_total(sums, &one);
}

static void add_total(void *sums, const job_total *total)
{
    tally_add_total(sums, total);
}

void tally_add_ledger(tally *sums, transaction *open, const label *batch)
{
    totals_visit(open, batch, add_total, sums);
}

static void put_row(buffer *out, const job_total *row)
{
    amount_text amount = decimal_format(row->minor_units, currency_decimals(row->currency));
    json_open(out, NULL, '{');
    json_put_word(out, "state", job_state_name(row->state));
    json_put_word(out, "kind", job_kind_name(row->kind));
    json_put_word(out, "currency", row->currency.code);
    json_put_integer(out, "count", row->count);
    json_put_word(out, "amount", row->kind != KIND_CALL ? amount.text : "");
    json_close(out, '}');
}

void tally_put(buffer *out, tally *sums)
{
    job_total *rows = (job_total *)sums->rows.bytes;
    size_t count = sums->rows.length / sizeof *rows;
    if (count > 0)
        qsort(rows, count, sizeof *rows, compare_rows);
    json_open(out, "totals", '[');
    for (size_t i = 0; i < count; i++)
        put_row(out, &rows[i]);
    json_close(out, ']');
}

void tally_free(tally *sums)
{
    buffer_free(&sums->rows);
}
