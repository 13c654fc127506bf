/* A library to preload, under which no flush takes less than 5 ms, as on a cloud disk. A commit
 * flushes twice: its pages with fdatasync, and then its meta page through an O_DSYNC descriptor.
 *
 * As proof, each slowed flush adds one byte to the file for its kind, in the working directory. */
#pragma once

#define SLOWED_SYNCS_FILE "slowed-syncs"
#define SLOWED_WRITES_FILE "slowed-writes"
