#include "reconcile/statement_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "gateway/statements/reader.h"
#include "store/reconcile/statements.h"
#include "tabular/cell_text.h"

enum {
    BLOCK_BYTES = 64 * 1024,
    /* A sheet that is saved with all of its million empty rows stays below this. */
    MOST_IDLE_BYTES = 80 * 1024 * 1024,
    LINE_BREAK_BYTES =
        16, /* what one counts for, since a short line is as much work as a long one */
    ROW_ALLOWANCE_BYTES = 8 * 1024,
};

#define DAMAGED "it is damaged or cut short"

static time_style style_of(const statement_options *options)
{
    time_style style = options->times;
    if (!time_zone_is_known(&style.zone))
        style.zone = options->format->zone;
    return style;
}

time_style statement_days(const statement_options *options)
{
    time_style style = style_of(options);
    if (!time_zone_is_known(&style.zone))
        style.zone = ZONE_UTC;
    return style;
}

typedef struct {
    gzFile input;
    char block[BLOCK_BYTES]; /* of the input */
    struct archive *archive;
    int64_t bytes;
    int64_t most_bytes;
    char start[8]; /* of the present member */
    size_t start_length;
    const statement *into;
    uint64_t rows_seen;
    int64_t idle_bytes; /* that rows do not account for */
} unpacking;

static bool refuse_archive(const unpacking *source, error *problem)
{
    const char *cause = archive_error_string(source->archive);
    return FAIL(problem, ERROR_INVALID, "it cannot be read: %s", cause != NULL ? cause : DAMAGED);
}

