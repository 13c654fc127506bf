/* The web console: the files of web/, which are built into the program.
 *
 * They hold no data, so anyone may have them. The page gets all else from the API, with a token. */
#pragma once

#include "ops/ops.h"

/* GET / and GET /console/FILE. They need no ledger: op_prepare gives their replies. */
extern const operation op_console_page;
extern const operation op_console_file;

/* Names and values, in turn, of the headers that their replies must have. It ends with NULL. */
extern const char *const console_headers[];
