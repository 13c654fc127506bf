/* A statement's file, in any format, as it is or in a ZIP or gzip file.
 * docs/reference/statements.md has the rules. */
#pragma once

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
