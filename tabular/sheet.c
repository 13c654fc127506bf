#include "tabular/sheet.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tabular/cell_text.h"
#include "tabular/read_ahead.h"

struct sheet {
    line_source *source;
    sheet_names names;
    bool takes_any_header;
    sheet_header header;
    line_place body;    /* just after the header */
    read_ahead *rows;   /* of the body; NULL until the titles have been given */
    size_t named_width; /* of the header, without the empty cells at its end */
    size_t first_width; /* of the first row that fits; 0 until there is one */
    uint64_t first_line;
    /* Last, since `reader` is written by another thread while the rest is read. */
    row_reader header_reader;
    row_reader reader;
};

/* A row that could be the header. */
typedef struct {
    line_place place;
    char separator;
    size_t known; /* how many of the caller's names it has */
    bool certain;
    size_t words; /* its cells, if there are several and they could all be headings */
} candidate;

size_t sheet_find_column(const cell_row *row, size_t from, const char *name)
{
    for (size_t column = from; column < row->count; column++)
        if (heading_is(row->cells[column], name))
            return column;
    return NO_COLUMN;
}

static size_t count_known(const sheet *grid, const cell_row *row)
{
    size_t known = 0;
    for (size_t i = 0; i < grid->names.count; i++)
        known += sheet_find_column(row, 0, grid->names.of[i]) != NO_COLUMN;
    return known;
}

static bool is_header(const sheet *grid, const cell_row *row)
{
    return sheet_find_column(row, 0, grid->names.of[0]) != NO_COLUMN && count_known(grid, row) > 1;
}

/* Excel's way to state the separator: a first line such as "sep=;". 0 if it is not one. */
static char stated_separator(span line)
{
    if (span_begins_with(line, "\""))
        line = span_after(line, 1);
    if (line.length < 5 || !heading_is((span){ line.bytes, 4 }, "sep="))
        return '\0';
    return line.bytes[4];
}

static size_t count_words(const cell_row *row)
{
    size_t words = 0;
    for (size_t column = 0; column < row->count; column++) {
        if (leading_digits(row->cells[column]) > 0)
            return 0;
        words += row->cells[column].length > 0;
    }
    return words > 1 ? words : 0;
}

static bool is_likelier(const candidate *one, const candidate *other)
{
    if (one->certain != other->certain)
        return one->certain;
    return one->known != other->known ? one->known > other->known
                                      : !one->certain && one->words > other->words;
}

/* Whatever cannot be read as a row is no header. Bad text is reported when its line is reached. */
static void consider(sheet *grid, line_place place, char separator, candidate *best)
{
    cell_row row;
    error ignored;
    lines_seek(grid->source, place);
    if (rows_next(&grid->reader, grid->source, separator, &row, &ignored) != READ_ONE)
        return;
    candidate found = { place, separator, count_known(grid, &row), is_header(grid, &row),
                        grid->takes_any_header ? count_words(&row) : 0 };
    if (is_likelier(&found, best))
        *best = found;
}

static bool find_header(sheet *grid, candidate *best, uint64_t *line_in_error, error *problem)
{
    char separators[] = ",;\t|";
    line_place place = { 0 };
    while (!best->certain && place.lines_before <= SHEET_MOST_TITLE_LINES) {
        text_line line;
        lines_seek(grid->source, place);
        read_result result = lines_next(grid->source, &line, problem);
        *line_in_error = line.number;
        if (result != READ_ONE)
            return result == READ_END;
        if (line.number == 1 && stated_separator(line.text) != '\0')
            memcpy(separators, (char[]){ stated_separator(line.text), '\0' }, 2);
        line_place next = lines_tell(grid->source);
        for (const char *separator = separators; *separator != '\0'; separator++)
            consider(grid, place, *separator, best);
        place = next;
    }
    return true;
}

static bool map_columns(sheet *grid, error *problem)
{
    sheet_header *header = &grid->header;
    for (size_t i = 0; i < grid->names.count; i++) {
        size_t first = sheet_find_column(&header->row, 0, grid->names.of[i]);
        size_t second = first != NO_COLUMN
                            ? sheet_find_column(&header->row, first + 1, grid->names.of[i])
                            : first;
        if (second != NO_COLUMN)
            return FAIL(problem, ERROR_INVALID, "columns %zu and %zu are both named %s", first + 1,
                        second + 1, grid->names.of[i]);
        header->column_of[i] = first;
    }
    return true;
}

static bool read_header(sheet *grid, uint64_t *line, error *problem)
{
    candidate best = { 0 };
    if (!find_header(grid, &best, line, problem))
        return false;
    *line = 0;
    if (best.known == 0 && best.words == 0)
        return FAIL(problem, ERROR_INVALID,
                    "there is no header: none of the first %d lines names a column \"%s\", set "
                    "apart by commas, semicolons or tabs",
                    SHEET_MOST_TITLE_LINES, grid->names.of[0]);
    lines_seek(grid->source, best.place);
    grid->header.separator = best.separator;
    INVARIANT(rows_next(&grid->header_reader, grid->source, best.separator, &grid->header.row,
                        problem) == READ_ONE,
              "a row that was read can be read again");
    grid->named_width = row_filled_width(&grid->header.row);
    grid->body = lines_tell(grid->source);
    lines_seek(grid->source, (line_place){ 0 });
    *line = grid->header.row.line;
    return map_columns(grid, problem);
}

