/* Telling what verifying a ledger or a copy has found. */
#pragma once

#include "cli/command.h"
#include "store/backup/verify.h"

#define ACCEPT_DAMAGE_OPTION(help)  \
    {                               \
        "accept-damage", NULL, help \
    }

/* As in "12 jobs, 30 history entries and 12 events". */
void verification_add_counts(buffer *out, const verification *found);
/* A line for each piece of damage, and each job that is set aside. */
void verification_add_lines(buffer *out, const verification *found);
/* The same on standard error. */
void verification_note(const verification *found);

/* Adds all of it as members of an object that the caller has opened. */
void verification_put(buffer *out, const verification *found);
