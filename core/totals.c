#include "core/totals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"

total_line *totals_find(const total_list *sums, total_group group)
{
    for (size_t i = 0; i < sums->count; i++) {
        const total_group *each = &sums->lines[i].group;
        if (each->state == group.state && each->kind == group.kind &&
            each->result == group.result && currency_equals(each->currency, group.currency) &&
            (group.label == NULL || strcmp(each->label, group.label) == 0))
            return &sums->lines[i];
    }
    return NULL;
}

total_line *totals_add(total_list *sums, total_group group, int64_t count, minor_total minor_units)
{
    total_line *line = totals_find(sums, group);
    if (line == NULL) {
        sums->lines = must_have(reallocarray(sums->lines, sums->count + 1, sizeof *line));
        line = &sums->lines[sums->count++];
        group.label = must_have(strdup(group.label != NULL ? group.label : ""));
        *line = (total_line){ .group = group };
    }
    line->count += count;
    line->minor_units += minor_units;
    return line;
}

void totals_add_request(total_list *sums, job_state state, const job_request *request)
{
    money amount = request->amount;
    total_group group = { .state = state, .kind = request->kind, .currency = amount.currency };
    total_line *line = totals_add(sums, group, 1, amount.minor_units);
    if (amount.minor_units > line->largest) {
        line->largest = amount.minor_units;
        line->largest_id = request->id;
    }
}

static int compare_lines(const void *first, const void *second)
{
    const total_group *left = &((const total_line *)first)->group;
    const total_group *right = &((const total_line *)second)->group;
    if (left->state != right->state)
        return (int)left->state - (int)right->state;
    if (left->kind != right->kind)
        return (int)left->kind - (int)right->kind;
    return strcmp(left->currency.code, right->currency.code);
}

void totals_sort(total_list *sums)
{
    if (sums->count > 0)
        qsort(sums->lines, sums->count, sizeof *sums->lines, compare_lines);
}

void totals_free(total_list *sums)
{
    for (size_t i = 0; i < sums->count; i++)
        free((char *)sums->lines[i].group.label);
    free(sums->lines);
    *sums = (total_list){ 0 };
}

int64_t totals_count_in(const total_list *sums, job_state state)
{
    int64_t count = 0;
    for (size_t i = 0; i < sums->count; i++)
        count += sums->lines[i].group.state == state ? sums->lines[i].count : 0;
    return count;
}

amount_text total_format(const total_line *line)
{
    return decimal_format(line->minor_units, currency_decimals(line->group.currency));
}

json_t *totals_to_json(total_list *sums)
{
    totals_sort(sums);
    json_t *array = must_have(json_array());
    for (size_t i = 0; i < sums->count; i++) {
        const total_line *line = &sums->lines[i];
        const char *code = line->group.currency.code;
        amount_text amount = total_format(line);
        bool has_amount = code[0] != '\0';
        json_t *object =
            json_pack("{ss ss ss? sI ss?}", "state", job_state_name(line->group.state), "kind",
                      job_kind_name(line->group.kind), "currency", has_amount ? code : NULL,
                      "count", (json_int_t)line->count, "amount", has_amount ? amount.text : NULL);
        json_array_append_new(array, must_have(object));
    }
    return array;
}

void totals_put(buffer *out, total_list *sums)
{
    json_t *array = totals_to_json(sums);
    buffer text = { 0 };
    json_add_compact(&text, array);
    json_put_raw(out, "totals", buffer_span(&text));
    buffer_free(&text);
    json_decref(array);
}

/* A total may have more digits than decimal_parse takes. It has exactly its currency's decimals. */
static minor_total parse_total(span text)
{
    minor_total minor_units = 0;
    for (size_t i = 0; i < text.length; i++)
        if (isdigit((unsigned char)text.bytes[i]))
            minor_units = minor_units * 10 + (text.bytes[i] - '0');
    return minor_units;
}

void totals_add_json(total_list *sums, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *object = json_array_get(array, i);
        span kind = json_span(json_object_get(object, "kind"));
        total_group group = { 0 };
        while (group.kind < JOB_KINDS && !span_is(kind, job_kind_name(group.kind)))
            group.kind++;
        error ignored;
        if (job_state_parse(json_span(json_object_get(object, "state")), &group.state, &ignored) &&
            TEXT_COPY(group.currency.code, json_span(json_object_get(object, "currency"))))
            totals_add(sums, group, json_integer_value(json_object_get(object, "count")),
                       parse_total(json_span(json_object_get(object, "amount"))));
    }
}
