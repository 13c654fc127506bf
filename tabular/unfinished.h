/* Whether a file is finished. One that is read while it is being written can end in half an id or
 * half an amount. Pipes and terminals always pass: they end only when their writer closes them. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* Before reading. Refuses a file that some process has open for writing, where the system can tell:
 * on a local file system, to the file's owner. Sets `before` for the next. */
bool writers_check_none(int file, struct stat *before, error *problem);

/* After reading. Also refuses a file that has changed meanwhile. If it ends `in_mid_line`, it must
 * have stayed as it is for a second, which this waits for. */
bool writers_check_unchanged(int file, const struct stat *before, bool in_mid_line, error *problem);
