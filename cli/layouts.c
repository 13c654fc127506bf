#include "cli/layouts.h"

const command_option layout_options[] = {
    { "layout", "NAME", "read the file by this layout section of the configuration" },
    { "column", "HEADING=NAME...", "what a column is, as in 'Invoice No=id'; one for each column" },
    { "skip-column", "HEADING...", "a column that has no bearing; one for each column" },
    { 0 },
};

static bool add_rules(const invocation *given, const char *option, layout_rule_kind kind,
                      file_layout *layout, fault *problem)
{
    const char *text = NULL;
    for (size_t i = 0; (text = option_nth(given, option, i)) != NULL; i++) {
        if (!layout_add_rule(layout, kind, text, problem)) {
            fault_prefix(problem, "--%s", option);
            return false;
        }
    }
    return true;
}

bool option_layout(const invocation *given, file_layout *layout, fault *problem)
{
    const char *name = option_text(given, "layout");
    *layout = (file_layout){ 0 };
    return (name == NULL || settings_load_layout(given->config, name, layout, problem)) &&
           add_rules(given, "column", LAYOUT_COLUMN, layout, problem) &&
           add_rules(given, "skip-column", LAYOUT_SKIP, layout, problem);
}
