/* What a disk would hold after a power cut at each moment of a journal. */
#pragma once

#include "base/array.h"
#include "tests/faults/faulty.h"

typedef struct {
    size_t offset;
    span bytes; /* within one sector */
} disk_sector;

typedef struct {
    buffer durable;
    ARRAY(disk_sector) unflushed; /* in the order written */
    size_t last_write;            /* where its sectors begin in `unflushed` */
} file_model;

typedef struct {
    span rest; /* of the journal */
    size_t position;
    file_model files[DISK_FILES];
    bool name_unflushed;
    bool log_name_unflushed;
} disk_model;

/* Lasts until the test ends. It has taken in nothing yet. */
disk_model *disk_model_load(void);

/* Takes in the next note. `said` is empty unless that is what the note holds. */
bool disk_model_advance(disk_model *disk, span *said);

/* Replaces the ledger, its log and its witness with what is durable and about `percent` of the
 * sectors that are not, which land in any order. */
void disk_model_cut_power(const disk_model *disk, unsigned percent);
