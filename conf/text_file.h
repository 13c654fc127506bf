/* Small text files: the configuration, and the secrets and certificates that it names. */
#pragma once

#include "base/text.h"

enum { TEXT_FILE_MOST_BYTES = 256 * 1024 };

/* Fills the empty `text` with a regular file, less its byte-order mark. An error is ERROR_INVALID
 * and does not name the file. Free `text` either way. */
bool text_file_read(const char *path, buffer *text, error *problem);
