#include "client/transfer.h"

#include <string.h>

struct curl_slist *transfer_headers(const outgoing_request *request)
{
    struct curl_slist *headers = NULL;
    for (size_t at = 0; at < request->headers.length; at += strlen(request->headers.bytes + at) + 1)
        headers = must_have(curl_slist_append(headers, request->headers.bytes + at));
    return headers;
}

static size_t add_to_body(const char *bytes, size_t size, size_t count, void *body)
{
    buffer_add(body, bytes, size * count);
    return size * count;
}

void transfer_keep_reply(CURL *transfer, buffer *body)
{
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, add_to_body);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, body);
}
