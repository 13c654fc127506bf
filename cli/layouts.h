/* The options that say how another program's export is to be read. */
#pragma once

#include "cli/command.h"

/* --layout, --column and --skip-column. */
extern const command_option layout_options[];

/* The configuration's layout that --layout names, if it does, with the rules of the other two
 * added. The command must also have --zone and --date-form, which come before its own. Free
 * `layout` even if this fails. */
bool option_layout(const invocation *given, file_layout *layout, error *problem);
