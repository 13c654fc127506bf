/* What the ledger remembers of statements' rows, and of other books, for the rest of the ledger. */
#pragma once

#include "core/input.h"
#include "core/statement.h"
#include "store/db/tables.h"

/* The first row under a key that no paid job accounted for; or the reversal of one. */
typedef struct {
    gateway_id id;
    bool is_provisional;
} sighting;

extern const record_schema sighting_schema;
extern const record_schema set_words_schema; /* a cell of the jobs that statements have shown */

/* Rows are told apart by their kind and their key, or their id if they have no key. */
bool sightings_read(transaction *open, const party_name *gateway, const statement_row *row,
                    bool reversal, sighting *found);
void sightings_write(transaction *open, const party_name *gateway, const statement_row *row,
                     bool reversal);

/* Rows of STANDING_OTHER are remembered apart, by each of their names and whatever their kind.
 * `name` is a key or a gateway id. */
void sightings_write_other(transaction *open, const party_name *gateway, const statement_row *row);
bool sightings_have_other(transaction *open, const party_name *gateway, const char *name);

/* The job of that kind that has, had or would come to have the key. A refund may be a void.
 * FAULT_NOT_FOUND has no text. */
bool sightings_find_by_key(transaction *open, const party_name *gateway, job_kind kind,
                           const idempotency_key *key, job *found, uint32_t *attempt,
                           fault *problem);

/* The same for the one that has this gateway id. */
bool sightings_find_by_id(transaction *open, const party_name *gateway, job_kind kind,
                          const gateway_id *id, job *found, fault *problem);

/* Whether the job's history has a fact of this kind whose note begins with `account`. */
bool sightings_were_told(transaction *open, const job *subject, fact_kind kind, span account);
