#include "tabular/text_table.h"

#include <string.h>

#include "base/output.h"

enum { COLUMN_GAP = 2 };

void table_add(text_table *grid, span text)
{
    size_t columns = strlen(grid->layout);
    INVARIANT(columns > 0 && columns <= TABLE_MOST_COLUMNS, "a table's columns are within bounds");
    size_t start = grid->cells.length;
    buffer_add_printable(&grid->cells, text);
    size_t width = display_width(span_of(grid->cells.bytes + start));
    size_t *widest = &grid->widths[grid->count++ % columns];
    if (width > *widest)
        *widest = width;
    buffer_add(&grid->cells, "", 1);
}

void table_add_text(text_table *grid, const char *text)
{
    table_add(grid, span_of(text));
}

static PRINTF_LIKE(2, 0) void add_formatted(text_table *grid, const char *pattern,
                                            va_list arguments)
{
    buffer text = { 0 };
    buffer_vprintf(&text, pattern, arguments);
    table_add(grid, buffer_span(&text));
    buffer_free(&text);
}

void table_printf(text_table *grid, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    add_formatted(grid, pattern, arguments);
    va_end(arguments);
}

void table_add_pair(text_table *grid, const char *name, const char *pattern, ...)
{
    table_add_text(grid, name);
    va_list arguments;
    va_start(arguments, pattern);
    add_formatted(grid, pattern, arguments);
    va_end(arguments);
}

void table_add_headings(text_table *grid, const char *headings)
{
    for (;;) {
        size_t length = strcspn(headings, "\t");
        table_add(grid, (span){ headings, length });
        if (headings[length] == '\0')
            return;
        headings += length + 1;
    }
}

/* Returns the first cell of the next row. */
static const char *add_row(const text_table *grid, const char *cell, buffer *out)
{
    size_t spaces = grid->indent; /* held back until text follows, so that no line ends in them */
    for (size_t column = 0; grid->layout[column] != '\0'; column++) {
        span text = span_of(cell);
        size_t padding = grid->widths[column] - display_width(text);
        bool to_right = grid->layout[column] == 'r';
        spaces += to_right ? padding : 0;
        if (text.length > 0) {
            memset(buffer_reserve(out, spaces), ' ', spaces);
            buffer_cut(out, out->length + spaces);
            buffer_add_span(out, text);
            spaces = 0;
        }
        spaces += (to_right ? 0 : padding) + COLUMN_GAP;
        cell += text.length + 1;
    }
    buffer_add_text(out, "\n");
    return cell;
}

void table_flush(text_table *grid, buffer *out)
{
    size_t columns = strlen(grid->layout);
    INVARIANT(columns > 0 && grid->count % columns == 0, "a table's rows are whole");
    const char *cell = grid->cells.bytes;
    for (size_t row = 0; row < grid->count / columns; row++)
        cell = add_row(grid, cell, out);
    buffer_free(&grid->cells);
    grid->count = 0;
}
