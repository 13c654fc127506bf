#include "conf/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scan.h"

static bool read_whole(int file, buffer *text, error *problem)
{
    struct stat about;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        return FAIL(problem, ERROR_INVALID, "it is not a regular file");
    for (ssize_t got = -1; got != 0;) {
        enum { STEP = 16 * 1024 };
        got = read(file, buffer_reserve(text, STEP), STEP);
        if (got < 0)
            return FAIL(problem, ERROR_INVALID, "%s", strerror(errno));
        buffer_cut(text, text->length + (size_t)got);
        if (text->length > TEXT_FILE_MOST_BYTES)
            return FAIL(problem, ERROR_INVALID, "it is over %d kB", TEXT_FILE_MOST_BYTES / 1024);
    }
    size_t mark = span_begins_with(buffer_span(text), "\ufeff") ? strlen("\ufeff") : 0;
    memmove(text->bytes, text->bytes + mark, text->length - mark);
    buffer_cut(text, text->length - mark);
    return !span_has(buffer_span(text), '\0') ||
           FAIL(problem, ERROR_INVALID, "it is not text: save it as UTF-8");
}

bool text_file_read(const char *path, buffer *text, error *problem)
{
    /* Opening a named pipe would otherwise wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return FAIL(problem, ERROR_INVALID, "cannot read the file: %s", strerror(errno));
    bool whole = read_whole(file, text, problem);
    close(file);
    if (!whole)
        error_prefix(problem, "cannot read the file");
    return whole;
}
