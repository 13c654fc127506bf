/* Whether the ledger has rehearsed or paid for real, and whose account an outcome came from. */
#pragma once

#include "core/job.h"
#include "core/rehearsal.h"
#include "store/ledger.h"

ledger_use rehearsal_read(const transaction *open);
/* Whether it has made calls, and none has shown its use. */
bool rehearsal_is_unknown(const transaction *open);
/* Adds to it. */
void rehearsal_note(transaction *open, ledger_use seen);

/* Whether the job was decided in another account than its gateway has now. */
bool outcome_is_of_another_account(transaction *open, const job *subject);
