#include "tabular/last_cells.h"

#include "tabular/cell_text.h"

static size_t kept_length(const last_cells *above, span cell)
{
    return cell.length < sizeof above->previous ? cell.length : sizeof above->previous;
}

void last_cells_note(last_cells *above, span cell)
{
    if (above->count++ == 0 || cell.length < above->shortest)
        above->shortest = cell.length;
    above->has_shrunk |= cell.length < above->previous_length;
    above->previous_length = cell.length;
    if (cell.length == 0)
        return;
    above->has_prose = above->has_prose || !has_digit(cell) || span_has(cell, ' ');
    memcpy(above->previous, cell.bytes, kept_length(above, cell));
}

bool last_cells_suggest_cut(const last_cells *above, span cell)
{
    if (cell.length == 0)
        return above->shortest > 0;
    if (!above->has_prose)
        return cell.length < (above->has_shrunk ? above->shortest : above->previous_length);
    return cell.length < above->shortest &&
           memcmp(cell.bytes, above->previous, kept_length(above, cell)) == 0;
}
