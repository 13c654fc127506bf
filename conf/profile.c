#include "conf/profile.h"

#include <xxhash.h>

bool gateway_add_secret(gateway_settings *gateway, span secret)
{
    for (uint32_t i = 0; i < gateway->secret_count; i++)
        if (span_is(secret, gateway->secrets[i]))
            return true;
    if (gateway->secret_count == GATEWAY_MOST_SECRETS ||
        !TEXT_COPY(gateway->secrets[gateway->secret_count], secret))
        return false;
    gateway->secret_count += secret.length > 0;
    return true;
}

bool gateway_read_secret(const section *part, const char *name, gateway_settings *gateway,
                         char value[SETTINGS_SECRET_BYTES], error *problem)
{
    return setting_secret(part, name, value, problem) &&
           (gateway_add_secret(gateway, span_of(value)) ||
            REFUSE(part, name, problem, "a gateway has at most %d secrets", GATEWAY_MOST_SECRETS));
}

void gateway_add_fingerprint(gateway_settings *gateway, kind_set kinds, span text)
{
    uint64_t *request_fingerprint = gateway->policy.request_fingerprint;
    for (job_kind kind = 0; kind < JOB_KINDS; kind++)
        if ((kinds & KIND_BIT(kind)) != 0)
            request_fingerprint[kind] =
                XXH3_64bits_withSeed(text.bytes, text.length, request_fingerprint[kind]);
}
