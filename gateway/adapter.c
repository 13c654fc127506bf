#include "gateway/adapter.h"

#include <string.h>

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

void adapter_keep_body(const gateway_settings *gateway, span body, buffer *out)
{
    span secret = span_of(gateway->api_key);
    size_t limit = out->length + GATEWAY_MOST_KEPT_BYTES;
    while (body.length > 0 && out->length < limit) {
        /* The search looks past the cut, so that a secret is not kept in part. */
        const char *found =
            secret.length > 0 ? memmem(body.bytes, body.length, secret.bytes, secret.length) : NULL;
        size_t plain = found != NULL ? (size_t)(found - body.bytes) : body.length;
        size_t room = limit - out->length;
        buffer_add_printable(out, (span){ body.bytes, plain < room ? plain : room });
        if (found == NULL || out->length + strlen("[secret]") > limit)
            return;
        buffer_add_text(out, "[secret]");
        body = (span){ found + secret.length, body.length - plain - secret.length };
    }
}
