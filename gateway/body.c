/* The body of a gateway's answer or callback, as text and as JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uniconv.h>
#include <unistr.h>

#include "base/scan.h"
#include "gateway/reading.h"

static bool is_utf8(span text)
{
    return text.length == 0 || u8_check((const uint8_t *)text.bytes, text.length) == NULL;
}

span body_decode(span bytes, const char *encoding, buffer *storage)
{
    if (encoding == NULL || is_utf8(bytes))
        return bytes;
    size_t length = 0;
    uint8_t *decoded = u8_conv_from_encoding(encoding, iconveh_error, bytes.bytes, bytes.length,
                                             NULL, NULL, &length);
    if (decoded == NULL)
        return bytes;
    buffer_cut(storage, 0);
    buffer_add_span(storage, (span){ (const char *)decoded, length });
    free(decoded);
    return buffer_span(storage);
}

span body_text(const incoming_message *message, const char *usual_encoding, buffer *storage)
{
    span bytes = message->body;
    if (is_utf8(bytes))
        return bytes;
    if (span_begins_with(bytes, "\xff\xfe") || span_begins_with(bytes, "\xfe\xff"))
        return body_decode(bytes, "UTF-16", storage);
    static const char parameter[] = "charset=";
    span type = message_header(message, "Content-Type");
    const char *value = type.length > 0 ? strcasestr(type.bytes, parameter) : NULL;
    value = value != NULL ? value + strlen(parameter) : "";
    value += *value == '"';
    /* After a slash come iconv's ways to drop or replace what it cannot read. */
    char charset[32];
    if (TEXT_COPY(charset, ((span){ value, strcspn(value, "\"; /") })) && charset[0] != '\0')
        bytes = body_decode(bytes, charset, storage);
    return body_decode(bytes, usual_encoding, storage);
}

/* The length of the string, the number or the other one byte that `text` begins with. */
static size_t token_length(span text)
{
    size_t end = 1;
    if (text.bytes[0] == '"') {
        while (end < text.length && text.bytes[end] != '"')
            end += text.bytes[end] == '\\' ? 2 : 1;
        return end < text.length ? end + 1 : text.length;
    }
    if (span_has(SPAN_LITERAL("-0123456789"), text.bytes[0]))
        while (end < text.length && span_has(SPAN_LITERAL("0123456789+-.eE"), text.bytes[end]))
            end++;
    return end;
}

static bool is_long_integer(span token)
{
    span digits = span_after(token, token.bytes[0] == '-' ? 1 : 0);
    for (size_t i = 0; i < digits.length; i++)
        if (digits.bytes[i] < (i == 0 ? '1' : '0') || digits.bytes[i] > '9')
            return false;
    int64_t value = 0;
    return digits.length > 0 && !span_to_integer(token, INT64_MIN, INT64_MAX, &value);
}

static span without_mark(span text)
{
    return span_begins_with(text, "\ufeff") ? span_after(text, strlen("\ufeff")) : text;
}

bool body_begins_as_json(const incoming_message *message)
{
    buffer storage = { 0 };
    span text = without_mark(body_text(message, NULL, &storage));
    while (text.length > 0 && span_has(SPAN_LITERAL(" \t\r\n"), text.bytes[0]))
        text = span_after(text, 1);
    bool begins = span_begins_with(text, "{") || span_begins_with(text, "[");
    buffer_free(&storage);
    return begins;
}

static json_t *parse(span text, error *problem)
{
    json_t *body = json_read(text, problem);
    if (body != NULL)
        return body;
    /* jansson can only refuse long integers, or round every integer to a double. */
    buffer quoted = { 0 };
    for (span rest = text; rest.length > 0;) {
        span token = { rest.bytes, token_length(rest) };
        const char *quote = is_long_integer(token) ? "\"" : "";
        buffer_add_text(&quoted, quote);
        buffer_add_span(&quoted, token);
        buffer_add_text(&quoted, quote);
        rest = span_after(rest, token.length);
    }
    if (quoted.length > text.length)
        body = json_read(buffer_span(&quoted), problem);
    buffer_free(&quoted);
    /* What jansson quotes has lost its name, and may be a part of a secret. */
    char *excerpt = body == NULL ? strstr(problem->text, " near '") : NULL;
    if (excerpt != NULL)
        *excerpt = '\0';
    return body;
}

json_t *body_read(const incoming_message *message, const char *usual_encoding, answer *said)
{
    buffer storage = { 0 };
    error problem;
    json_t *body = parse(without_mark(body_text(message, usual_encoding, &storage)), &problem);
    buffer_free(&storage);
    if (json_is_object(body) || json_is_array(body))
        return body;
    if (body != NULL)
        TEXT_COPY(said->flaw, SPAN_LITERAL("its body is not an object or an array"));
    else
        snprintf(said->flaw, sizeof said->flaw, "its body cannot be read: %.100s",
                 message->body.length > 0 ? problem.text : "it is empty");
    json_decref(body);
    return NULL;
}
