/* One reconciliation from end to end: a statement is read, compared with the ledger, and the result
 * is kept. */
#pragma once

#include <jansson.h>

#include "reconcile/comparison.h"
#include "reconcile/statement_file.h"

typedef struct {
    /* In. */
    client *ledger;
    const gateway_settings *gateway;
    statement_options reading;
    const char *path;       /* of the statement; NULL if it is to be downloaded */
    const char *fetch_date; /* as for statement_fetch */
    period asked;           /* an end that was not asked for is 0 */
    duration lag;
    bool lag_is_stated; /* by the user, and not just the format's default */
    bool apply;
    span reason;
    /* Given each difference as it is found, in the form of report_difference. May be NULL. */
    void (*on_difference)(void *listener, const json_t *found);
    void *listener;

    /* Out. */
    statement contents;
    comparison compared;
    json_t *summary;     /* as the ledger has kept it */
    json_t *differences; /* the first of them, as many as are kept */
    bool is_new;         /* no earlier reconciliation had the same result */

    buffer source;     /* the statement's name */
    wall_time written; /* it was made no later than this */
    size_t difference_bytes;
} reconciliation_run;

/* The two steps, in order. Each releases the ledger before it returns, and writes any advice on the
 * statement to standard error. */
bool reconciliation_read(reconciliation_run *run, error *problem);
bool reconciliation_compare(reconciliation_run *run, error *problem);

/* Why forgotten jobs are still in doubt after it, as a clause. */
const char *reconciliation_doubt_cause(const reconciliation_run *run);

/* Also frees the layout in `reading`. */
void reconciliation_free(reconciliation_run *run);
