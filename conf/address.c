#include "conf/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

static bool is_bracketed(span host)
{
    return host.length >= 2 && host.bytes[0] == '[' && host.bytes[host.length - 1] == ']';
}

static span without_brackets(span host)
{
    return is_bracketed(host) ? (span){ host.bytes + 1, host.length - 2 } : host;
}

bool address_parse(const char *text, listener_settings *listener, error *problem)
{
    const char *colon = strrchr(text, ':');
    span host = { text, colon != NULL ? (size_t)(colon - text) : 0 };
    if (span_is(host, "localhost"))
        host = SPAN_LITERAL("127.0.0.1");
    struct in6_addr numeric;
    int64_t port = 0;
    if (colon == NULL || !span_to_integer(span_of(colon + 1), 0, UINT16_MAX, &port) ||
        !TEXT_COPY(listener->host, without_brackets(host)) ||
        inet_pton(is_bracketed(host) ? AF_INET6 : AF_INET, listener->host, &numeric) != 1)
        return FAIL(problem, ERROR_INVALID,
                    "it must be a numeric address and a port, as in 127.0.0.1:7411 or [::1]:7411");
    listener->port = (uint16_t)port;
    return true;
}

bool address_is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return memcmp(&six, &in6addr_loopback, sizeof six) == 0;
    return strcmp(host, "localhost") == 0;
}

/* False if the URL has no such part, or it does not fit. */
static bool copy_part(CURLU *parsed, CURLUPart part, char target[SETTINGS_URL_BYTES])
{
    char *text = NULL;
    bool copied = curl_url_get(parsed, part, &text, CURLU_NO_DEFAULT_PORT) == CURLUE_OK &&
                  text_copy(target, SETTINGS_URL_BYTES, span_of(text));
    curl_free(text);
    return copied;
}

static bool describe_url(CURLU *parsed, const char *text, web_address *url, error *problem)
{
    char part[SETTINGS_URL_BYTES] = "";
    copy_part(parsed, CURLUPART_SCHEME, part);
    url->encrypted = strcmp(part, "https") == 0;
    if (!url->encrypted && strcmp(part, "http") != 0)
        return FAIL(problem, ERROR_INVALID, "it must begin with https:// or http://");
    url->bare = !copy_part(parsed, CURLUPART_USER, part) && strpbrk(text, "?#") == NULL;

    copy_part(parsed, CURLUPART_HOST, part);
    for (char *letter = part; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    char host[SETTINGS_URL_BYTES];
    url->loopback = TEXT_COPY(host, without_brackets(span_of(part))) && address_is_loopback(host);

    if (curl_url_set(parsed, CURLUPART_HOST, part, 0) != CURLUE_OK ||
        curl_url_set(parsed, CURLUPART_FRAGMENT, NULL, 0) != CURLUE_OK ||
        !copy_part(parsed, CURLUPART_URL, url->text))
        return FAIL(problem, ERROR_INVALID, "it must have a host, and be under %d bytes",
                    SETTINGS_URL_BYTES);
    return true;
}

bool address_parse_url(const char *text, web_address *url, error *problem)
{
    CURLU *parsed = must_have(curl_url());
    CURLUcode result = curl_url_set(parsed, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    bool good = result == CURLUE_OK
                    ? describe_url(parsed, text, url, problem)
                    : FAIL(problem, ERROR_INVALID, "it is not a URL like https://example.com (%s)",
                           curl_url_strerror(result));
    curl_url_cleanup(parsed);
    return good;
}
