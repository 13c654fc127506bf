/* What reading the files has to tell: the rows at fault, and notices. Only the first few of each
 * are kept, and all are counted. */
#pragma once

#include <jansson.h>

#include "core/text.h"

enum { FINDINGS_MOST_FAULTS = 10, FINDINGS_MOST_NOTICES = 10 };

/* Where a job was read. */
typedef struct {
    uint32_t file; /* an index into the paths */
    uint64_t line; /* 0 for the file as a whole */
} origin;

typedef struct {
    origin where;
    fault cause;
} finding;

/* Starts as { .paths = ... }. */
typedef struct {
    char *const *paths;
    finding faults[FINDINGS_MOST_FAULTS]; /* in the order of the input */
    uint64_t fault_count;
    finding notices[FINDINGS_MOST_NOTICES];
    uint64_t notice_count;
    json_t *data_columns; /* an object with a member for each; NULL if there are none */
} findings;

void findings_refuse(findings *found, origin where, const fault *cause);
void findings_notice(findings *found, origin where, const char *text);
void findings_note_data_column(findings *found, const char *name);
void findings_free(findings *found);

/* "january.csv, line 7". */
typedef struct {
    char text[256];
} origin_text;

origin_text findings_place(const findings *found, origin where);
