/* A day's statement, downloaded from its gateway. */
#pragma once

#include "conf/settings.h"
#include "reconcile/statement_file.h"

#define STATEMENT_MOST_DOWNLOAD_BYTES (INT64_C(8) << 30)
#define STATEMENT_MOST_FETCH_TIME MINUTES(30)

/* Downloads and reads it, and adds a name for it to `source`. Free `contents` even on failure. */
bool statement_fetch(const gateway_settings *gateway, const char *date,
                     const statement_options *options, statement *contents, buffer *source,
                     error *problem);
