/* Keeping credentials out of all that is stored or shown. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "gateway/adapter.h"

/* How many bytes at the start of `text` spell the character: as itself, or as JSON or a URL may
 * escape it. 0 if they do not. */
static size_t spelling_length(span text, char character)
{
    if (text.bytes[0] == '\\' && text.length > 1 && text.bytes[1] == character)
        return 2;
    if (text.bytes[0] == '\\' || text.bytes[0] == '%') {
        char escape[8];
        size_t length = (size_t)snprintf(escape, sizeof escape, "%s%02x",
                                         text.bytes[0] == '%' ? "%" : "\\u00", (uint8_t)character);
        if (length <= text.length && strncasecmp(text.bytes, escape, length) == 0)
            return length;
    }
    return text.bytes[0] == character ? 1 : 0;
}

/* How many bytes from `start` on spell the whole secret, which is not empty; 0 if they do not. */
static size_t secret_length(span body, size_t start, span secret)
{
    /* As it is, first, since a part of it may look like an escape. */
    if (body.bytes[start] == secret.bytes[0] && secret.length <= body.length - start &&
        memcmp(body.bytes + start, secret.bytes, secret.length) == 0)
        return secret.length;
    size_t end = start;
    for (size_t i = 0; i < secret.length; i++) {
        span rest = { body.bytes + end, body.length - end };
        size_t length = rest.length > 0 ? spelling_length(rest, secret.bytes[i]) : 0;
        if (length == 0)
            return 0;
        end += length;
    }
    return end - start;
}

/* The same for the text of a JSON string that begins at `start`, if it is the member `name`. */
static size_t member_length(span body, size_t start, const char *name)
{
    size_t end = start;
    if (start == 0 || body.bytes[--end] != '"')
        return 0;
    while (end > 0 && memchr(": \t\r\n", body.bytes[end - 1], strlen(": \t\r\n")) != NULL)
        end--;
    size_t length = strlen(name);
    if (end < length + 2 || body.bytes[end - 1] != '"' || body.bytes[end - length - 2] != '"' ||
        memcmp(body.bytes + end - length - 1, name, length) != 0)
        return 0;
    for (end = start; end < body.length && body.bytes[end] != '"'; end++)
        end += body.bytes[end] == '\\' && end + 1 < body.length;
    return end - start;
}

static size_t hidden_length(const gateway_settings *gateway, const char *member, span body,
                            size_t start)
{
    size_t longest = member != NULL ? member_length(body, start, member) : 0;
    char first = body.bytes[start];
    for (uint32_t i = 0; i < gateway->secret_count; i++) {
        const char *secret = gateway->secrets[i];
        bool may_begin = first == secret[0] || first == '\\' || first == '%';
        size_t length = may_begin ? secret_length(body, start, span_of(secret)) : 0;
        longest = length > longest ? length : longest;
    }
    return longest;
}

void adapter_strike_secrets(const gateway_settings *gateway, span text, size_t most_bytes,
                            buffer *out)
{
    static const char mask[] = ADAPTER_MASK;
    const char *member = adapter_for(gateway->type)->secret_member;
    bool has_secrets = gateway->secret_count > 0 || member != NULL;
    size_t limit = out->length + most_bytes;
    while (text.length > 0 && out->length < limit) {
        size_t most = text.length < limit - out->length ? text.length : limit - out->length;
        size_t plain = has_secrets ? 0 : most;
        size_t hidden = 0;
        /* The search looks past the cut, so that a secret is not kept in part. */
        while (plain < most && (hidden = hidden_length(gateway, member, text, plain)) == 0)
            plain++;
        buffer_add_printable(out, (span){ text.bytes, plain });
        if (hidden == 0 || out->length + strlen(mask) > limit)
            return;
        buffer_add_text(out, mask);
        text = (span){ text.bytes + plain + hidden, text.length - plain - hidden };
    }
}

void adapter_keep_body(const gateway_settings *gateway, span body, buffer *out)
{
    adapter_strike_secrets(gateway, body, GATEWAY_MOST_KEPT_BYTES, out);
}

void adapter_clean_answer(const gateway_settings *gateway, answer *said)
{
    if (said->code.text[0] == '\0')
        return;
    buffer kept = { 0 };
    adapter_strike_secrets(gateway, span_of(said->code.text), sizeof said->code.text - 1, &kept);
    TEXT_COPY(said->code.text, buffer_span(&kept));
    buffer_free(&kept);
}
