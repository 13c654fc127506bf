/* Rows whose text holds commas that nothing quotes, as Alipay writes them. */
#pragma once

#include "gateway/wallet/bill.h"

/* Only text can hold a comma. */
typedef enum { SHAPE_TEXT, SHAPE_WORD, SHAPE_AMOUNT, SHAPE_TIME } cell_shape;

/* If the row has more cells than the header, finds the text columns that the commas are in, from
 * where the amounts and times then fall, and leaves one cell for each column. Refuses the row if
 * there is no such way, or if two differ in a column of `names`. `shapes` has one for each column.
 */
bool commas_rejoin(bill_table *grid, const cell_shape *shapes, const sheet_names *names,
                   error *problem);
