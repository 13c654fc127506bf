#include "gateway/fetching.h"

#include <curl/curl.h>
#include <string.h>

#include "gateway/reading.h"
#include "gateway/registry.h"
#include "tabular/cell_text.h"

fetch_step statement_take_url(statement_order *order, json_t *body, const char *pointer,
                              error *problem)
{
    if (READ_GIVEN(body, pointer, order->url))
        return FETCH_DOWNLOAD;
    error_set(problem, ERROR_UNAVAILABLE, "its answer has no link to the statement");
    return FETCH_FAILED;
}

fetch_step statement_refused(const incoming_message *reply, error *problem)
{
    error_set(problem, ERROR_UNAVAILABLE, "it answered HTTP %u", reply->status);
    return FETCH_FAILED;
}

typedef struct {
    char scheme[8];
    char host[256];
    char port[8]; /* empty for the scheme's own */
} url_origin;

/* A part that the URL lacks gives the empty text. */
static bool copy_part(CURLU *url, CURLUPart which, char *target, size_t size)
{
    char *part = NULL;
    (void)curl_url_get(url, which, &part, CURLU_NO_DEFAULT_PORT);
    bool fits = text_copy(target, size, span_of(part));
    curl_free(part);
    return fits;
}

/* libcurl takes it apart, so that what is judged here is what it would connect to. */
static bool take_apart(const char *text, url_origin *origin, buffer *target)
{
    CURLU *url = must_have(curl_url());
    char path[sizeof((statement_order *)NULL)->url];
    char query[sizeof path];
    bool whole = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                 copy_part(url, CURLUPART_SCHEME, origin->scheme, sizeof origin->scheme) &&
                 copy_part(url, CURLUPART_HOST, origin->host, sizeof origin->host) &&
                 copy_part(url, CURLUPART_PORT, origin->port, sizeof origin->port) &&
                 copy_part(url, CURLUPART_PATH, path, sizeof path) &&
                 copy_part(url, CURLUPART_QUERY, query, sizeof query);
    curl_url_cleanup(url);
    if (whole && target != NULL)
        buffer_printf(target, "%s%s%s", path, query[0] != '\0' ? "?" : "", query);
    return whole && (strcmp(origin->scheme, "http") == 0 || strcmp(origin->scheme, "https") == 0);
}

static bool is_listed(const url_origin *origin, const char *hosts)
{
    return origin->port[0] == '\0' && word_is_among(span_of(origin->host), hosts);
}

bool statement_download_place(const statement_order *order, download_place *place, error *problem)
{
    const statement_source *source = descriptor_of(order->gateway->type)->statement_source;
    url_origin home;
    url_origin link;
    if (!take_apart(order->gateway->endpoint.url, &home, NULL) ||
        !take_apart(order->url, &link, &place->target))
        return FAIL(problem, ERROR_UNAVAILABLE, "its link to the statement is no HTTP URL");
    /* Some gateways' links are plain HTTP, and a statement can settle jobs. */
    bool secure = strcmp(home.scheme, "https") == 0;
    if (secure)
        TEXT_COPY(link.scheme, span_of(home.scheme));
    bool same = strcmp(link.scheme, home.scheme) == 0 && strcasecmp(link.host, home.host) == 0 &&
                strcmp(link.port, home.port) == 0;
    place->is_own = same || (secure && is_listed(&home, source->own_hosts) &&
                             is_listed(&link, source->own_hosts));
    buffer_printf(&place->origin, "%s://%s%s%s", link.scheme, link.host,
                  link.port[0] != '\0' ? ":" : "", link.port);
    return place->is_own || (secure && source->authorise == NULL) ||
           FAIL(problem, ERROR_UNAVAILABLE,
                "its link to the statement leads to %s, which is not the gateway's own host, so it "
                "was not followed",
                place->origin.bytes);
}
