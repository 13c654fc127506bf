/* A statement's file, in any format, as it is or in a ZIP or gzip file.
 * docs/reference/statements.md has the rules. */
#pragma once

#include "base/calendar.h"
#include "conf/settings.h"
#include "gateway/statements/contents.h"
#include "tabular/cell_amounts.h"

enum { STATEMENT_MOST_ENTRIES = 100 /* in a ZIP file */ };
#define STATEMENT_MOST_UNPACKED_BYTES (INT64_C(8) << 30)

/* A format goes by the type of gateway whose own it is: the plain one is that of GATEWAY_HTTP. */
const char *statement_format_name(gateway_type format);
bool statement_format_parse(span text, gateway_type *format, error *problem);

typedef struct {
    gateway_type format;
    const char *encoding; /* NULL for the format's own */
    time_style times;     /* with no zone, the format's own is taken */
    const char *account; /* ours, where rows name their merchant account; NULL if it is not known */
    decimal_mark decimal; /* these three are for the plain format */
    currency currency;
    file_layout layout; /* for its columns, words and rows; the rest of it is in the fields above */
    int64_t most_unpacked_bytes; /* 0 for STATEMENT_MOST_UNPACKED_BYTES */
} statement_options;

/* For telling where its days begin: with UTC if no zone is known. */
time_style statement_days(const statement_options *options);

/* Reads all of it from an open descriptor, and stops at the first error, whose text gives `name`
 * and the line. Free `contents` even then. */
bool statement_read(int file, const char *name, const statement_options *options,
                    statement *contents, error *problem);
