/* What each type of event says of the payment that it names. */
#include "gateway/event_types.h"
#include "gateway/reading.h"
#include "gateway/stripe/parts.h"

typedef struct {
    const char *type;
    concern concern;
    bool shows_status; /* of the intent or refund itself */
} event_meaning;

static const event_meaning meanings[] = {
    { "payment_intent.succeeded", CONCERN_NONE, true },
    { "payment_intent.processing", CONCERN_NONE, true },
    { "payment_intent.requires_action", CONCERN_NONE, true },
    { "payment_intent.amount_capturable_updated", CONCERN_NONE, true },
    { "payment_intent.partially_funded", CONCERN_NONE, true },
    { "payment_intent.payment_failed", CONCERN_FAILURE, true },
    { "payment_intent.canceled", CONCERN_FAILURE, true },
    { "refund.created", CONCERN_NONE, true },
    { "refund.updated", CONCERN_NONE, true },
    { "refund.failed", CONCERN_NONE, true },
    { "charge.refund.updated", CONCERN_NONE, true },
    { "charge.failed", CONCERN_FAILURE, false },
    { "charge.expired", CONCERN_FAILURE, false },
    { "charge.refunded", CONCERN_REFUNDED_TOTAL, false },
    { "charge.dispute.created", CONCERN_CHARGEBACK, false },
    { "charge.dispute.funds_withdrawn", CONCERN_CHARGEBACK, false },
    { "charge.dispute.funds_reinstated", CONCERN_CHARGEBACK, false },
    { "charge.dispute.closed", CONCERN_CHARGEBACK, false },
    /* These move no money, or none that an event above does not tell of. */
    { "payment_intent.created", CONCERN_NONE, false },
    { "charge.pending", CONCERN_NONE, false },
    { "charge.succeeded", CONCERN_NONE, false },
    { "charge.captured", CONCERN_NONE, false },
    { "charge.updated", CONCERN_NONE, false },
    { "charge.dispute.updated", CONCERN_NONE, false },
    { "radar.early_fraud_warning.created", CONCERN_NONE, false },
    { "radar.early_fraud_warning.updated", CONCERN_NONE, false },
    { "review.opened", CONCERN_NONE, false },
    { "review.closed", CONCERN_NONE, false },
};

static event_meaning meaning_of(span type)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (span_is(type, meanings[i].type))
            return meanings[i];
    return (event_meaning){ .concern = CONCERN_UNKNOWN_EVENT };
}

/* An event shows its object as it was then, and events come in any order. So only what is final
 * is taken at its word; after the rest the object is read afresh. */
static void read_status(json_t *object, job_kind kind, answer *said)
{
    stripe_read_object(object, kind, said);
    said->even_if_paid = kind == KIND_REFUND;
    if (said->verdict == VERDICT_SUCCEEDED || said->verdict == VERDICT_DECLINED)
        return;
    said->verdict = VERDICT_UNKNOWN;
    said->ask_now = true;
}

static void read_refunded_total(json_t *charge, answer *said)
{
    json_t *units = json_at(charge, "/amount_refunded");
    if (!json_is_integer(units) ||
        !answer_set_units(said, json_integer_value(units), json_text_at(charge, "/currency"),
                          stripe_exponents))
        said->concern = CONCERN_UNKNOWN_EVENT;
}

bool stripe_read_event(json_t *event, answer *said)
{
    json_t *object = json_at(event, "/data/object");
    span type = json_text_at(event, "/type");
    bool is_refund = span_is(json_text_at(object, "/object"), "refund");
    bool is_job = is_refund || span_is(json_text_at(object, "/object"), "payment_intent");
    job_kind kind = is_refund ? KIND_REFUND : KIND_CHARGE;
    event_meaning meaning = meaning_of(type);
    (void)READ_NAME(json_at(object, "/metadata/" STRIPE_KEY_NAME), said->key.text);
    (void)READ_NAME(json_at(object, is_job ? "/id" : "/payment_intent"), said->id.text);
    said->may_be_anothers = said->key.text[0] == '\0'
                                ? meaning.concern != CONCERN_CHARGEBACK
                                : meaning.concern == CONCERN_NONE && !meaning.shows_status;
    if (is_job && meaning.shows_status)
        read_status(object, kind, said);
    if (is_refund)
        (void)READ_NAME(json_at(object, "/payment_intent"), said->charge_id.text);
    said->kinds = KIND_BIT(kind);
    said->concern = meaning.concern;
    said->ask_now |= meaning.concern == CONCERN_FAILURE && said->verdict == VERDICT_UNKNOWN;
    if (meaning.concern == CONCERN_REFUNDED_TOTAL)
        read_refunded_total(object, said);
    answer_name_event(said, type, json_text_at(event, "/id"));
    return said->key.text[0] != '\0' || said->id.text[0] != '\0';
}
