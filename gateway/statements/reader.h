/* What the readers of the formats share. */
#pragma once

#include "gateway/statements/contents.h"
#include "gateway/statements/days.h"
#include "gateway/statements/format.h"
#include "tabular/sheet.h"

struct table_reading {
    const statement_options *options;
    time_style times;
    line_source *source;
    statement *into;

    /* Set by the reader. */
    bool is_summary; /* and so was refused: it only adds up the table that it comes with */
    uint64_t line;   /* that is being read; 0 for the table as a whole */
    char separator;  /* of a table that is CSV; otherwise 0 */
    const cell_row *row;
    const size_t *column_of;
    const char *const *names; /* of the columns, which the functions below take by their index */
};

typedef struct {
    sheet_names names;
    /* How many of the first of them every file has. If none, the header may have any headings. */
    size_t needed;
    size_t state_bytes; /* the state is a value, of which take_row may be given a copy */
    /* Optional: may refuse the header. */
    bool (*check_header)(const table_reading *reading, const sheet_header *header, void *state,
                         error *problem);
    bool (*take_row)(table_reading *reading, void *state, error *problem);
    /* Optional: may take a row that does not fit the header. `problem` comes with the reason. */
    bool (*take_misfit)(table_reading *reading, void *state, error *problem);
} sheet_layout;

/* For the formats that are CSV. */
bool table_read_sheet(table_reading *reading, const sheet_layout *layout, void *state,
                      error *problem);

/* Refuses a header that lacks one of the first `needed` columns. */
bool table_has_columns(const table_reading *reading, size_t needed, error *problem);

static inline bool table_has(const table_reading *reading, size_t column)
{
    return reading->column_of[column] != NO_COLUMN;
}

static inline span table_cell(const table_reading *reading, size_t column)
{
    return row_cell(reading->row, reading->column_of[column]);
}

/* Returns `good`. If it is false, first puts the column's name before the error's text. */
bool table_blame(bool good, const table_reading *reading, size_t column, error *problem);

/* A key or an id. An empty cell gives the empty text. */
bool table_text(const table_reading *reading, size_t column, char *name, size_t size,
                error *problem);
#define TABLE_TEXT(reading, column, array, problem) \
    table_text((reading), (column), (array), sizeof(array), (problem))

/* Gives the row its time. An empty cell gives none. */
bool table_time(const table_reading *reading, size_t column, const time_style *style,
                statement_row *row, error *problem);
bool row_read_time(span text, const time_style *style, statement_row *row, error *problem);

/* Makes it a row of ROW_OTHER, whose type is the word in that column. */
bool table_other_type(const table_reading *reading, size_t column, statement_row *row,
                      error *problem);
bool row_take_other_type(span type, statement_row *row, error *problem);

/* Whether the cell names a merchant account, and not ours. */
bool table_is_of_another_account(const table_reading *reading, size_t column);

/* Major units as a program writes them, with a minus sign or without. An empty cell gives 0. */
bool table_amount(const table_reading *reading, size_t column, currency unit, money *amount,
                  error *problem);
/* Refuses an empty cell. */
bool table_check_filled(const table_reading *reading, size_t column, error *problem);
bool signed_decimal_parse(span text, int decimals, int64_t *minor_units, error *problem);

/* Adds the row, with its line. Its amount may have either sign. */
bool table_add_row(const table_reading *reading, statement_row *row, error *problem);
