/* What backups, exports, imports and restores share. */
#pragma once

#include <jansson.h>

#include "store/backup/backup.h"
#include "store/backup/catalogue.h"
#include "store/backup/staging.h"

enum {
    EXPORT_VERSION = 1,
    /* In each transaction on a staging file. It bounds the memory. */
    STAGING_STEP_RECORDS = 16384,
};

#define EXPORT_FIRST_RECORD "bursar-export"
#define EXPORT_LAST_RECORD "end"

bool copy_file(ledger *book, const char *path, bool compacting, error *problem);
/* The clocks at its last write. For a ledger that may lack what came later, that is when it was
 * copied. */
bool read_last_write(ledger *book, clock_reading *taken, error *problem);

/* Fills an empty staging file from an export, and makes its indexes. An error names the line. */
bool import_read(ledger *staging, FILE *in, error *problem);

/* record_lines.c: a record as a line of an export. */

/* Adds the record to `record`, and sets its key. */
bool record_line_read(const record_kind *kind, json_t *line, table_key *key, buffer *record,
                      error *problem);

/* What the last line says of those before it. It is of the fields by name, however a line
 * spells them or a ledger lays them out. */
typedef struct {
    uint64_t records;
    uint64_t checksum;
} export_sum;

/* What one record adds to it. It can be worked out before those of the earlier records. */
typedef struct {
    uint64_t of_fields;
    uint64_t of_status; /* that an event holds */
} record_sum;

record_sum record_sum_of(const record_kind *kind, const table_key *key, span record);
void export_sum_add(export_sum *sum, const record_kind *kind, const table_key *key, record_sum own);

/* Adds the record to `out`, and sets its sum. False if it, its key or a record within it is
 * damaged. */
bool record_line_write(const record_kind *kind, const table_key *key, span record, buffer *out,
                       record_sum *sum);
