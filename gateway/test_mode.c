#include "gateway/test_mode.h"

#include <string.h>

#include "conf/address.h"
#include "gateway/registry.h"

/* Every vendor's marks count, whatever the type: a generic one may be pointed at any of them. */
bool gateway_is_in_test_mode(const gateway_settings *gateway)
{
    const char *host = gateway->endpoint.url + strcspn(gateway->endpoint.url, ":");
    host += strspn(host, ":/");
    size_t length = strcspn(host, ":/");
    const gateway_descriptor *vendor = NULL;
    for (gateway_type type = 0; (vendor = descriptor_of(type)) != NULL; type++) {
        span suffix = span_of(vendor->test_host_suffix);
        if (suffix.length > 0 && length >= suffix.length &&
            memcmp(host + length - suffix.length, suffix.bytes, suffix.length) == 0)
            return true;
        for (const char *const *prefix = vendor->test_key_prefixes; *prefix != NULL; prefix++)
            if (strncmp(gateway->api_key, *prefix, strlen(*prefix)) == 0)
                return true;
    }
    return false;
}

bool gateway_is_on_loopback(const gateway_settings *gateway)
{
    web_address url;
    error unused;
    return address_parse_url(gateway->endpoint.url, &url, &unused) && url.loopback;
}
