/* Ledgers of an earlier format. One can be read as it is, and is upgraded by its first write. */
#pragma once

#include "store/db/tables.h"

static inline bool upgrade_can_read(uint32_t format)
{
    return format >= 1 && format <= LEDGER_FORMAT;
}

/* Does nothing to a ledger of the present format. */
void upgrade_format(transaction *open);
