/* What was found in reading the files: the rows in error, and notices. Only the first few of each
 * are kept, and all are counted. */
#pragma once

#include <jansson.h>

#include "tabular/mapping.h"

enum { FINDINGS_MOST_ERRORS = 10, FINDINGS_MOST_NOTICES = 10, FINDINGS_MOST_MEMBERS = 100 };

/* Where a job was read. */
typedef struct {
    uint32_t file; /* an index into the paths */
    uint64_t line; /* 0 for the file as a whole */
} origin;

typedef struct {
    origin where;
    error cause;
} finding;

/* Starts as { .paths = ... }. */
typedef struct {
    char *const *paths;
    finding errors[FINDINGS_MOST_ERRORS]; /* in the order of the input */
    uint64_t error_count;
    finding notices[FINDINGS_MOST_NOTICES];
    uint64_t notice_count;
    json_t *members; /* of the jobs' data, as findings_note_member has them; may be NULL */
    total_list passed_over;
    buffer advice; /* whole lines, on how to fix the errors */
} findings;

void findings_refuse(findings *found, origin where, const error *cause);
void findings_notice(findings *found, origin where, const char *text);
/* Whether a member of the jobs' data is yet to be noted, and there is room. */
bool findings_lack_member(const findings *found, const char *name);
/* `takers` are the gateways that are sent it: empty for all of them, and NULL for none. */
void findings_note_member(findings *found, const char *name, const char *recipients);
void findings_free(findings *found);

/* "january.csv, line 7". */
typedef struct {
    char text[256];
} origin_text;

origin_text findings_place(const findings *found, origin where);
