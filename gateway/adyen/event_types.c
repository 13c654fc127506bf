/* What each of Adyen's events says of the payment that it names. */
#include "gateway/event_types.h"
#include "gateway/adyen/parts.h"
#include "gateway/reading.h"

typedef struct {
    const char *event;
    const char *success; /* NULL for either */
    kind_set kinds;      /* of the job that the item itself is; 0 if it only names a charge */
    verdict verdict;
    concern concern;
    bool undoes; /* it can follow a success */
    const char *code;
} event_meaning;

#define CHARGES KIND_BIT(KIND_CHARGE)
#define REFUNDS KIND_BIT(KIND_REFUND)
#define VOIDS KIND_BIT(KIND_VOID)
#define DISPUTE(name)                       \
    {                                       \
        name, .concern = CONCERN_CHARGEBACK \
    }

static const event_meaning meanings[] = {
    { "AUTHORISATION", "true", CHARGES, .verdict = VERDICT_SUCCEEDED },
    { "AUTHORISATION", "false", CHARGES, VERDICT_DECLINED, .code = "Refused" },
    { "REFUND", "true", REFUNDS, .verdict = VERDICT_SUCCEEDED },
    { "REFUND", "false", REFUNDS, VERDICT_DECLINED, .code = "Refused" },
    { "CANCEL_OR_REFUND", "true", VOIDS, .verdict = VERDICT_SUCCEEDED },
    { "CANCEL_OR_REFUND", "false", VOIDS, VERDICT_DECLINED, .code = "Refused" },
    { "REFUND_FAILED", "true", REFUNDS | VOIDS, VERDICT_DECLINED, CONCERN_FAILED_FOR_NOW,
      .code = "REFUND_FAILED" },
    { "REFUNDED_REVERSED", "true", REFUNDS | VOIDS, VERDICT_DECLINED, .code = "REFUNDED_REVERSED",
      .undoes = true },
    { "CAPTURE", "true", .verdict = VERDICT_SUCCEEDED, .concern = CONCERN_CAPTURED },
    /* The authorisation still stands, and can be captured. */
    { "CAPTURE", "false", .concern = CONCERN_FAILED_FOR_NOW },
    { "CAPTURE_FAILED", "true", .concern = CONCERN_FAILED_FOR_NOW },
    { "EXPIRE", "true", .verdict = VERDICT_REVERSED },
    { "MANUAL_REVIEW_REJECT", "true", .verdict = VERDICT_REVERSED },
    /* Somebody else's doing, since bursar undoes a charge only by a refund or a reversal. */
    { "CANCELLATION", "true", .verdict = VERDICT_REVERSED },
    { "TECHNICAL_CANCEL", "true", .verdict = VERDICT_REVERSED },
    DISPUTE("NOTIFICATION_OF_CHARGEBACK"),
    DISPUTE("CHARGEBACK"),
    DISPUTE("CHARGEBACK_REVERSED"),
    DISPUTE("SECOND_CHARGEBACK"),
    DISPUTE("PREARBITRATION_OPEN"),
    DISPUTE("PREARBITRATION_ACCEPTED"),
    DISPUTE("PREARBITRATION_DECLINED"),
    DISPUTE("PREARBITRATION_ISSUER_WITHDRAWN"),
    DISPUTE("PREARBITRATION_WON"),
    DISPUTE("PREARBITRATION_LOST"),
    DISPUTE("SCHEME_ARBITRATION"),
    DISPUTE("SCHEME_ARBITRATION_WON"),
    DISPUTE("SCHEME_ARBITRATION_LOST"),
    DISPUTE("DISPUTE_DEFENSE_PERIOD_ENDED"),
    DISPUTE("ISSUER_RESPONSE_TIMEFRAME_EXPIRED"),
    /* These move no money. */
    { "CANCELLATION", .success = "false" },
    { "TECHNICAL_CANCEL", .success = "false" },
    { .event = "MANUAL_REVIEW_ACCEPT" },
    { .event = "POSTPONED_REFUND" },
    { .event = "RECURRING_CONTRACT" },
    { .event = "AUTHENTICATION" },
    { .event = "NOTIFICATION_OF_FRAUD" },
    { .event = "REQUEST_FOR_INFORMATION" },
    { .event = "INFORMATION_SUPPLIED" },
    { .event = "ISSUER_COMMENTS" },
    { .event = "ACH_NOTIFICATION_OF_CHANGE" },
    { .event = "DIRECT_DEBIT_NOTICE_OF_CHANGE_NOTIFICATION" },
    { .event = "REPORT_AVAILABLE" },
};

