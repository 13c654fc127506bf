/* The simulator's disk: a folder in memory, and stand-ins for the system calls that flush and
 * allocate. The stand-ins are linked into the simulator alone; the ledger's code is as shipped. */
#pragma once

#include <stdbool.h>

/* Makes an empty folder and returns its path. Until disk_close, whatever ends the process removes
 * the folder and writes `last_words`, which must last that long, to standard error. */
const char *disk_open(const char *last_words);
void disk_close(void);

/* While flushes fail, no commit takes effect. */
void disk_fail_flushes(bool failing);
