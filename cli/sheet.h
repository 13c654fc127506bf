/* Jobs as CSV, safe to open in a spreadsheet. */
#pragma once

#include <jansson.h>

#include "core/text.h"

void sheet_add_header(buffer *out);
void sheet_add_job(buffer *out, const json_t *listed);

/* Adds one quoted cell, made printable, with an apostrophe wherever a formula could begin. */
void sheet_add_cell(buffer *out, span text);
