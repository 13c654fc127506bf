#pragma once

#include "store/backup/damage.h"
#include "store/ledger.h"

/* Checks every index and counter against the records, which must be sound. */
void verify_indexes(transaction *open, damage_list *found);
