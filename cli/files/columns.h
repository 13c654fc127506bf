/* The columns of a sheet of jobs: which hold a job's fields, and how the others become its data. */
#pragma once

#include "cli/files/sheet.h"
#include "core/request.h"

typedef struct {
    size_t column;
    buffer name;   /* in the data */
    buffer member; /* the name as JSON, and a colon */
} data_column;

typedef struct {
    const sheet_header *header; /* its `column_of` goes by request_field */
    data_column *data;          /* sorted by name */
    size_t data_count;
} job_columns;

sheet_names job_column_names(void);

/* Refuses a header without an id or an amount, with two columns of one name, or with a column that
 * seems meant for a field that it lacks, such as "curency". Free `columns` even then. */
bool columns_plan(const sheet_header *header, job_columns *columns, fault *problem);
void columns_free(job_columns *columns);

/* Replaces `out` with the row's data, in the bytes of request_write_data. Empty cells are left out.
 */
bool columns_write_data(const job_columns *columns, const cell_row *row, buffer *out,
                        fault *problem);

/* Puts the column's number and heading before the fault's text. Returns false. */
bool columns_blame(const job_columns *columns, size_t column, fault *problem);
