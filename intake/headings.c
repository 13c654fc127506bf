#include "intake/headings.h"

#include <ctype.h>

#include "core/adoption.h"
#include "gateway/data.h"
#include "tabular/cell_text.h"
#include "tabular/mapping.h"

static const char data_prefix[] = "data.";

/* "Customer ID" and "customer-id" are "customer_id". */
static void add_plain_name(buffer *out, span heading)
{
    buffer lower = { 0 };
    buffer_add_lower(&lower, heading);
    bool in_gap = false;
    for (span rest = buffer_span(&lower); rest.length > 0;) {
        size_t gap = rest.bytes[0] == '-' ? 1 : leading_space(rest);
        if (gap == 0 || !in_gap)
            buffer_add(out, gap > 0 ? "_" : rest.bytes, 1);
        in_gap = gap > 0;
        rest = span_after(rest, in_gap ? gap : 1);
    }
    buffer_free(&lower);
}

/* "shopperReference": a gateway's own spelling, and no way of capitalising a heading. */
static bool is_camel_case(span heading)
{
    for (size_t i = 0; i < heading.length; i++)
        if (!isalnum((unsigned char)heading.bytes[i]))
            return false;
    return islower((unsigned char)heading.bytes[0]);
}

/* True if the heading says "data." itself. */
static bool set_member_name(buffer *name, span heading)
{
    add_plain_name(name, heading);
    bool is_explicit =
        heading.length > strlen(data_prefix) && span_begins_with(buffer_span(name), data_prefix);
    if (is_explicit || is_camel_case(heading)) {
        buffer_cut(name, 0);
        buffer_add_span(name, span_after(heading, is_explicit ? strlen(data_prefix) : 0));
    }
    return is_explicit;
}

const gateway_settings *gateway_of_job(const settings *config, const endpoint_name *name)
{
    if (config == NULL)
        return NULL;
    return name->text[0] == '\0' && config->gateway_count == 1 ? config->gateways
                                                               : settings_gateway(config, name);
}

static bool is_read_by_a_gateway(const settings *config, const char *name)
{
    for (uint32_t i = 0; config != NULL && i < config->gateway_count; i++)
        if (data_use_at(&config->gateways[i], name) == DATA_READ)
            return true;
    return config == NULL && data_use_at(NULL, name) == DATA_READ;
}

bool is_adoption_member(const char *name)
{
    return strcmp(name, "state") == 0 || strcmp(name, "gateway_id") == 0;
}

bool refuse_adoption(const char *name, error *problem)
{
    return FAIL(problem, ERROR_INVALID,
                "%s tells of payments that were made already, so this is for `bursar adopt`, "
                "which sends nothing. If it means something else here, map it: --column %s=data.%s",
                name, name, name);
}

heading_use heading_account(const file_options *options, span heading, bool in_report, buffer *name,
                            error *problem)
{
    const layout_rule *rule = mapping_rule(&options->layout, LAYOUT_COLUMN, heading);
    if (mapping_passes_over(&options->layout, heading))
        return HEADING_PASSED_OVER;
    if (set_member_name(name, rule != NULL ? span_of(rule->meaning) : heading))
        return HEADING_DATA;
    const char *member = buffer_text(name);
    if (!options->adopting && is_adoption_member(member)) {
        refuse_adoption(member, problem);
        return HEADING_REFUSED;
    }
    if ((options->adopting && adoption_owns(member, in_report)) ||
        is_read_by_a_gateway(options->config, member))
        return HEADING_DATA;
    if (rule == NULL)
        return HEADING_UNKNOWN;
    error_set(problem, ERROR_INVALID,
              "it is mapped to \"%.64s\", which is no field and is read by no gateway: for other "
              "data, write %s%.64s",
              rule->meaning, data_prefix, rule->meaning);
    return HEADING_REFUSED;
}

static void add_choices(buffer *out, span heading)
{
    buffer name = { 0 };
    buffer kept = { 0 };
    set_member_name(&name, heading);
    buffer_printf(&kept, "%s%s", data_prefix, buffer_text(&name));
    mapping_add_flag(out, "column", heading, "NAME");
    mapping_add_flag(out, "column", heading, buffer_text(&kept));
    mapping_add_flag(out, "skip-column", heading, "");
    buffer_add_text(out, "\n");
    buffer_free(&name);
    buffer_free(&kept);
}

static void add_names(buffer *out, const file_options *options)
{
    buffer_add_text(out, "NAME is a field: ");
    for (request_field field = 0; field < REQUEST_FIELDS; field++)
        buffer_printf(out, "%s%s", field > 0 ? ", " : "", request_field_name(field));
    buffer_add_text(out, options->adopting ? ", state, gateway_id, key, time.\n" : ".\n");
    for (uint32_t i = 0; options->config != NULL && i < options->config->gateway_count; i++) {
        const gateway_settings *gateway = &options->config->gateways[i];
        buffer names = { 0 };
        data_add_names(gateway, &names);
        if (names.length > 0)
            buffer_printf(out, "Or it is read by gateway %s: %s.\n", gateway->endpoint.name.text,
                          buffer_text(&names));
        buffer_free(&names);
    }
}

void headings_refuse(const file_reading *reading, const cell_row *header, const cell_row *unknown,
                     error *problem)
{
    buffer names = { 0 };
    mapping_add_headings(&names, unknown);
    error_set(problem, ERROR_INVALID, "%s not understood, and may bear on what is paid: %s",
              unknown->count == 1 ? "a column is" : "columns are", buffer_text(&names));
    buffer_free(&names);

    buffer *out = &reading->found->advice;
    if (out->length > 0)
        return;
    buffer_printf(out, "The headings in %s are ",
                  findings_place(reading->found, (origin){ .file = reading->file }).text);
    mapping_add_headings(out, header);
    buffer_add_text(out, ".\nAdd one flag from each line: to say what the column is, to keep it "
                         "as data, or to pass over it.\n");
    for (size_t i = 0; i < unknown->count; i++)
        add_choices(out, unknown->cells[i]);
    add_names(out, &reading->options);
    buffer_add_text(out, "Do not pass over a column that says which rows are due: a layout "
                         "section can take rows by it, and keeps these flags too.\n");
}

void headings_note_member(const file_reading *reading, const char *name)
{
    const settings *config = reading->options.config;
    if (!findings_lack_member(reading->found, name))
        return;
    buffer recipients = { 0 };
    uint32_t count = 0;
    for (uint32_t i = 0; config != NULL && i < config->gateway_count; i++)
        if (data_use_at(&config->gateways[i], name) != DATA_UNSENT)
            buffer_printf(&recipients, "%s%s", count++ > 0 ? ", " : "",
                          config->gateways[i].endpoint.name.text);
    bool to_all = config == NULL || count == config->gateway_count;
    findings_note_member(reading->found, name, to_all ? "" : recipients.bytes);
    buffer_free(&recipients);
}
