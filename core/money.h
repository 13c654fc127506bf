/* Amounts of money: whole minor units of an ISO 4217 currency. Nothing is ever rounded. */
#pragma once

#include "base/text.h"

/* Upper case. Empty where there is no amount. */
typedef struct {
    char code[4];
} currency;

/* 1250 "EUR" is 12.50 euros. */
typedef struct {
    int64_t minor_units;
    currency currency;
} money;

/* Fifteen digits, so that every amount is exact in any JSON reader and any spreadsheet. */
#define MONEY_MOST_MINOR_UNITS INT64_C(999999999999999)

/* A sum of amounts in one currency. It is wide enough never to overflow. */
__extension__ typedef __int128 minor_total;

/* Takes a known code in either case. */
bool currency_parse(span text, currency *unit, error *problem);
/* 2 for "EUR", 0 for "JPY", 3 for "KWD". 0 for a code that is empty or not known. */
int currency_decimals(currency unit);
bool currency_equals(currency left, currency right);

/* Reads major units: digits, then optionally a point and at most `decimals` more. With
 * `spare_zeros` any further decimals may be zeros. The result may be 0. */
bool decimal_parse(span text, int decimals, bool spare_zeros, int64_t *minor_units, error *problem);

/* Reads a positive amount in major units, such as "19.99". Zeros past the currency's decimals are
 * taken ("500.00" JPY), except where the point could be marking thousands ("1.000" EUR). */
bool money_parse(span text, currency unit, money *amount, error *problem);
/* Checks that `minor_units` is positive and within the limit. */
bool money_from_minor(int64_t minor_units, currency unit, money *amount, error *problem);
bool money_equals(money left, money right);

typedef struct {
    char text[48];
} amount_text;

/* In major units, with exactly `decimals` decimals and no grouping. */
amount_text decimal_format(minor_total minor_units, int decimals);
/* "19.99", without the currency. */
amount_text money_format(money amount);
