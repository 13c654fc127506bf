#include "conf/types/profile.h"

static const duration not_zero = { 1 };

static bool read_promises(const section *part, policy *rules, fault *problem)
{
    promises *made = &rules->terms.promises;
    if (!setting_duration(part, "idempotency_window", not_zero, &made->idempotency_window,
                          problem) ||
        !setting_switch(part, "query", &made->query, problem) ||
        !setting_duration(part, "settle_time", not_zero, &made->settle_time, problem) ||
        !setting_switch(part, "query_first", &rules->query_first, problem))
        return false;
    if (!made->query && section_text(part, "query_window") != NULL)
        return REFUSE(part, "query_window", problem, "it needs query = true");
    if (!made->query)
        return !rules->query_first || REFUSE(part, "query_first", problem, "it needs query = true");
    made->query_window = made->idempotency_window;
    return setting_duration(part, "query_window", not_zero, &made->query_window, problem);
}

static bool read_http(const section *part, gateway_settings *gateway, buffer *merchant,
                      fault *problem)
{
    (void)merchant;
    char callback_secret[SETTINGS_SECRET_BYTES] = "";
    return read_promises(part, &gateway->policy, problem) &&
           setting_switch(part, "void", &gateway->policy.voids, problem) &&
           gateway_read_secret(part, "api_key", gateway, gateway->api_key, problem) &&
           gateway_read_secret(part, "callback_secret", gateway, callback_secret, problem) &&
           setting_webhook_secret(part, "callback_secret", &gateway->as.http.callback_secret,
                                  problem);
}

static const char *const names[] = {
    SECRET_NAMES("api_key"),
    SECRET_NAMES("callback_secret"),
    PROMISE_NAMES,
    "query_first",
    "void",
    NULL,
};

const gateway_profile http_profile = {
    .name = "http",
    .settings = names,
    .policy.terms.key_form = { .least_bytes = 1, .most_bytes = 128, .punctuation = "-_.:" },
    .read = read_http,
};
