/* The pages of a listing, printed as they come: as one table, or as JSON Lines. */
#pragma once

#include <jansson.h>

#include "tabular/text_table.h"

typedef struct {
    const char *member;   /* of a page, which holds its rows */
    const char *headings; /* as for table_add_headings */
    void (*add_row)(text_table *grid, const json_t *row);
    text_table grid;
    bool as_json;
    bool begun; /* the table has a row */
} page_printer;

/* A visitor for call_each_page. False once nothing more can be written. */
bool page_print(void *printer, const json_t *page);

/* Prints the page's `member` as CSV, after the headings unless it has `begun`, which it sets. */
bool page_print_csv(const json_t *page, const char *member, const char *const *columns,
                    bool *begun);

/* For the end of a listing that succeeded if `done`, which it returns. If a person has been shown
 * nothing, `blank` says why. */
bool pages_end(const page_printer *shown, bool done, const char *blank);
