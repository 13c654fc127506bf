/* The columns of a plain statement. Any other stops the file until the user maps or skips it, since
 * it may say that a row was declined, or is another account's. */
#pragma once

#include "gateway/statements/reader.h"

enum {
    TYPE,
    KEY,
    GATEWAY_ID,
    AMOUNT,
    AMOUNT_MINOR,
    CURRENCY,
    TIME,
    CHARGE,
    STATUS,
    STATE,
    DATE,
    PLAIN_COLUMNS
};

extern const sheet_names plain_column_names;

/* Refuses a header that has a column which is not accounted for, or lacks one that is needed. */
bool plain_columns_check(const table_reading *reading, const sheet_header *header, error *problem);
