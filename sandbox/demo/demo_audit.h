/* The demo's payments, and the check of what became of each: the file against the sandbox's books
 * against the ledger. */
#pragma once

#include <jansson.h>

#include "core/money.h"

/* Adds a CSV file of `count` payments. The same count gives the same file. */
void demo_write_payments(buffer *out, int64_t count);

typedef struct {
    int64_t paid;
    minor_total paid_minor;
    int64_t declined;
    /* All of these must be 0. */
    int64_t charged_twice;
    int64_t lost;        /* in the file, but not in the ledger */
    int64_t unsettled;   /* neither succeeded nor failed */
    int64_t disagreeing; /* in state, amount or gateway id; or not from the file at all */
} demo_findings;

typedef struct demo_audit demo_audit;

demo_audit *audit_begin(int64_t count);
/* A line of the sandbox's books, and a job from the ledger, in any order. */
void audit_add_booking(demo_audit *audit, const json_t *entry);
void audit_add_job(demo_audit *audit, const json_t *listed);
/* Frees the audit. */
demo_findings audit_end(demo_audit *audit);

bool findings_are_clean(const demo_findings *found);
