#include "conf/parties.h"

#include <string.h>
#include <xxhash.h>

#include "conf/address.h"
#include "conf/values.h"

enum { RATE_DECIMALS = 3, RATE_UNIT = 1000, MOST_RATE = 1000000, MOST_SENDS = 1000000 };

static const duration not_zero = { 1 };

/* clang-format off */
#define PARTY_NAMES \
    "url", "allow_plain_http", "ca_file", "timeout", "concurrency", "backoff_min", "backoff_max"

static const char *const gateway_names[] = {
    "type", PARTY_NAMES, SECRET_NAMES("api_key"), SECRET_NAMES("callback_secret"),
    "idempotency_window", "query", "query_window", "settle_time", "query_first", "void",
    "rate", "max_sends", "review_after", "expire_after", "max_amount", "key_prefix", NULL,
};
/* clang-format on */
static const char *const receiver_names[] = { PARTY_NAMES, SECRET_NAMES("secret"), NULL };

const section_form gateway_form = { "gateway", true, gateway_names };
const section_form receiver_form = { "notify", true, receiver_names };

static const struct {
    const char *name;
    key_form key_form;
} types[GATEWAY_TYPES] = {
    [GATEWAY_HTTP] = { "http", { .least_bytes = 1, .most_bytes = 128, .punctuation = "-_.:" } },
};

/* A gateway's URL is a `base`, to which paths are added. */
static bool read_url(const section *part, bool base, party_settings *party, fault *problem)
{
    bool plain_allowed = false;
    web_address url;
    if (!setting_require(part, "url", problem) ||
        !setting_switch(part, "allow_plain_http", &plain_allowed, problem))
        return false;
    if (!address_parse_url(section_text(part, "url"), &url, problem))
        return BLAME(part, "url", problem);
    if (base && !url.bare)
        return REFUSE(part, "url", problem,
                      "it must have no user name, query or fragment; a credential goes in api_key");
    if (!url.encrypted && !url.loopback && !plain_allowed)
        return REFUSE(part, "url", problem,
                      "plain HTTP beyond this machine can be read and forged on the way: "
                      "use https://, or set allow_plain_http = true");
    span kept = span_of(url.text);
    while (base && kept.bytes[kept.length - 1] == '/')
        kept.length--;
    return TEXT_COPY(party->url, kept);
}

static bool read_backoff(const section *part, backoff *pace, fault *problem)
{
    if (!setting_duration(part, "backoff_min", not_zero, &pace->least, problem) ||
        !setting_duration(part, "backoff_max", not_zero, &pace->most, problem))
        return false;
    const char *culprit = section_text(part, "backoff_min") != NULL ? "backoff_min" : "backoff_max";
    return pace->least.ms <= pace->most.ms ||
           REFUSE(part, culprit, problem, "backoff_min (%s) must not be over backoff_max (%s)",
                  duration_format(pace->least).text, duration_format(pace->most).text);
}

static bool read_party(const section *part, party_settings *party, fault *problem)
{
    if (!party_name_parse(span_of(part->title), &party->name, problem))
        return BLAME(part, part->form->name, problem);
    return read_url(part, part->form == &gateway_form, party, problem) &&
           setting_file(part, "ca_file", party->ca_file, problem) &&
           setting_duration(part, "timeout", not_zero, &party->timeout, problem) &&
           setting_count(part, "concurrency", SETTINGS_MOST_CONCURRENCY, &party->concurrency,
                         problem) &&
           read_backoff(part, &party->backoff, problem);
}

static bool read_type(const section *part, gateway_type *type, fault *problem)
{
    const char *name = section_text(part, "type");
    *type = GATEWAY_HTTP;
    while (name != NULL && strcmp(name, types[*type].name) != 0)
        if (++*type == GATEWAY_TYPES)
            return REFUSE(part, "type", problem, "\"%s\" is not supported: the only type is \"%s\"",
                          name, types[GATEWAY_HTTP].name);
    return true;
}

