/* What spreadsheets and exports do to identifiers. A changed id is another job, so a file that
 * was paid once would be paid again. */
#pragma once

#include "base/text.h"

/* Refuses text that has plainly been destroyed: "1.23457E+17", "#REF!". For any cell. */
bool cell_check_intact(span text, error *problem);

/* For a cell that names a payer. Also refuses the marks of a number or date format: "1001.0",
 * "1,001", "1-Feb". */
bool cell_check_unformatted(span text, error *problem);

/* For a cell that names a payment. Also refuses the marks of a formula and of a missing value:
 * "'007", "NULL". */
bool cell_check_id(span text, error *problem);

/* A spreadsheet keeps 15 digits of a number, and writes zeros for the rest. One id cannot show
 * that, but a column of them can. Starts as { 0 }. */
typedef struct {
    uint64_t zeros;      /* past the 15th digit of the ids seen */
    uint64_t first_line; /* with such an id */
    bool cleared;        /* an id has kept a later digit */
} long_ids;

void long_ids_note(long_ids *seen, span id, uint64_t line);
/* Once the column has been read. */
bool long_ids_check(const long_ids *seen, error *problem);