static bool is_zip(const unpacking *source)
{
    return (archive_format(source->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
}

/* Blank lines, remarks and repeated headers are passed over, and gzip packs millions of them into
 * a few kilobytes. */
static bool is_making_progress(unpacking *source, span block, error *problem)
{
    uint64_t new_rows = source->into->row_count - source->rows_seen;
    source->rows_seen += new_rows;
    source->idle_bytes -= (int64_t)new_rows * ROW_ALLOWANCE_BYTES;
    source->idle_bytes = (source->idle_bytes > 0 ? source->idle_bytes : 0) + (int64_t)block.length;
    for (size_t i = 0; i < block.length && new_rows == 0; i++)
        source->idle_bytes +=
            block.bytes[i] == '\n' || block.bytes[i] == '\r' ? LINE_BREAK_BYTES : 0;
    return source->idle_bytes <= MOST_IDLE_BYTES ||
           FAIL(problem, ERROR_TOO_LARGE,
                "it goes on for millions of lines or bytes with next to no rows");
}

static ptrdiff_t supply(void *owner, char *bytes, size_t room, error *problem)
{
    unpacking *source = owner;
    la_ssize_t count = archive_read_data(source->archive, bytes, room);
    for (la_ssize_t i = 0; i < count && source->start_length < sizeof source->start; i++)
        source->start[source->start_length++] = bytes[i];
    bool is_packed = is_zip(source) || !gzdirect(source->input);
    source->bytes += count > 0 && is_packed ? count : 0;
    bool good =
        (count >= 0 || refuse_archive(source, problem)) &&
        (source->bytes <= source->most_bytes ||
         FAIL(problem, ERROR_TOO_LARGE, "it unpacks to more than the limit of %" PRId64 " bytes",
              source->most_bytes)) &&
        is_making_progress(source, (span){ bytes, (size_t)count }, problem);
    return good ? count : -1;
}

/* What is passed over counts against the limit too. */
static bool drain(unpacking *source, error *problem)
{
    char block[BLOCK_BYTES];
    ptrdiff_t count = 1;
    while (count > 0)
        count = supply(source, block, sizeof block, problem);
    return count == 0;
}

static bool read_entry(unpacking *source, table_reading *reading, error *problem)
{
    const statement_options *options = reading->options;
    const char *encoding =
        options->encoding != NULL ? options->encoding : options->format->encoding;
    source->start_length = 0;
    reading->is_summary = false;
    reading->source = lines_from(supply, source, encoding, problem);
    if (reading->source == NULL)
        return false;
    bool read = options->format->read(reading, problem);
    lines_close(reading->source);
    return read;
}

/* Any other member that cannot be read may have rows, which must not be lost. Names cannot tell
 * these, since nothing says how names are encoded. */
static bool has_no_rows(const unpacking *source, struct archive_entry *entry,
                        const table_reading *reading)
{
    static const char apple_double[] = "\0\5\26\7\0\2\0\0";
    static const char ds_store[] = "\0\0\0\1Bud1";
    span start = { source->start, source->start_length };
    return archive_entry_filetype(entry) == AE_IFDIR || reading->is_summary ||
           span_equals(start, SPAN_LITERAL(apple_double)) ||
           span_equals(start, SPAN_LITERAL(ds_store));
}

static void prefix_line(const table_reading *reading, const char *name, error *problem)
{
    if (reading->line != 0)
        error_prefix(problem, "%.200s, line %" PRIu64, name, reading->line);
    else
        error_prefix(problem, "%.200s", name);
}

/* Returns false. */
static bool fail_at_member(struct archive_entry *entry, size_t number, table_reading *reading,
                           error *problem)
{
    const char *path = archive_entry_pathname(entry);
    if (span_is(span_of(path), "[Content_Types].xml") || span_is(span_of(path), "mimetype") ||
        span_begins_with(span_of(path), "_rels/") || span_begins_with(span_of(path), "xl/")) {
        error_set(problem, ERROR_INVALID, "this is a workbook: save the sheet as CSV UTF-8");
    } else {
        buffer name = { 0 };
        buffer_printf(&name, "its file %zu (", number);
        buffer_add_printable(&name, span_shortened(span_of(path != NULL ? path : "?")));
        buffer_add_text(&name, ")");
        prefix_line(reading, name.bytes, problem);
        buffer_free(&name);
    }
    reading->line = 0;
    return false;
}

static bool read_entries(unpacking *source, table_reading *reading, error *problem)
{
    size_t tables = 0;
    struct archive_entry *entry = NULL;
    int status = ARCHIVE_OK;
    for (size_t number = 1;
         (status = archive_read_next_header(source->archive, &entry)) == ARCHIVE_OK ||
         status == ARCHIVE_WARN;
         number++) {
        if (number > STATEMENT_MOST_ENTRIES)
            return FAIL(problem, ERROR_TOO_LARGE, "it holds more than the limit of %d files",
                        STATEMENT_MOST_ENTRIES);
        if (read_entry(source, reading, problem))
            tables++;
        else if (!is_zip(source))
            return false;
        else if (!has_no_rows(source, entry, reading) || !drain(source, problem))
            return fail_at_member(entry, number, reading, problem);
        reading->line = 0;
    }
    if (status != ARCHIVE_EOF)
        return refuse_archive(source, problem);
    return tables > 0 || FAIL(problem, ERROR_INVALID, "%s",
                              is_zip(source) ? "it holds no statement" : "it is empty");
}

static la_ssize_t read_input(struct archive *archive, void *owner, const void **bytes)
{
    unpacking *source = owner;
    int count = gzread(source->input, source->block, sizeof source->block);
    int status = Z_OK;
    (void)gzerror(source->input, &status);
    *bytes = source->block;
    if (status == Z_OK)
        return count;
    archive_set_error(archive, EIO, "%s", status == Z_ERRNO ? strerror(errno) : DAMAGED);
    return -1;
}

/* libarchive could unpack gzip too, but does not check its CRC. It gets any other file directly if
 * that can be read again, since a ZIP's directory is at its end. */
static bool open_archive(unpacking *source, int file, error *problem)
{
    off_t start = lseek(file, 0, SEEK_CUR);
    source->input = gzdopen(fcntl(file, F_DUPFD_CLOEXEC, 0), "r");
    if (source->input == NULL)
        return FAIL_ERRNO(problem, "it cannot be read");
    archive_read_support_format_zip(source->archive);
    archive_read_support_format_empty(source->archive);
    archive_read_support_format_raw(source->archive);
    int status = gzdirect(source->input) && start >= 0 && lseek(file, start, SEEK_SET) == start
                     ? archive_read_open_fd(source->archive, file, BLOCK_BYTES)
                     : archive_read_open(source->archive, source, NULL, read_input, NULL);
    return status == ARCHIVE_OK || refuse_archive(source, problem);
}

/* Its silence would pass for proof that nothing of ours was paid. */
static bool check_account(const table_reading *reading, error *problem)
{
    const statement *contents = reading->into;
    return contents->foreign_rows == 0 || contents->foreign_rows < contents->row_count ||
           FAIL(problem, ERROR_INVALID,
                "all of its rows are of another merchant account than this gateway's, which is "
                "%s: is it the right file and --gateway?",
                reading->options->account);
}

/* As above; a word that is misspelled in `take` would do it. */
static bool check_some_taken(const statement *contents, error *problem)
{
    uint64_t count = 0;
    for (size_t i = 0; i < contents->left_out.count; i++)
        count += (uint64_t)contents->left_out.lines[i].count;
    return count == 0 || count < contents->row_count ||
           FAIL(problem, ERROR_INVALID, "the layout leaves out all of its rows, such as those %s",
                contents->left_out.lines[0].group.label);
}

bool statement_read(int file, const char *name, const statement_options *options,
                    statement *contents, error *problem)
{
    contents->pack = statement_row_pack;
    unpacking source = { .archive = must_have(archive_read_new()),
                         .into = contents,
                         .most_bytes = options->most_unpacked_bytes != 0
                                           ? options->most_unpacked_bytes
                                           : STATEMENT_MOST_UNPACKED_BYTES };
    table_reading reading = { .options = options, .times = style_of(options), .into = contents };
    bool read = open_archive(&source, file, problem) && read_entries(&source, &reading, problem) &&
                check_account(&reading, problem) && check_some_taken(contents, problem) &&
                statement_finish(contents, problem);
    archive_read_free(source.archive);
    (void)gzclose(source.input);
    if (!read)
        prefix_line(&reading, name, problem);
    return read;
}