static bool read_rate(const section *part, double *rate, fault *problem)
{
    int64_t units = 0;
    if (!setting_decimal(part, "rate", RATE_DECIMALS, &units, problem))
        return false;
    *rate = (double)units / RATE_UNIT;
    return *rate <= MOST_RATE || REFUSE(part, "rate", problem, "it must be at most %d", MOST_RATE);
}

static bool read_promises(const section *part, promises *made, fault *problem)
{
    if (!setting_duration(part, "idempotency_window", not_zero, &made->idempotency_window,
                          problem) ||
        !setting_switch(part, "query", &made->query, problem) ||
        !setting_duration(part, "settle_time", not_zero, &made->settle_time, problem))
        return false;
    if (!made->query)
        return section_text(part, "query_window") == NULL ||
               REFUSE(part, "query_window", problem, "it needs query = true");
    made->query_window = made->idempotency_window;
    return setting_duration(part, "query_window", not_zero, &made->query_window, problem);
}

static bool read_key_prefix(const section *part, key_prefix *prefix, fault *problem)
{
    const char *text = section_text(part, "key_prefix");
    party_name word = { "" };
    if (text != NULL && !party_name_parse(span_of(text), &word, problem))
        return BLAME(part, "key_prefix", problem);
    return TEXT_COPY(prefix->text, span_of(word.text));
}

/* Ledgers store this, so the way that it is derived must never change. */
static uint64_t account_of(const gateway_settings *gateway)
{
    buffer text = { 0 };
    buffer_printf(&text, "%s\n%s", types[gateway->type].name, gateway->party.url);
    uint64_t account = XXH3_64bits(text.bytes, text.length);
    buffer_free(&text);
    return account;
}

static bool read_terms(const section *part, gateway_settings *gateway, fault *problem)
{
    terms *fixed = &gateway->policy.terms;
    if (!read_promises(part, &fixed->promises, problem) ||
        !read_key_prefix(part, &fixed->prefix, problem))
        return false;
    fixed->account = account_of(gateway);
    fixed->key_form = types[gateway->type].key_form;
    terms_seal(fixed);
    return true;
}

static bool read_policy(const section *part, policy *rules, fault *problem)
{
    return setting_switch(part, "query_first", &rules->query_first, problem) &&
           (!rules->query_first || rules->terms.promises.query ||
            REFUSE(part, "query_first", problem, "it needs query = true")) &&
           setting_switch(part, "void", &rules->voids, problem) &&
           setting_count(part, "max_sends", MOST_SENDS, &rules->max_sends, problem) &&
           setting_duration(part, "review_after", not_zero, &rules->review_after, problem) &&
           setting_duration(part, "expire_after", not_zero, &rules->expire_after, problem) &&
           setting_decimal(part, "max_amount", MAX_AMOUNT_DECIMALS, &rules->max_amount, problem);
}

bool gateway_settings_read(const section *part, duration lease_grace, gateway_settings *gateway,
                           fault *problem)
{
    party_settings *party = &gateway->party;
    party->timeout = SECONDS(30);
    party->concurrency = 64;
    party->backoff = (backoff){ SECONDS(1), MINUTES(10) };
    if (!read_type(part, &gateway->type, problem) || !read_party(part, party, problem) ||
        !read_rate(part, &party->rate, problem))
        return false;

    gateway->policy = (policy){
        .max_sends = 10,
        .timeout = party->timeout,
        .lease_grace = lease_grace,
        .review_after = HOURS(24),
        .backoff = party->backoff,
    };
    return read_terms(part, gateway, problem) && read_policy(part, &gateway->policy, problem) &&
           setting_secret(part, "api_key", gateway->api_key, problem) &&
           setting_webhook_secret(part, "callback_secret", &gateway->callback_secret, problem);
}

bool receiver_settings_read(const section *part, receiver_settings *receiver, fault *problem)
{
    receiver->party.timeout = SECONDS(15);
    receiver->party.concurrency = 32;
    receiver->party.backoff = (backoff){ SECONDS(5), HOURS(1) };
    return read_party(part, &receiver->party, problem) &&
           setting_webhook_secret(part, "secret", &receiver->secret, problem) &&
           (receiver->secret.length > 0 || setting_require(part, "secret", problem));
}
