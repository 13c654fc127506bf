#include "tests/support/inspect.h"

#include <stdlib.h>
#include <string.h>

static void release_json(void *value)
{
    json_decref(value);
}

static json_t *new_array(void)
{
    return keep(json_array(), release_json);
}

json_t *parsed(const char *text)
{
    return keep(json_loads(text, JSON_DECODE_ANY, NULL), release_json);
}

json_t *parsed_lines(const char *text)
{
    json_t *lines = new_array();
    while (*text != '\0') {
        const char *end = strchrnul(text, '\n');
        json_t *line = json_loadb(text, (size_t)(end - text), 0, NULL);
        if (line != NULL)
            json_array_append_new(lines, line);
        text = *end == '\n' ? end + 1 : end;
    }
    return lines;
}

const char *dumped(const json_t *value)
{
    if (value == NULL)
        return "";
    return keep(must_have(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT)), free);
}

static json_t *step_into(json_t *value, span name)
{
    if (!json_is_array(value))
        return json_object_getn(value, name.bytes, name.length);
    int64_t size = (int64_t)json_array_size(value);
    int64_t index = 0;
    if (!span_to_integer(name, -size, size - 1, &index))
        return NULL;
    return json_array_get(value, (size_t)(index < 0 ? size + index : index));
}

json_t *value_at(json_t *value, const char *path)
{
    while (value != NULL && *path != '\0') {
        size_t length = strcspn(path, ".");
        value = step_into(value, (span){ path, length });
        path += path[length] == '.' ? length + 1 : length;
    }
    return value;
}

const char *text_at(json_t *value, const char *path)
{
    json_t *member = value_at(value, path);
    return json_is_string(member) ? json_string_value(member) : dumped(member);
}

bool is_at(json_t *value, const char *path, const char *text)
{
    return strcmp(text_at(value, path), text) == 0;
}

int64_t integer_at(json_t *value, const char *path)
{
    json_t *member = value_at(value, path);
    if (!json_is_integer(member))
        give_up("no integer at %s in:\n%.4000s", path, dumped(value));
    return json_integer_value(member);
}

int64_t unix_ms_at(json_t *value, const char *path)
{
    wall_time time;
    error problem;
    if (!wall_time_parse(span_of(text_at(value, path)), &time, &problem))
        give_up("no time at %s in:\n%.4000s", path, dumped(value));
    return time.unix_ms;
}

json_t *rows_where(json_t *rows, const char *path, const char *text)
{
    json_t *chosen = new_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (is_at(json_array_get(rows, i), path, text))
            json_array_append(chosen, json_array_get(rows, i));
    return chosen;
}

size_t count_where(json_t *rows, const char *path, const char *text)
{
    return json_array_size(rows_where(rows, path, text));
}

const char *column_of(json_t *rows, const char *path)
{
    buffer column = { 0 };
    for (size_t i = 0; i < json_array_size(rows); i++)
        buffer_printf(&column, "%s%s", i > 0 ? " " : "", text_at(json_array_get(rows, i), path));
    return keep_text(&column);
}

void check_at(json_t *value, const char *path, const char *text, const char *file, int line)
{
    if (!is_at(value, path, text))
        give_up("%s:%d: %s is \"%.500s\", not \"%s\", in:\n%.6000s", file, line, path,
                text_at(value, path), text, dumped(value));
}
