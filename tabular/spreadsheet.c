#include "tabular/spreadsheet.h"

#include <csv.h>
#include <string.h>

#include "base/json.h"

static bool begins_formula(const char *text)
{
    /* Spreadsheets set up for East Asia take the full-width signs too. */
    static const char *const signs[] = {
        "=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"
    };
    text += strspn(text, " \"");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strncmp(text, signs[i], strlen(signs[i])) == 0)
            return true;
    return false;
}

void spreadsheet_add_cell(buffer *out, span text)
{
    buffer printable = { 0 };
    buffer_add_printable(&printable, text);
    buffer cell = { 0 };
    /* Where the list separator is ';', a spreadsheet starts a cell after each, quoted or not. */
    for (const char *piece = buffer_text(&printable); piece[0] != '\0';) {
        size_t length = strcspn(piece, ";");
        length += piece[length] == ';' ? 1 : 0;
        buffer_add_text(&cell, begins_formula(piece) ? "'" : "");
        buffer_add(&cell, piece, length);
        piece += length;
    }
    size_t room = 2 * cell.length + 2;
    size_t written = csv_write(buffer_reserve(out, room), room, buffer_text(&cell), cell.length);
    buffer_cut(out, out->length + written);
    buffer_free(&cell);
    buffer_free(&printable);
}

static void add_value(buffer *out, json_t *value)
{
    if (json_is_integer(value)) {
        buffer_add_integer(out, json_integer_value(value));
    } else if (json_is_string(value)) {
        spreadsheet_add_cell(out, json_span(value));
    } else if (json_is_object(value)) {
        buffer text = { 0 };
        json_add_canonical(&text, value);
        spreadsheet_add_cell(out, buffer_span(&text));
        buffer_free(&text);
    }
}

void spreadsheet_add_headings(buffer *out, const char *const *names)
{
    for (; *names != NULL; names++)
        buffer_printf(out, "%s%s", *names, names[1] != NULL ? "," : "\n");
}

void spreadsheet_add_members(buffer *out, const char *const *names, const json_t *object)
{
    for (; *names != NULL; names++) {
        add_value(out, json_object_get(object, *names));
        buffer_add_text(out, names[1] != NULL ? "," : "\n");
    }
}
