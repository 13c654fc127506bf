/* The log of what people did, and of reloads. It is never pruned. */
#pragma once

#include "store/ledger.h"

/* Every text is printable. */
typedef struct {
    wall_time at;
    span action;  /* a word, as in "resume" */
    span subject; /* what it was done to, as in "gateway main" */
    span actor;
    span reason;
} audit_entry;

/* Its time is the transaction's. */
void audit_add(transaction *open, const audit_entry *entry);

/* Entries are numbered from 1. */
uint64_t audit_last(transaction *open);
/* False if there is none of that number, or it is damaged. */
bool audit_read(transaction *open, uint64_t number, audit_entry *found);
