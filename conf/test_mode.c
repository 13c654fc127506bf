#include "conf/test_mode.h"

#include <string.h>

#include "base/scan.h"
#include "conf/address.h"

static bool host_ends_with(const char *url, const char *ending)
{
    const char *host = url + strcspn(url, ":");
    host += strspn(host, ":/");
    size_t length = strcspn(host, ":/");
    return length >= strlen(ending) &&
           memcmp(host + length - strlen(ending), ending, strlen(ending)) == 0;
}

bool gateway_is_in_test_mode(const gateway_settings *gateway)
{
    if (host_ends_with(gateway->endpoint.url, "-test.adyen.com") ||
        host_ends_with(gateway->endpoint.url, ".alipaydev.com"))
        return true;
    span key = span_of(gateway->api_key);
    return span_begins_with(key, "sk_test_") || span_begins_with(key, "rk_test_");
}

bool gateway_is_on_loopback(const gateway_settings *gateway)
{
    web_address url;
    error unused;
    return address_parse_url(gateway->endpoint.url, &url, &unused) && url.loopback;
}
