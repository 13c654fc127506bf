/* Lines as rows of cells, through libcsv in its strict mode. */
#pragma once

#include <csv.h>

#include "tabular/lines.h"

enum { ROW_MOST_CELLS = 16384 /* as many as a spreadsheet has */ };

typedef struct {
    const span *cells; /* with no white space at either end, and with LF for every line break */
    size_t count;
    uint64_t line; /* on which it begins */
    bool ended;    /* a line break follows it */
    bool closed;   /* it ends in a quotation mark, so its last cell is whole */
} cell_row;

typedef struct {
    struct csv_parser parser;
    buffer text; /* the cells, end to end */
    span cells[ROW_MOST_CELLS];
    size_t count;
    bool whole;
} row_reader;

void rows_start(row_reader *reader);
void rows_end(row_reader *reader);

/* Reads the row that begins on the next line, of at most LINE_MOST_BYTES. An empty line has no
 * cells. The cells last until the next call. On failure `row` has the line in error. */
read_result rows_next(row_reader *reader, line_source *source, char separator, cell_row *row,
                      error *problem);

/* The cell in that column; empty if the row is shorter. */
static inline span row_cell(const cell_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : (span){ 0 };
}

/* The number of cells, without the empty ones at the end. */
size_t row_filled_width(const cell_row *row);
