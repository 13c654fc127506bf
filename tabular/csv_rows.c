#include "tabular/csv_rows.h"

#include "tabular/cell_text.h"

/* libcsv's own idea of a space includes the tab, which may be the separator. */
static int is_blank(unsigned char character)
{
    return character == ' ';
}

void rows_start(row_reader *reader)
{
    INVARIANT(csv_init(&reader->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL) == 0,
              "libcsv takes a parser");
    csv_set_space_func(&reader->parser, is_blank);
    csv_set_blk_size(&reader->parser, 4096);
}

void rows_end(row_reader *reader)
{
    csv_free(&reader->parser);
    buffer_free(&reader->text);
}

static void take_cell(void *bytes, size_t length, void *context)
{
    row_reader *reader = context;
    if (reader->count++ >= ROW_MOST_CELLS)
        return;
    span cell = span_trimmed((span){ bytes, length });
    buffer_add_span(&reader->text, cell);
    reader->cells[reader->count - 1].length = cell.length;
}

static void take_row_end(int terminator, void *context)
{
    (void)terminator;
    ((row_reader *)context)->whole = true;
}

static bool feed(row_reader *reader, span text)
{
    return csv_parse(&reader->parser, text.bytes, text.length, take_cell, take_row_end, reader) ==
           text.length;
}

static read_result refuse_row(row_reader *reader, const char *cause, error *problem)
{
    error_set(problem, ERROR_INVALID, "column %zu: %s", reader->count + 1, cause);
    return READ_FAILED;
}

static read_result read_lines(row_reader *reader, line_source *source, cell_row *row,
                              error *problem)
{
    for (size_t length = 0; !reader->whole;) {
        text_line line;
        read_result result = lines_next(source, &line, problem);
        if (length == 0 || result == READ_FAILED)
            row->line = line.number;
        if (result == READ_FAILED || (result == READ_END && length == 0))
            return result;
        if (result == READ_END)
            return refuse_row(reader, "its quotation mark is never closed: is the file cut short?",
                              problem);
        if (length + line.text.length > LINE_MOST_BYTES)
            return refuse_row(reader, "its quotation mark is not closed within 256 kB", problem);
        length += line.text.length + 1;
        row->ended = line.ended;
        row->closed = line.text.length > 0 && line.text.bytes[line.text.length - 1] == '"';
        if (!feed(reader, line.text) || !feed(reader, SPAN_LITERAL("\n")))
            return refuse_row(reader,
                              "a quotation mark is out of place: a cell that holds one must be "
                              "within quotation marks, with its own doubled",
                              problem);
    }
    return reader->count <= ROW_MOST_CELLS ? READ_ONE
                                           : refuse_row(reader, "too many columns", problem);
}

read_result rows_next(row_reader *reader, line_source *source, char separator, cell_row *row,
                      error *problem)
{
    if (!reader->whole) { /* libcsv may still be in the middle of a row */
        rows_end(reader);
        rows_start(reader);
    }
    csv_set_delim(&reader->parser, (unsigned char)separator);
    buffer_cut(&reader->text, 0);
    reader->count = 0;
    reader->whole = false;
    *row = (cell_row){ .cells = reader->cells };
    read_result result = read_lines(reader, source, row, problem);
    const char *next = buffer_text(&reader->text);
    for (; result == READ_ONE && row->count < reader->count; row->count++) {
        reader->cells[row->count].bytes = next;
        next += reader->cells[row->count].length;
    }
    return result;
}

size_t row_filled_width(const cell_row *row)
{
    size_t width = row->count;
    while (width > 0 && row->cells[width - 1].length == 0)
        width--;
    return width;
}
