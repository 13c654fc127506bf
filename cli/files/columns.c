#include "cli/files/columns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "cli/files/mangled.h"
#include "cli/files/words.h"
#include "core/json.h"
#include "core/sensitive.h"

/* Says that a column is data, whatever its name suggests. */
static const char data_prefix[] = "data.";

/* Were such a column taken for data, the job would run at another time, through another gateway or
 * in another currency than was meant. The patterns are fnmatch's, for a name in its plain form. */
static const struct {
    request_field field;
    const char *pattern;
} look_alikes[] = {
    { FIELD_ID, "@(*_id|id_*|ref|reference|invoice*)" },
    { FIELD_AMOUNT, "@(*amount*|amt|*cents|price|total|sum|value)" },
    { FIELD_CURRENCY, "@(*currency*|ccy|cur|curr|währung|waehrung|devise|divisa|moneda|moeda|"
                      "valuta|waluta|валюта|币种|货币|通貨)" },
    { FIELD_GATEWAY, "?(payment_)gateway?(_name)" },
    { FIELD_RUN_AT, "@(run|send|charge|execute|schedule?(d))?(_)@(at|on|after|for|date|time)*" },
    { FIELD_RUN_AT, "@(scheduled|not_before)" },
    { FIELD_EXPIRES_AT, "@(expire?(s|d)?(?(_)@(at*|on|after|date|time))|not_after)" },
    { FIELD_PRIORITY, "prio" },
    { FIELD_ORDER_KEY, "ordering?(_)key" },
};

sheet_names job_column_names(void)
{
    sheet_names names = { .count = REQUEST_FIELDS };
    for (request_field field = 0; field < REQUEST_FIELDS; field++)
        names.of[field] = request_field_name(field);
    return names;
}

bool columns_blame(const job_columns *columns, size_t column, fault *problem)
{
    fault_prefix(problem, "column %zu (%.*s)", column + 1,
                 CELL_ARGUMENTS(columns->header->row.cells[column]));
    return false;
}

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

static bool is_one_slip_from(const char *typed, const char *name)
{
    while (*typed != '\0' && *typed == *name) {
        typed++;
        name++;
    }
    if (*typed == '\0' || *name == '\0')
        return strlen(typed) + strlen(name) <= 1;
    bool swapped = typed[0] == name[1] && typed[1] == name[0] && strcmp(typed + 2, name + 2) == 0;
    return swapped || strcmp(typed + 1, name) == 0 || strcmp(typed, name + 1) == 0 ||
           strcmp(typed + 1, name + 1) == 0;
}

static bool has_field(const sheet_header *header, request_field field)
{
    return header->column_of[field] != NO_COLUMN ||
           (field == FIELD_AMOUNT && header->column_of[FIELD_AMOUNT_MINOR] != NO_COLUMN);
}

static bool check_look_alike(const sheet_header *header, const char *typed, fault *problem)
{
    for (size_t i = 0; i < COUNT_OF(look_alikes); i++) {
        request_field field = look_alikes[i].field;
        const char *field_name = request_field_name(field);
        if (has_field(header, field) ||
            (fnmatch(look_alikes[i].pattern, typed, FNM_EXTMATCH) != 0 &&
             (field == FIELD_ID || !is_one_slip_from(typed, field_name))))
            continue;
        return FAIL(problem, FAULT_INVALID,
                    "there is no column named %s: if this is it, rename it%s; if it is data for "
                    "the gateway, name it %s%.64s",
                    field_name,
                    field == FIELD_AMOUNT ? " amount (for 19.99) or amount_minor (for 1999)" : "",
                    data_prefix, typed);
    }
    return true;
}

static bool plan_data_column(job_columns *columns, size_t column, fault *problem)
{
    span heading = columns->header->row.cells[column];
    data_column *entry = &columns->data[columns->data_count++];
    entry->column = column;
    add_plain_name(&entry->name, heading);
    bool is_explicit = heading.length > strlen(data_prefix) &&
                       span_begins_with(buffer_span(&entry->name), data_prefix);
    if (!is_explicit && !check_look_alike(columns->header, buffer_text(&entry->name), problem))
        return columns_blame(columns, column, problem);
    if (is_explicit || is_camel_case(heading)) {
        buffer_cut(&entry->name, 0);
        buffer_add_span(&entry->name, span_after(heading, is_explicit ? strlen(data_prefix) : 0));
    }
    json_add_string(&entry->member, buffer_span(&entry->name));
    buffer_add_text(&entry->member, ":");
    return true;
}

static int compare_names(const void *left, const void *right)
{
    const data_column *one = left;
    const data_column *other = right;
    int order = strcmp(buffer_text(&one->name), buffer_text(&other->name));
    return order != 0 ? order : (one->column > other->column) - (one->column < other->column);
}

