/* The words with which a sheet marks a row as a total, in many languages. */
#pragma once

#include "core/money.h"

typedef enum {
    WORDING_NONE,
    WORDING_JOINED, /* "total-17" */
    WORDING_PHRASE, /* "Total for March", "Total Gym 17" */
    WORDING_LABEL,  /* "Grand total (3 rows):" */
} total_wording;

/* How plainly the text speaks of a total. It may also name the currency `unit`. */
total_wording total_wording_of(span text, currency unit);

/* Whether the text is no more than a word for a total, as in "Grand total:" or "Summe (EUR)". */
bool is_total_label(span text, currency unit);
