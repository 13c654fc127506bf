/* The two halves of verifying, as they see each other. */
#pragma once

#include "store/backup/verify.h"
#include "store/db/tables.h"

/* Holds every index and counter against the records, which must be sound. */
void verify_indexes(transaction *open, verification *found);
void verify_list_set_aside(transaction *open, verification *found);

void verify_count(verification *found, const char *what, uint64_t present, uint64_t wanted);

typedef struct {
    char text[JOB_ID_MOST_BYTES + 16];
} job_name;

/* As the start of a sentence; empty if its id cannot be read. */
job_name verify_name_of(transaction *open, job_number number);
