/* The columns of a sheet of jobs: which hold a job's fields, and how the others become its data. */
#pragma once

#include "intake/job_file.h"
#include "tabular/mangled.h"
#include "tabular/sheet.h"

typedef struct {
    size_t column;
    buffer name;    /* in the data */
    buffer member;  /* the name as JSON, and a colon */
    bool picks_way; /* at some gateway, a charge without it is made in another way */
    bool (*check)(span cell, error *problem); /* that a spreadsheet has not changed it */
    long_ids ids;                             /* if it holds ids */
} data_column;

typedef struct {
    const sheet_header *header; /* its `column_of` goes by request_field */
    data_column *data;          /* sorted by name */
    size_t data_count;
    size_t difference; /* of a reconciliation's report that is adopted; else NO_COLUMN */
} job_columns;

sheet_names job_column_names(const file_layout *layout);

/* Refuses a header without an id or an amount, with two columns of one name, or with a column that
 * is not accounted for. Free `columns` even then. */
bool columns_plan(const file_reading *reading, const sheet_header *header, job_columns *columns,
                  error *problem);
void columns_free(job_columns *columns);

/* Replaces `out` with the row's data as request_write_data writes it, less the empty cells. */
bool columns_write_data(const job_columns *columns, const cell_row *row, buffer *out,
                        error *problem);

/* Notes the ids in a job's data, for what only their whole column can show. */
void columns_note_ids(job_columns *columns, const cell_row *row);

/* The column that is that member of the data; NO_COLUMN if there is none. */
size_t columns_find_data(const job_columns *columns, const char *name);

/* Refuses a charge that, for a blank cell, would be made in another way than its file intends. */
bool columns_check_blanks(const job_columns *columns, const cell_row *row, const settings *config,
                          const job_request *request, error *problem);

/* Puts the column's number and heading before the error's text. Returns false. */
bool columns_fail_at(const job_columns *columns, size_t column, error *problem);
