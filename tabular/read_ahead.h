/* The rest of a file's rows. Another thread decodes and parses the next few thousand while the
 * caller takes the present ones. A short file needs no thread. */
#pragma once

#include "tabular/csv_rows.h"

typedef struct read_ahead read_ahead;

/* The reader and the source, with whatever supplies its bytes, belong to the other thread until
 * read_ahead_free. */
read_ahead *read_ahead_new(row_reader *reader, line_source *source, char separator);
/* Waits for the rows that are being read. */
void read_ahead_free(read_ahead *rows);

/* As rows_next. The end or a failure comes in its turn, after every row before it, and is final. */
read_result read_ahead_next(read_ahead *rows, cell_row *row, error *problem);
