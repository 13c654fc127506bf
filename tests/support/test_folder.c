#include "tests/support/test_folder.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct kept {
    struct kept *earlier;
    void *thing;
    void (*release)(void *thing);
} kept;

static kept *latest;
static char folder[PATH_MAX];

void give_up(const char *pattern, ...)
{
    FORMAT_ARGUMENTS(text, pattern);
    fprintf(stderr, "%s\n", text);
    fail();
    abort();
}

void *keep(void *thing, void (*release)(void *thing))
{
    kept *entry = must_have(malloc(sizeof *entry));
    *entry = (kept){ latest, thing, release };
    latest = entry;
    return thing;
}

const char *keep_text(buffer *text)
{
    buffer_add_text(text, "");
    const char *bytes = keep(text->bytes, free);
    *text = (buffer){ 0 };
    return bytes;
}

const char *formatted_list(const char *pattern, va_list arguments)
{
    char *text = NULL;
    return keep(must_have(vasprintf(&text, pattern, arguments) < 0 ? NULL : text), free);
}

const char *formatted(const char *pattern, ...)
{
    FORMAT_ARGUMENTS(text, pattern);
    return text;
}

const char *requoted(const char *text)
{
    char *copy = keep(must_have(strdup(text)), free);
    for (char *quote = strchr(copy, '\''); quote != NULL; quote = strchr(quote, '\''))
        *quote = '"';
    return copy;
}

const char *replace_first(const char *text, const char *old, const char *with)
{
    const char *found = strstr(text, old);
    assert_non_null(found);
    return formatted("%.*s%s%s", (int)(found - text), text, with, found + strlen(old));
}

const char *time_from_now(duration wait)
{
    return formatted("%s", wall_time_format((wall_time){ clock_wall().unix_ms + wait.ms }).text);
}

bool contains(const char *text, const char *part)
{
    return strstr(text, part) != NULL;
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (contains(text, part) != wanted)
        give_up("%s:%d: \"%s\" is %s:\n%.4000s", file, line, part, wanted ? "not in" : "in", text);
}

void write_bytes(const char *path, span bytes)
{
    FILE *file = fopen(path, "we");
    if (file == NULL)
        give_up("cannot write %s: %s", path, strerror(errno));
    bool whole = bytes.length == 0 || fwrite(bytes.bytes, bytes.length, 1, file) == 1;
    if (fclose(file) != 0 || !whole)
        give_up("cannot write %s: %s", path, strerror(errno));
}

void write_file(const char *path, const char *text)
{
    write_bytes(path, span_of(text));
}

span read_bytes(const char *path)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        give_up("cannot read %s: %s", path, strerror(errno));
    buffer bytes = { 0 };
    size_t got = 0;
    while ((got = fread(buffer_reserve(&bytes, BUFSIZ), 1, BUFSIZ, file)) > 0)
        buffer_cut(&bytes, bytes.length + got);
    fclose(file);
    size_t length = bytes.length;
    return (span){ keep_text(&bytes), length };
}

const char *read_file(const char *path)
{
    return read_bytes(path).bytes;
}

void wait_a_little(int64_t began_us, const char *condition, const char *file, int line)
{
    duration waited = MILLISECONDS((clock_boot_us() - began_us) / 1000);
    if (waited.ms > MINUTES(1).ms)
        give_up("%s:%d: waited a minute in vain for: %s", file, line, condition);
    let_time_pass(MILLISECONDS(1 + waited.ms / 16));
}

void let_time_pass(duration length)
{
    struct timespec left = { length.ms / 1000, length.ms % 1000 * 1000000 };
    while (nanosleep(&left, &left) != 0)
        assert_int_equal(errno, EINTR);
}

void scratch_begin(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/bursar-test-XXXXXX", parent != NULL ? parent : "/tmp");
    if (mkdtemp(folder) == NULL || chdir(folder) != 0)
        give_up("cannot make and enter %s: %s", folder, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about;
    (void)type;
    (void)place;
    return remove(path);
}

void scratch_end(void)
{
    while (latest != NULL) {
        kept entry = *latest;
        free(latest);
        latest = entry.earlier;
        entry.release(entry.thing);
    }
    if (chdir("/") != 0 || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
        give_up("cannot remove %s: %s", folder, strerror(errno));
}