static event_meaning meaning_of(json_t *item)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (span_is(json_text_at(item, "/eventCode"), meanings[i].event) &&
            (meanings[i].success == NULL ||
             span_is(json_text_at(item, "/success"), meanings[i].success)))
            return meanings[i];
    return (event_meaning){ .concern = CONCERN_UNKNOWN_EVENT };
}

static bool read_job(json_t *item, answer *said)
{
    /* It may be of a request that was turned away, while a later one is on its way. */
    said->if_accepted = said->kinds == CHARGES && said->verdict == VERDICT_DECLINED;
    return READ_NAME(json_at(item, "/pspReference"), said->id.text) &&
           READ_NAME(json_at(item, "/merchantReference"), said->key.text) &&
           (said->kinds == CHARGES ||
            READ_NAME(json_at(item, "/originalReference"), said->charge_id.text)) &&
           adyen_read_amount(item, said) && said->has_amount;
}

/* Most such items have an id of their own, and name the charge as their original. Their reference
 * may be the charge's, which finds a job that has yet to hear of its payment, or has given it up.
 */
static bool read_news_of_charge(json_t *item, answer *said)
{
    bool has_original = json_text_at(item, "/originalReference").length > 0;
    said->kinds = CHARGES;
    said->key_is_a_hint = READ_NAME(json_at(item, "/merchantReference"), said->key.text);
    return READ_NAME(json_at(item, has_original ? "/originalReference" : "/pspReference"),
                     said->id.text) &&
           (said->verdict != VERDICT_SUCCEEDED || adyen_read_amount(item, said));
}

/* The date is not signed. It can only make an event count as new, and so is left out of a capture,
 * which alone ends a review. */
static void name_event(json_t *item, answer *said)
{
    span date =
        said->concern != CONCERN_CAPTURED ? json_text_at(item, "/eventDate") : (span){ "", 0 };
    buffer instance = { 0 };
    buffer_add_text(&instance, span_is(json_text_at(item, "/success"), "true") ? "" : "(failed) ");
    buffer_add_span(&instance, json_text_at(item, "/pspReference"));
    buffer_add_text(&instance, date.length > 0 ? " " : "");
    buffer_add_span(&instance, date);
    answer_name_event(said, json_text_at(item, "/eventCode"), buffer_span(&instance));
    buffer_free(&instance);
}

answer adyen_read_item(json_t *item)
{
    event_meaning meaning = meaning_of(item);
    answer said = { .verdict = meaning.verdict,
                    .concern = meaning.concern,
                    .kinds = meaning.kinds,
                    .even_if_paid = meaning.undoes,
                    .may_be_anothers = meaning.kinds == 0 && meaning.verdict != VERDICT_REVERSED &&
                                       meaning.concern != CONCERN_CHARGEBACK &&
                                       meaning.concern != CONCERN_FAILED_FOR_NOW };
    TEXT_COPY(said.code.text, span_of(meaning.code));
    name_event(item, &said);
    if ((meaning.kinds != 0 ? read_job : read_news_of_charge)(item, &said) &&
        said.id.text[0] != '\0')
        return said;
    /* What cannot be read whole is not understood. */
    said = (answer){ .concern = CONCERN_UNKNOWN_EVENT, .event = said.event };
    return read_news_of_charge(item, &said) && said.id.text[0] != '\0' ? said : (answer){ 0 };
}
