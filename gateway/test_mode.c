#include "gateway/test_mode.h"

#include <string.h>

#include "conf/address.h"
#include "gateway/registry.h"

static bool host_ends_with(const char *url, const char *ending)
{
    const char *host = url + strcspn(url, ":");
    host += strspn(host, ":/");
    size_t length = strcspn(host, ":/");
    return length >= strlen(ending) &&
           memcmp(host + length - strlen(ending), ending, strlen(ending)) == 0;
}

/* Every vendor's marks count, whatever the type: a generic one may be pointed at any of them. */
bool gateway_is_in_test_mode(const gateway_settings *gateway)
{
    const gateway_descriptor *vendor = NULL;
    for (gateway_type type = 0; (vendor = descriptor_of(type)) != NULL; type++) {
        if (vendor->test_host_suffix != NULL &&
            host_ends_with(gateway->endpoint.url, vendor->test_host_suffix))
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
