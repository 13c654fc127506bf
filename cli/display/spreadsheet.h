/* Jobs as CSV, safe to open in a spreadsheet. */
#pragma once

#include <jansson.h>

#include "core/text.h"

void spreadsheet_add_header(buffer *out);
void spreadsheet_add_job(buffer *out, const json_t *listed);

/* The same for any objects: a column for each of the names, which end with NULL. */
void spreadsheet_add_headings(buffer *out, const char *const *names);
void spreadsheet_add_members(buffer *out, const char *const *names, const json_t *object);

/* Adds one quoted cell, made printable, with an apostrophe wherever a formula could begin. */
void spreadsheet_add_cell(buffer *out, span text);
