#include "gateway/adapter.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "gateway/http.h"

const adapter *adapter_for(gateway_type type)
{
    static const adapter *const adapters[GATEWAY_TYPES] = { [GATEWAY_HTTP] = &http_adapter };
    return adapters[type];
}

void request_add_header(outgoing_request *request, const char *beginning, const char *ending)
{
    buffer_add_text(&request->headers, beginning);
    buffer_add(&request->headers, ending, strlen(ending) + 1);
}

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

void adapter_keep_body(const gateway_settings *gateway, span body, buffer *out)
{
    static const char mask[] = "[secret]";
    span secret = span_of(gateway->api_key);
    size_t limit = out->length + GATEWAY_MOST_KEPT_BYTES;
    while (body.length > 0 && out->length < limit) {
        size_t most = body.length < limit - out->length ? body.length : limit - out->length;
        size_t plain = secret.length > 0 ? 0 : most;
        size_t hidden = 0;
        /* The search looks past the cut, so that a secret is not kept in part. */
        while (plain < most && (hidden = secret_length(body, plain, secret)) == 0)
            plain++;
        buffer_add_printable(out, (span){ body.bytes, plain });
        if (hidden == 0 || out->length + strlen(mask) > limit)
            return;
        buffer_add_text(out, mask);
        body = (span){ body.bytes + plain + hidden, body.length - plain - hidden };
    }
}
