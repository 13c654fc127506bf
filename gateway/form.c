#include "gateway/form.h"

#include <curl/curl.h>
#include <string.h>

void percent_add(buffer *out, span text)
{
    /* To libcurl, a length of 0 means that the text is terminated. */
    char *escaped =
        must_have(curl_easy_escape(NULL, text.length > 0 ? text.bytes : "", (int)text.length));
    buffer_add_text(out, escaped);
    curl_free(escaped);
}

bool path_add_segment(buffer *path, span text)
{
    if (text.length == 0 || span_is(text, ".") || span_is(text, ".."))
        return false;
    percent_add(path, text);
    return true;
}

void form_put_span(buffer *out, const char *name, span value)
{
    if (out->length > 0 && out->bytes[out->length - 1] != '?')
        buffer_add_text(out, "&");
    percent_add(out, span_of(name));
    buffer_add_text(out, "=");
    percent_add(out, value);
}

void form_put_text(buffer *out, const char *name, const char *value)
{
    form_put_span(out, name, span_of(value));
}

void form_put_integer(buffer *out, const char *name, int64_t value)
{
    form_put_text(out, name, "");
    buffer_add_integer(out, value);
}

/* NULL if it holds a NUL. Release it with curl_free. */
static char *unescape(const char *text)
{
    int length = 0;
    char *plain = must_have(curl_easy_unescape(NULL, text, 0, &length));
    if (strlen(plain) == (size_t)length)
        return plain;
    curl_free(plain);
    return NULL;
}

static json_t *read_fields(span text, json_t *(*make_string)(const char *))
{
    buffer copy = { 0 };
    buffer_add_span(&copy, text);
    for (char *plus = copy.bytes; (plus = strchr(plus, '+')) != NULL;)
        *plus = ' ';
    json_t *fields = must_have(json_object());
    bool good = strlen(copy.bytes) == text.length;
    for (char *rest = copy.bytes; good && rest != NULL;) {
        char *field = strsep(&rest, "&");
        if (field[0] == '\0')
            continue;
        char *name = unescape(strsep(&field, "="));
        char *value = unescape(field != NULL ? field : "");
        good = name != NULL && value != NULL && json_object_get(fields, name) == NULL &&
               json_object_set_new(fields, name, make_string(value)) == 0;
        curl_free(name);
        curl_free(value);
    }
    buffer_free(&copy);
    if (good)
        return fields;
    json_decref(fields);
    return NULL;
}

json_t *form_read(span text)
{
    return read_fields(text, json_string);
}

json_t *form_read_bytes(span text)
{
    return read_fields(text, json_string_nocheck);
}
