/* Amounts as spreadsheets write them: "1,234.50", "1.234,50 €", "CHF 1'234.50". Each is read
 * exactly or refused. */
#pragma once

#include "core/money.h"

/* The character before the decimals. */
typedef enum { MARK_UNSTATED = 0, MARK_POINT = '.', MARK_COMMA = ',' } decimal_mark;

typedef struct {
    money value;
    decimal_mark shown; /* the decimal mark that its form proves, if it proves one */
    size_t decimals;    /* as written */
    /* It is like "1.250" in a currency with three decimals, and was read as having decimals. The
     * caller must make sure that a point does not mark thousands where this comes from. */
    bool assumes_point;
} written_amount;

/* Reads a positive amount, with or without a sign or code that can stand for `unit`. `stated` is
 * what --decimal says, and the error names that option where it would help. */
bool amount_read(span text, currency unit, decimal_mark stated, written_amount *amount,
                 error *problem);

/* Sets the error for a mark that could stand before decimals or between thousands. */
void amount_error_ambiguous(span text, error *problem);

/* Digits, with nothing among them but points and commas. */
bool is_bare_number(span text);

/* Like amount_read, but also takes zero, and "-5.00", "−5.00", "5.00-" or "(5.00)" as negative. */
bool signed_amount_read(span text, currency unit, decimal_mark stated, written_amount *amount,
                        error *problem);
