/* A layout laid over a sheet: what each heading stands for, and which rows are taken. For job files
 * and plain statements alike. */
#pragma once

#include "conf/layout.h"
#include "core/totals.h"
#include "tabular/sheet.h"

/* The headings to look for in place of the reader's own names. They borrow from `layout`. */
sheet_names mapping_names(const file_layout *layout, sheet_names own);

/* The rule of that kind about the heading; NULL if there is none. */
const layout_rule *mapping_rule(const file_layout *layout, layout_rule_kind kind, span heading);

/* Whether the layout skips the column, or uses it for nothing but choosing rows. */
bool mapping_passes_over(const file_layout *layout, span heading);

/* Refuses a header that has not exactly one column for each heading that is mapped or that chooses
 * rows. One that is skipped may be absent. */
bool mapping_check_header(const file_layout *layout, const cell_row *header, error *problem);

/* Adds the cells, each in quotation marks, with commas between. */
void mapping_add_headings(buffer *out, const cell_row *header);
/* Adds two spaces and a flag to copy, such as --column 'Invoice No=id'. `meaning` may be empty. */
void mapping_add_flag(buffer *out, const char *flag, span heading, const char *meaning);

/* Whether the layout leaves the row out, in which case it is added to `left_out`, labelled with the
 * reason. `amount` has its sign, and no currency if it could not be read. */
bool mapping_leaves_out(const file_layout *layout, const cell_row *header, const cell_row *row,
                        money amount, total_list *left_out);

/* A line on standard error for each reason and currency. */
void mapping_note_left_out(const total_list *left_out);
