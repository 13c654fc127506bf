#include "cli/display/pages.h"

#include "base/output.h"
#include "tabular/spreadsheet.h"

bool page_print(void *printer, const json_t *page)
{
    page_printer *shown = printer;
    const json_t *rows = json_object_get(page, shown->member);
    if (shown->as_json)
        return output_json_each(rows);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (!shown->begun)
            table_add_headings(&shown->grid, shown->headings);
        shown->begun = true;
        shown->add_row(&shown->grid, json_array_get(rows, i));
    }
    buffer out = { 0 };
    table_flush(&shown->grid, &out);
    return output_take(&out);
}

bool page_print_csv(const json_t *page, const char *member, const char *const *columns, bool *begun)
{
    const json_t *rows = json_object_get(page, member);
    buffer out = { 0 };
    if (!*begun)
        spreadsheet_add_headings(&out, columns);
    *begun = true;
    for (size_t i = 0; i < json_array_size(rows); i++)
        spreadsheet_add_members(&out, columns, json_array_get(rows, i));
    return output_take(&out);
}

bool pages_end(const page_printer *shown, bool done, const char *blank)
{
    if (done && !shown->begun && !shown->as_json)
        output_note("%s", blank);
    return done;
}
