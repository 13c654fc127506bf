/* Rows whose text holds commas that nothing quotes, as Alipay writes them. */
#include "gateway/alipay/parts.h"
#include "tabular/cell_text.h"

/* A column's shift is the number of commas in the text before it. */
typedef struct {
    bill_table *grid;
    const cell_shape *shapes;
    size_t extra;
    bool is_strict; /* every amount has decimals, and no amount or time is empty */
    /* Whether the columns from this one on can be read with it at this shift. */
    bool fits[BILL_MOST_CELLS + 1][BILL_MOST_CELLS];
} alignment;

static bool has_shape(span cell, cell_shape shape, bool is_strict)
{
    if (shape == SHAPE_TEXT || shape == SHAPE_WORD)
        return true;
    if (cell.length == 0)
        return !is_strict;
    written_time time;
    if (shape == SHAPE_TIME)
        return written_time_parse(cell, &(time_style){ ZONE_UTC, DATES_UNSTATED }, &time,
                                  &(error){ 0 });
    span digits = span_after(cell, span_begins_with(cell, "-"));
    size_t whole = leading_digits(digits);
    span rest = span_after(digits, whole);
    if (rest.length == 0)
        return whole > 0 && !is_strict;
    return whole > 0 && rest.bytes[0] == '.' && rest.length > 1 &&
           leading_digits(span_after(rest, 1)) == rest.length - 1;
}

static bool find_fits(alignment *ways)
{
    const bill_table *grid = ways->grid;
    /* Empty cells after the last column are no part of it. */
    size_t filled = row_filled_width(&grid->row);
    for (size_t shift = 0; shift <= ways->extra; shift++)
        ways->fits[grid->width][shift] = grid->width + shift >= filled;
    for (size_t column = grid->width; column-- > 0;) {
        bool goes_on = false;
        for (size_t shift = ways->extra + 1; shift-- > 0;) {
            cell_shape shape = ways->shapes[column];
            goes_on = ways->fits[column + 1][shift] || (goes_on && shape == SHAPE_TEXT);
            ways->fits[column][shift] =
                goes_on && has_shape(grid->cells[column + shift], shape, ways->is_strict);
        }
    }
    return ways->fits[0][0];
}

/* Leaves in `fits` only the shifts that the columns before can lead to. */
static void drop_unreachable(alignment *ways)
{
    memset(&ways->fits[0][1], 0, ways->extra * sizeof(bool));
    for (size_t column = 0; column < ways->grid->width; column++) {
        bool reached = false;
        for (size_t shift = 0; shift <= ways->extra; shift++) {
            reached = ways->fits[column][shift] || (reached && ways->shapes[column] == SHAPE_TEXT);
            ways->fits[column + 1][shift] &= reached;
        }
    }
}

/* Gives the column's first reading, and returns whether it is the only one. */
static bool read_column(const alignment *ways, size_t column, span *cell)
{
    bool is_sure = true;
    bool found = false;
    for (size_t shift = ways->extra + 1; shift-- > 0;) {
        if (!ways->fits[column][shift])
            continue;
        span candidate = ways->grid->cells[column + shift];
        is_sure &= !found || span_equals(candidate, *cell);
        found = true;
        *cell = candidate;
    }
    return is_sure;
}

bool commas_rejoin(bill_table *grid, const cell_shape *shapes, const sheet_names *names,
                   error *problem)
{
    if (grid->row.count <= grid->width)
        return true;
    alignment ways;
    ways.grid = grid;
    ways.shapes = shapes;
    ways.extra = grid->row.count - grid->width;
    ways.is_strict = true;
    ways.is_strict = find_fits(&ways);
    if (!ways.is_strict && !find_fits(&ways))
        return FAIL(problem, ERROR_INVALID,
                    "the row has %zu cells and the header %zu, and commas in its text do not "
                    "account for that",
                    grid->row.count, grid->width);
    drop_unreachable(&ways);
    for (size_t column = 0; column < grid->width; column++) {
        span cell = { 0 };
        bool is_sure = read_column(&ways, column, &cell);
        for (size_t i = 0; i < names->count && !is_sure; i++)
            if (grid->column_of[i] == column)
                return FAIL(problem, ERROR_INVALID,
                            "%s: commas in the row's text leave it unclear which cell this is: "
                            "take them out",
                            names->of[i]);
        grid->cells[column] = cell;
    }
    grid->row.count = grid->width;
    return true;
}