static bool is_field_column(const sheet_header *header, size_t column)
{
    for (request_field field = 0; field < REQUEST_FIELDS; field++)
        if (header->column_of[field] == column)
            return true;
    return false;
}

bool columns_plan(const sheet_header *header, job_columns *columns, fault *problem)
{
    *columns =
        (job_columns){ header, must_have(calloc(header->row.count, sizeof(data_column))), 0 };
    for (size_t column = 0; column < header->row.count; column++)
        if (header->row.cells[column].length > 0 && !is_field_column(header, column) &&
            !plan_data_column(columns, column, problem))
            return false;
    if (!has_field(header, FIELD_ID))
        return FAIL(problem, FAULT_INVALID, "the header has no column named id");
    if (!has_field(header, FIELD_AMOUNT) && !has_field(header, FIELD_KIND))
        return FAIL(problem, FAULT_INVALID,
                    "the header has no column named amount or amount_minor");
    data_column *data = columns->data;
    qsort(data, columns->data_count, sizeof *data, compare_names);
    for (size_t i = 1; i < columns->data_count; i++)
        if (span_equals(buffer_span(&data[i - 1].name), buffer_span(&data[i].name)))
            return FAIL(problem, FAULT_INVALID, "columns %zu and %zu are both named %.64s",
                        data[i - 1].column + 1, data[i].column + 1, buffer_text(&data[i].name));
    return true;
}

void columns_free(job_columns *columns)
{
    for (size_t i = 0; i < columns->data_count; i++) {
        buffer_free(&columns->data[i].name);
        buffer_free(&columns->data[i].member);
    }
    free(columns->data);
    *columns = (job_columns){ 0 };
}

static bool check_data_cell(span cell, bool kind_is_stated, fault *problem)
{
    /* Whatever its column is called, this row must not become a charge. */
    if (!kind_is_stated && heading_is(cell, "refund"))
        return FAIL(problem, FAULT_INVALID,
                    "it says refund, but the row would be charged: a column named kind must say "
                    "which rows are charges and which refunds");
    return cell_check_intact(cell, problem);
}

static bool add_members(const job_columns *columns, const cell_row *row, json_t *object,
                        fault *problem)
{
    for (size_t i = 0; i < columns->data_count; i++) {
        const char *name = buffer_text(&columns->data[i].name);
        span cell = row->cells[columns->data[i].column];
        if (cell.length == 0)
            continue;
        const json_t *other = json_object_get(object, name);
        if (other != NULL && !span_equals(json_span(other), cell))
            return FAIL(problem, FAULT_INVALID, "its \"%.64s\" disagrees with column %zu", name,
                        columns->data[i].column + 1);
        json_object_set_new(object, name, must_have(json_stringn(cell.bytes, cell.length)));
    }
    return true;
}

static bool write_merged(const job_columns *columns, const cell_row *row, size_t column,
                         buffer *out, fault *problem)
{
    json_t *object = json_read(row->cells[column], problem);
    bool written = object != NULL &&
                   (!json_is_object(object) || add_members(columns, row, object, problem)) &&
                   request_write_data(object, out, problem);
    json_decref(object);
    return written || columns_blame(columns, column, problem);
}

/* With the names sorted beforehand, plain strings need no tree. */
static bool write_flat(const job_columns *columns, const cell_row *row, buffer *out, fault *problem)
{
    buffer_add(out, "{", 1);
    for (size_t i = 0; i < columns->data_count; i++) {
        const data_column *entry = &columns->data[i];
        if (row->cells[entry->column].length == 0)
            continue;
        if (out->length > 1)
            buffer_add(out, ",", 1);
        buffer_add_span(out, buffer_span(&entry->member));
        json_add_string(out, row->cells[entry->column]);
        if (out->length >= JOB_DATA_MOST_BYTES) {
            fault_set(problem, FAULT_TOO_LARGE, "the job's data passes the limit of %d bytes",
                      JOB_DATA_MOST_BYTES);
            return columns_blame(columns, entry->column, problem);
        }
    }
    buffer_add(out, "}", 1);
    return sensitive_refuse(buffer_span(out), SENSITIVE_CARD_DATA, problem);
}

bool columns_write_data(const job_columns *columns, const cell_row *row, buffer *out,
                        fault *problem)
{
    bool kind_is_stated = row_cell(row, columns->header->column_of[FIELD_KIND]).length > 0;
    for (size_t i = 0; i < columns->data_count; i++)
        if (!check_data_cell(row->cells[columns->data[i].column], kind_is_stated, problem))
            return columns_blame(columns, columns->data[i].column, problem);
    buffer_cut(out, 0);
    size_t column = columns->header->column_of[FIELD_DATA];
    return row_cell(row, column).length > 0 ? write_merged(columns, row, column, out, problem)
                                            : write_flat(columns, row, out, problem);
}
