#include "sandbox/custom_events.h"

#include <stdio.h>
#include <string.h>

#include "base/crypto.h"
#include "base/json.h"

static const char event_letters[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-";

static const char *kept(mock_gateway *gateway, const char *name)
{
    return index_name(index_get(&gateway->event_names, name, 1));
}

/* As from the gateway's console: it has a key of the gateway's making, and its charge's reference.
 */
static booking refund_of(mock_gateway *gateway, booking *charge, int64_t amount_minor)
{
    booking refund = { .kind = BOOK_REFUND,
                       .status = BOOKING_SUCCEEDED,
                       .before = BOOKING_SUCCEEDED,
                       .reference = charge->reference,
                       .amount_minor = amount_minor,
                       .charge = charge,
                       .time = clock_wall() };
    snprintf(refund.id, sizeof refund.id, "%.16s", nonce_make().text);
    memcpy(refund.currency, charge->currency, sizeof refund.currency);
    refund.key = kept(gateway, refund.id);
    return refund;
}

bool events_post(mock_gateway *gateway, json_t *order, error *problem)
{
    const char *key = json_string_value(json_object_get(order, "key"));
    const char *event = json_string_value(json_object_get(order, "event"));
    const json_t *refunded = json_object_get(order, "refund_minor");
    booking *entry = key != NULL ? books_find_key(&gateway->books, key) : NULL;
    if (gateway->callbacks == NULL)
        return FAIL(problem, ERROR_INVALID, "events are posted only with --callback-url");
    if (entry == NULL)
        return FAIL(problem, ERROR_INVALID, "key must be in the books");
    if (event == NULL || event[0] == '\0' || event[strspn(event, event_letters)] != '\0' ||
        strlen(event) > MOST_EVENT_BYTES)
        return FAIL(problem, ERROR_INVALID, "event must be up to %d letters, digits and _.:-",
                    MOST_EVENT_BYTES);
    if (refunded != NULL && (entry->kind != BOOK_CHARGE || json_integer_value(refunded) <= 0))
        return FAIL(problem, ERROR_INVALID, "refund_minor must be above 0, and key a charge's");
    booking told =
        refunded != NULL ? refund_of(gateway, entry, json_integer_value(refunded)) : *entry;
    char serial[32];
    snprintf(serial, sizeof serial, "EVENT%011lld", (long long)++gateway->event_count);
    told.event = kept(gateway, event);
    told.event_id = kept(gateway, serial);
    callbacks_add(gateway->callbacks, &told);
    return true;
}