sheet *sheet_open(line_source *source, const sheet_names *names, bool takes_any_header,
                  uint64_t *line, error *problem)
{
    sheet *grid = must_have(calloc(1, sizeof *grid));
    grid->source = source;
    grid->names = *names;
    grid->takes_any_header = takes_any_header;
    rows_start(&grid->header_reader);
    rows_start(&grid->reader);
    if (read_header(grid, line, problem))
        return grid;
    sheet_close(grid);
    return NULL;
}

void sheet_close(sheet *grid)
{
    if (grid->rows != NULL)
        read_ahead_free(grid->rows);
    rows_end(&grid->header_reader);
    rows_end(&grid->reader);
    free(grid);
}

const sheet_header *sheet_header_of(const sheet *grid)
{
    return &grid->header;
}

/* A title is free text, which need not be good CSV, so each line is tried on its own. */
static bool next_title(sheet *grid, cell_row *row)
{
    error ignored;
    text_line line;
    line_place place = lines_tell(grid->source);
    while (place.lines_before + 1 < grid->header.row.line &&
           lines_next(grid->source, &line, &ignored) == READ_ONE) {
        line_place next = lines_tell(grid->source);
        bool is_hint = line.number == 1 && stated_separator(line.text) != '\0';
        lines_seek(grid->source, place);
        read_result result =
            rows_next(&grid->reader, grid->source, grid->header.separator, row, &ignored);
        lines_seek(grid->source, next);
        if (result == READ_ONE && !is_hint && row_filled_width(row) > 0)
            return true;
        place = next;
    }
    lines_seek(grid->source, grid->body);
    lines_settle(grid->source);
    grid->rows = read_ahead_new(&grid->reader, grid->source, grid->header.separator);
    return false;
}

static bool repeats_header(const sheet *grid, const cell_row *row)
{
    buffer ours = { 0 };
    buffer theirs = { 0 };
    for (size_t column = 0; column < grid->named_width; column++) {
        buffer_add_lower(&ours, grid->header.row.cells[column]);
        buffer_add_lower(&theirs, row_cell(row, column));
        buffer_add(&ours, "", 1);
        buffer_add(&theirs, "", 1);
    }
    bool same = span_equals(buffer_span(&ours), buffer_span(&theirs));
    buffer_free(&ours);
    buffer_free(&theirs);
    return same && row_filled_width(row) == grid->named_width;
}

static bool check_width(const sheet *grid, const cell_row *row, error *problem)
{
    size_t header_width = grid->header.row.count;
    /* Some exports end every row but the header with a separator. */
    bool all_wider = grid->first_width > header_width;
    bool too_many = row_filled_width(row) > header_width ||
                    (grid->first_width > 0 && row->count > header_width && !all_wider);
    if (too_many)
        return FAIL(problem, ERROR_INVALID,
                    "the row has %zu cells and the header %zu: a cell that holds the separator "
                    "must be within quotation marks",
                    row->count, header_width);
    if (row->count < grid->named_width)
        return FAIL(problem, ERROR_INVALID, "the row has only %zu of the header's %zu cells%s",
                    row->count, grid->named_width, row->ended ? "" : ": is the file cut short?");
    return !all_wider || row->count == grid->first_width ||
           FAIL(problem, ERROR_INVALID,
                "the row has %zu cells and line %" PRIu64 " has %zu: in one of them the cells may "
                "have shifted",
                row->count, grid->first_line, grid->first_width);
}

static bool check_fit(const sheet *grid, const cell_row *row, error *problem)
{
    if (!check_width(grid, row, problem))
        return false;
    for (size_t column = 0; column < row->count; column++)
        if (row->cells[column].length > 0 && row_cell(&grid->header.row, column).length == 0)
            return FAIL(problem, ERROR_INVALID,
                        "column %zu: it holds \"%.*s\" but has no name in the header: name it or "
                        "remove it",
                        column + 1, CELL_ARGUMENTS(row->cells[column]));
    return true;
}

static sheet_result fit_row(sheet *grid, sheet_row *next, error *problem)
{
    const cell_row *row = &next->row;
    if (!check_fit(grid, row, problem))
        return SHEET_MISFIT;
    if (grid->first_width == 0) {
        grid->first_width = row->count;
        grid->first_line = row->line;
    }
    next->overhangs = row->count > grid->named_width &&
                      (row->count != grid->header.row.count || row->count != grid->first_width);
    return SHEET_ROW;
}

sheet_result sheet_next(sheet *grid, sheet_row *next, error *problem)
{
    cell_row *row = &next->row;
    next->overhangs = false;
    if (grid->rows == NULL && next_title(grid, row))
        return SHEET_TITLE;
    for (;;) {
        read_result result = read_ahead_next(grid->rows, row, problem);
        if (result != READ_ONE)
            return result == READ_END ? SHEET_END : SHEET_FAILED;
        if (row_filled_width(row) == 0)
            continue;
        if (!is_header(grid, row))
            return fit_row(grid, next, problem);
        if (!repeats_header(grid, row)) {
            error_set(problem, ERROR_INVALID,
                      "this is a second header, with other columns than line %" PRIu64
                      ": put each table in a file of its own",
                      grid->header.row.line);
            return SHEET_FAILED;
        }
    }
}
