/* A statement's file, in any format, as it is or in a ZIP or gzip file.
 * docs/reference/statements.md has the rules. */
#pragma once

#include "conf/settings.h"
#include "gateway/statements/contents.h"
#include "gateway/statements/format.h"

enum { STATEMENT_MOST_ENTRIES = 100 /* in a ZIP file */ };
#define STATEMENT_MOST_UNPACKED_BYTES (INT64_C(8) << 30)

/* For telling where its days begin: with UTC if no zone is known. */
time_style statement_days(const statement_options *options);

/* Reads all of it from an open descriptor, and stops at the first error, whose text gives `name`
 * and the line. Free `contents` even then. */
bool statement_read(int file, const char *name, const statement_options *options,
                    statement *contents, error *problem);

#define STATEMENT_MOST_DOWNLOAD_BYTES (INT64_C(8) << 30)
#define STATEMENT_MOST_FETCH_TIME MINUTES(30)

/* The same for a day's statement, which it downloads. Adds a name for it to `source`. */
bool statement_fetch(const gateway_settings *gateway, const char *date,
                     const statement_options *options, statement *contents, buffer *source,
                     error *problem);
