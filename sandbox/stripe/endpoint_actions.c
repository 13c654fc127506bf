/* What each of Stripe's routes does to the books. */
#include "sandbox/stripe/mock_stripe.h"

#include <string.h>

#include "base/json.h"

static void show(const stripe_call *call, const booking *entry)
{
    call->reply->status = 200;
    stripe_put_object(call->gateway->state, NULL, entry, &call->reply->body);
}

/* Refuses the request unless the intent still waits to be paid. */
static bool is_payable(const stripe_call *call)
{
    const booking *intent = call->subject;
    if (intent->status == BOOKING_OPEN || intent->status == BOOKING_REFUSED)
        return true;
    stripe_refuse(call,
                  (stripe_error){ 400, .code = "payment_intent_unexpected_state", .intent = intent,
                                  .message = "The PaymentIntent's status does not allow this." });
    return false;
}

void stripe_create(stripe_call *call)
{
    /* The books file an intent under the key in its metadata, which to Stripe means nothing. */
    books *kept = &call->gateway->books;
    duration window = kept->key_window;
    booking *intent = NULL;
    stripe_name_object(call->gateway->state, call->form, &call->asked.instruction);
    kept->key_window = (duration){ 0 };
    mock_make_order(call->gateway, &call->asked, &intent);
    kept->key_window = window;
    show(call, intent);
}

void stripe_confirm(stripe_call *call)
{
    booking *intent = call->subject;
    if (!is_payable(call))
        return;
    /* One that was declined can be confirmed again, and then be paid. */
    if (intent->status == BOOKING_REFUSED)
        books_move(&call->gateway->books, intent, BOOKING_OPEN);
    if (call->fault.effect == EFFECT_WRONG_AMOUNT)
        intent->amount_minor *= 100;
    TEXT_COPY(call->asked.instruction.order, span_of(intent->id));
    call->asked.stays_payable = true;
    mock_send(call->gateway, &call->asked, &call->fault, &intent);
    if (intent->status == BOOKING_REFUSED)
        stripe_refuse(call,
                      (stripe_error){ 402, .message = "The card was declined.", .intent = intent });
    else
        show(call, intent);
}

void stripe_cancel(stripe_call *call)
{
    if (!is_payable(call))
        return;
    mock_move(call->gateway, call->subject, BOOKING_FAILED);
    show(call, call->subject);
}

void stripe_refund(stripe_call *call)
{
    const booking *intent = call->subject;
    instruction *order = &call->asked.instruction;
    booking *refund = NULL;
    if (order->amount_minor == 0)
        order->amount_minor = intent->amount_minor - intent->returned_minor;
    memcpy(order->currency, intent->currency, sizeof order->currency);
    stripe_name_object(call->gateway->state, call->form, order);
    entry_result result = order->amount_minor > 0
                              ? mock_send(call->gateway, &call->asked, &call->fault, &refund)
                              : ENTRY_EXCEEDS_CHARGE;
    if (refund != NULL)
        show(call, refund);
    else if (result == ENTRY_EXCEEDS_CHARGE && intent->returned_minor == intent->amount_minor)
        stripe_refuse(call, (stripe_error){ 400, .code = "charge_already_refunded",
                                            .message = "The charge has already been refunded." });
    else if (result != ENTRY_NOT_NOW)
        stripe_refuse(call, (stripe_error){ 400, .message = "That much cannot be refunded." });
}

void stripe_retrieve(stripe_call *call)
{
    show(call, call->subject);
}

void stripe_list(stripe_call *call)
{
    /* Nothing says that Stripe's lists never lag, so this one does. */
    int64_t seen_until_us = clock_boot_us() - call->gateway->faults.late_by.ms * 1000;
    buffer *out = &call->reply->body;
    call->reply->status = 200;
    json_open(out, NULL, '{');
    json_put_word(out, "object", "list");
    json_open(out, "data", '[');
    for (const booking *refund = call->subject != NULL ? call->subject->last_return : NULL;
         refund != NULL; refund = refund->earlier_return)
        if (refund->boot_us <= seen_until_us)
            stripe_put_object(call->gateway->state, NULL, refund, out);
    json_close(out, ']');
    json_put_bool(out, "has_more", false);
    json_close(out, '}');
}
