/* What the ledger remembers of statements' rows, for the rest of the ledger. */
#pragma once

#include "core/statement.h"
#include "store/db/tables.h"

/* The first row under a key that no paid job accounted for; or the reversal of one. */
typedef struct {
    gateway_id id;
    bool is_provisional;
} seen_row;

extern const record_schema seen_row_schema;
extern const record_schema set_words_schema; /* a block of the jobs that statements have shown */

/* Rows are told apart by their kind and their key, or their id if they have no key. */
bool seen_rows_read(transaction *open, const endpoint_name *gateway, const statement_row *row,
                    bool reversal, seen_row *found);
void seen_rows_write(transaction *open, const endpoint_name *gateway, const statement_row *row,
                     bool reversal);

/* Rows of ROW_OTHER are remembered apart, by each of their names and whatever their kind.
 * `name` is a key or a gateway id. */
void seen_rows_write_other(transaction *open, const endpoint_name *gateway,
                           const statement_row *row);
bool seen_rows_have_other(transaction *open, const endpoint_name *gateway, const char *name);

/* The job of that kind that has, had or would come to have the key. A refund may be a void.
 * ERROR_NOT_FOUND has no text. */
bool seen_rows_find_by_key(transaction *open, const endpoint_name *gateway, job_kind kind,
                           const idempotency_key *key, job *found, uint32_t *attempt,
                           error *problem);

/* The same for the one that has this gateway id. */
bool seen_rows_find_by_id(transaction *open, const endpoint_name *gateway, job_kind kind,
                          const gateway_id *id, job *found, error *problem);
