#include "cli/layouts.h"

const command_option layout_options[] = {
    { "layout", "NAME", "read the file by this layout section of the configuration" },
    { "column", "HEADING=NAME...", "what a column is, as in 'Invoice No=id'; one for each column" },
    { "skip-column", "HEADING...", "a column that has no bearing; one for each column" },
    { 0 },
};

static bool add_rules(const invocation *given, const char *option, layout_rule_kind kind,
                      file_layout *layout, error *problem)
{
    const char *text = NULL;
    for (size_t i = 0; (text = option_nth(given, option, i)) != NULL; i++) {
        if (!layout_add_rule(layout, kind, text, problem)) {
            error_prefix(problem, "--%s", option);
            return false;
        }
    }
    return true;
}

static bool read_time_style(const invocation *given, time_style *times, error *problem)
{
    span zone = span_of(option_text(given, "zone"));
    span dates = span_of(option_text(given, "date-form"));
    bool has_zone = zone.length == 0 || time_zone_parse(zone, &times->zone, problem);
    if (has_zone && (dates.length == 0 || date_form_parse(dates, &times->dates, problem)))
        return true;
    error_prefix(problem, has_zone ? "--date-form" : "--zone");
    return false;
}

bool option_layout(const invocation *given, file_layout *layout, error *problem)
{
    const char *name = option_text(given, "layout");
    *layout = (file_layout){ 0 };
    return (name == NULL || settings_load_layout(given->config, name, layout, problem)) &&
           add_rules(given, "column", LAYOUT_COLUMN, layout, problem) &&
           add_rules(given, "skip-column", LAYOUT_SKIP, layout, problem) &&
           read_time_style(given, &layout->times, problem);
}
