/* A table as a spreadsheet or an export saves it: finds the separator and the header, and then
 * gives the rows. It knows nothing of what they mean. */
#pragma once

#include "tabular/csv_rows.h"

enum { SHEET_MOST_TITLE_LINES = 100, SHEET_MOST_NAMES = 32 };

/* Stands for a column that the sheet does not have. */
#define NO_COLUMN SIZE_MAX

/* The columns that the caller knows, in lower case with underscores. The header is the first row
 * that has the first of these and another; failing that, the one that has most. */
typedef struct {
    const char *of[SHEET_MOST_NAMES];
    size_t count;
} sheet_names;

/* A name that no cell has. */
#define SHEET_NO_HEADING "\n"

typedef struct {
    char separator;
    cell_row row;
    size_t column_of[SHEET_MOST_NAMES]; /* for each of the caller's names; may be NO_COLUMN */
} sheet_header;

typedef enum {
    SHEET_ROW,    /* it has a cell for every named column, and nothing under the others */
    SHEET_TITLE,  /* it stands above the header */
    SHEET_MISFIT, /* it does not fit the header, as the error says; reading can go on */
    SHEET_END,
    SHEET_FAILED,
} sheet_result;

typedef struct {
    cell_row row;
    /* It ends in empty cells that the header or the first row lacks. Exports do leave those, but so
     * does a separator inside a cell, when it pushes an empty cell off the end. */
    bool overhangs;
} sheet_row;

/* The first cell, at `from` or later, that is a heading of that name; else NO_COLUMN. */
size_t sheet_find_column(const cell_row *row, size_t from, const char *name);

typedef struct sheet sheet;

/* Borrows `source`, which must not be settled, and may read it from another thread. With
 * `takes_any_header`, where no row has any of the names the header is the widest row with no
 * number, so that the caller can say which headings the file does have. On failure `line` says
 * where, or is 0 for the whole file. No error's text names the file or its own line. */
sheet *sheet_open(line_source *source, const sheet_names *names, bool takes_any_header,
                  uint64_t *line, error *problem);
void sheet_close(sheet *grid);

const sheet_header *sheet_header_of(const sheet *grid);

/* Passes over empty rows and repeats of the header. The cells last until the next call. */
sheet_result sheet_next(sheet *grid, sheet_row *next, error *problem);
