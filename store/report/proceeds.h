/* The fees and net amounts of statements' rows. A row counts once, in however many statements it
 * comes, so that those may overlap and be reconciled again. */
#pragma once

#include "store/db/record.h"
#include "store/reconcile/statements.h"

/* What counting a row needs of its job, so that the job need not be read again. { 0 } is none. */
typedef struct {
    job_number number;
    wall_time paid_at;
    bool pays_payee;
    label batch;
} row_owner;

/* `subject` may be NULL. */
row_owner row_owner_of(const job *subject);

/* For the row that is the payment of this charge's first attempt. */
void proceeds_note_charge(transaction *open, const statement_step *step, const statement_row *row,
                          const row_owner *owner);
/* For any other row that is about this job, and for a fee that is about none (NULL). */
void proceeds_note_other(transaction *open, const statement_step *step, const statement_row *row,
                         const job *subject);
/* Besides those, for a row that is a second payment for that job. */
void proceeds_note_duplicate(transaction *open, const statement_step *step,
                             const statement_row *row, const job *subject);

extern const record_schema counted_row_schema;
