/* What --help and --version print. */
#pragma once

#include "cli/command.h"

/* `commands` ends with NULL. */
void help_add_overview(buffer *out, const command *const *commands);
void help_add_command(buffer *out, const command *subject);
void help_add_version(buffer *out, bool as_json);
