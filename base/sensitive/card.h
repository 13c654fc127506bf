/* The shape of a payment card's number. Each function takes digits alone. */
#pragma once

#include "base/text.h"

enum { CARD_LEAST_DIGITS = 12, CARD_MOST_DIGITS = 19 };

bool card_passes_luhn(span digits);
/* Whether one of the large networks commonly issues numbers of that beginning and length. */
bool card_has_issuer(span digits);
