/* A statement's file, in any format, as it is or in a ZIP or gzip file. docs/reconciliation.md has
 * the rules. */
#pragma once

#include "cli/files/amounts.h"
#include "cli/statements/contents.h"
#include "conf/settings.h"

enum { STATEMENT_MOST_ENTRIES = 100 /* in a ZIP file */ };
#define STATEMENT_MOST_UNPACKED_BYTES (INT64_C(8) << 30)

/* A format goes by the type of gateway whose own it is: the plain one is that of GATEWAY_HTTP. */
const char *statement_format_name(gateway_type format);
bool statement_format_parse(span text, gateway_type *format, fault *problem);

typedef struct {
    gateway_type format;
    const char *encoding; /* NULL for the format's own */
    const char *zone;     /* of times that give none: "Z" or "+08:00"; NULL for the format's own */
    decimal_mark decimal; /* these two are for the plain format */
    currency currency;
    int64_t most_unpacked_bytes; /* 0 for STATEMENT_MOST_UNPACKED_BYTES */
} statement_options;

/* Where the format's days begin: "Z" or "+08:00". */
const char *statement_zone(const statement_options *options);

/* Reads all of it from an open descriptor, and stops at the first fault, whose text gives `name`
 * and the line. Free `contents` even then. */
bool statement_read(int file, const char *name, const statement_options *options,
                    statement *contents, fault *problem);
