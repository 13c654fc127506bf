/* A file that was cut inside its last cell looks whole, but for the missing line break. The cells
 * above that one may still give it away. */
#pragma once

#include "base/text.h"

/* What the cells of the last column have been like. Starts as { 0 }. */
typedef struct {
    uint64_t count;
    size_t shortest;
    bool has_shrunk; /* one was shorter than the one before it, as serial numbers never are */
    bool has_prose;  /* one had a space, or no digit */
    size_t previous_length;
    char previous[64]; /* its beginning */
} last_cells;

void last_cells_note(last_cells *above, span cell);

/* Whether the cell is shorter than all those above, and could be the beginning of one like them.
 * Names and other prose come in any length, so that is said of them only if it is empty, or is the
 * beginning of the one just above. */
bool last_cells_suggest_cut(const last_cells *above, span cell);
