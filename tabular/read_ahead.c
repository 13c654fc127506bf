#include "tabular/read_ahead.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/background.h"

enum { BATCH_BYTES = 512 * 1024 };

typedef struct {
    buffer text; /* the cells, end to end */
    ARRAY(span) cells;
    ARRAY(cell_row) rows;
    read_result after; /* READ_ONE if more rows may follow */
    uint64_t line;     /* otherwise where it ended or failed */
    error problem;
} row_batch;

struct read_ahead {
    row_batch next; /* the other thread's */
    row_reader *reader;
    line_source *source;
    char separator;
    background_work work;
    row_batch present;
    size_t taken; /* of its rows */
};

static size_t bytes_of(const row_batch *batch)
{
    return batch->text.length + batch->cells.count * sizeof(span) +
           batch->rows.count * sizeof(cell_row);
}

/* Only once the batch is whole do its arrays stay where they are. */
static void link_batch(row_batch *batch)
{
    const char *text = buffer_text(&batch->text);
    size_t cell = 0;
    for (size_t i = 0; i < batch->rows.count; i++) {
        cell_row *row = &batch->rows.items[i];
        row->cells = row->count > 0 ? &batch->cells.items[cell] : NULL;
        for (size_t end = cell + row->count; cell < end; cell++) {
            batch->cells.items[cell].bytes = text;
            text += batch->cells.items[cell].length;
        }
    }
}

static void *read_batch(void *argument)
{
    read_ahead *rows = argument;
    row_reader *reader = rows->reader;
    line_source *source = rows->source;
    char separator = rows->separator;
    row_batch *batch = &rows->next;
    buffer_cut(&batch->text, 0);
    batch->cells.count = batch->rows.count = 0;
    do {
        cell_row row;
        batch->after = rows_next(reader, source, separator, &row, &batch->problem);
        batch->line = row.line;
        if (batch->after != READ_ONE)
            break;
        for (size_t i = 0; i < row.count; i++) {
            buffer_add_span(&batch->text, row.cells[i]);
            ARRAY_ADD(&batch->cells, row.cells[i]);
        }
        ARRAY_ADD(&batch->rows, row);
    } while (bytes_of(batch) < BATCH_BYTES);
    link_batch(batch);
    return NULL;
}

read_ahead *read_ahead_new(row_reader *reader, line_source *source, char separator)
{
    read_ahead *rows = must_have(malloc(sizeof *rows));
    *rows = (read_ahead){
        .reader = reader, .source = source, .separator = separator, .present.after = READ_ONE
    };
    read_batch(rows);
    return rows;
}

static void free_batch(row_batch *batch)
{
    buffer_free(&batch->text);
    ARRAY_FREE(&batch->cells);
    ARRAY_FREE(&batch->rows);
}

void read_ahead_free(read_ahead *rows)
{
    background_wait(&rows->work);
    free_batch(&rows->present);
    free_batch(&rows->next);
    free(rows);
}

static void take_next_batch(read_ahead *rows)
{
    background_wait(&rows->work);
    row_batch spent = rows->present;
    rows->present = rows->next;
    rows->next = spent;
    rows->taken = 0;
    if (rows->present.after == READ_ONE)
        background_begin(&rows->work, read_batch, rows);
}

read_result read_ahead_next(read_ahead *rows, cell_row *row, error *problem)
{
    const row_batch *batch = &rows->present;
    if (rows->taken == batch->rows.count && batch->after == READ_ONE)
        take_next_batch(rows);
    if (rows->taken < batch->rows.count) {
        *row = batch->rows.items[rows->taken++];
        return READ_ONE;
    }
    *row = (cell_row){ .line = batch->line };
    if (batch->after == READ_FAILED)
        *problem = batch->problem;
    return batch->after;
}
