#include "sandbox/protocols/stripe_actions.h"

#include <string.h>

#include "base/json.h"

static void refuse(const stripe_errand *task, stripe_error reported)
{
    stripe_refuse(task->gateway->own, reported, task->reply);
}

static void show(const stripe_errand *task, const booking *entry)
{
    task->reply->status = 200;
    stripe_put_object(task->gateway->own, NULL, entry, &task->reply->body);
}

/* Refuses the request unless the intent still waits to be paid. */
static bool is_payable(const stripe_errand *task)
{
    const booking *intent = task->subject;
    if (intent->status == BOOKING_OPEN || intent->status == BOOKING_REFUSED)
        return true;
    refuse(task, (stripe_error){ 400, .code = "payment_intent_unexpected_state", .intent = intent,
                                 .message = "The PaymentIntent's status does not allow this." });
    return false;
}

void stripe_create(stripe_errand *task)
{
    /* The books file an intent under the key in its metadata, which to Stripe means nothing. */
    books *kept = &task->gateway->books;
    duration window = kept->key_window;
    booking *intent = NULL;
    stripe_name_object(task->gateway->own, task->form, &task->asked.instruction);
    kept->key_window = (duration){ 0 };
    mock_make_order(task->gateway, &task->asked, &intent);
    kept->key_window = window;
    show(task, intent);
}

void stripe_confirm(stripe_errand *task)
{
    booking *intent = task->subject;
    if (!is_payable(task))
        return;
    /* One that was declined can be confirmed again, and then be paid. */
    if (intent->status == BOOKING_REFUSED)
        books_move(&task->gateway->books, intent, BOOKING_OPEN);
    if (task->met.effect == EFFECT_WRONG_AMOUNT)
        intent->amount_minor *= 100;
    TEXT_COPY(task->asked.instruction.order, span_of(intent->id));
    task->asked.stays_payable = true;
    mock_send(task->gateway, &task->asked, &task->met, &intent);
    if (intent->status == BOOKING_REFUSED)
        refuse(task, (stripe_error){ 402, .message = "The card was declined.", .intent = intent });
    else
        show(task, intent);
}

void stripe_cancel(stripe_errand *task)
{
    if (!is_payable(task))
        return;
    mock_move(task->gateway, task->subject, BOOKING_FAILED);
    show(task, task->subject);
}

void stripe_refund(stripe_errand *task)
{
    const booking *intent = task->subject;
    instruction *order = &task->asked.instruction;
    booking *refund = NULL;
    if (order->amount_minor == 0)
        order->amount_minor = intent->amount_minor - intent->returned_minor;
    memcpy(order->currency, intent->currency, sizeof order->currency);
    stripe_name_object(task->gateway->own, task->form, order);
    entry_result result = order->amount_minor > 0
                              ? mock_send(task->gateway, &task->asked, &task->met, &refund)
                              : ENTRY_EXCEEDS_CHARGE;
    if (refund != NULL)
        show(task, refund);
    else if (result == ENTRY_EXCEEDS_CHARGE && intent->returned_minor == intent->amount_minor)
        refuse(task, (stripe_error){ 400, .code = "charge_already_refunded",
                                     .message = "The charge has already been refunded." });
    else if (result != ENTRY_NOT_NOW)
        refuse(task, (stripe_error){ 400, .message = "That much cannot be refunded." });
}

void stripe_retrieve(stripe_errand *task)
{
    show(task, task->subject);
}

void stripe_list(stripe_errand *task)
{
    /* Nothing says that Stripe's lists never lag, so this one does. */
    int64_t seen_until_us = clock_boot_us() - task->gateway->faults.late_by.ms * 1000;
    buffer *out = &task->reply->body;
    task->reply->status = 200;
    json_open(out, NULL, '{');
    json_put_word(out, "object", "list");
    json_open(out, "data", '[');
    for (const booking *refund = task->subject != NULL ? task->subject->last_return : NULL;
         refund != NULL; refund = refund->earlier_return)
        if (refund->boot_us <= seen_until_us)
            stripe_put_object(task->gateway->own, NULL, refund, out);
    json_close(out, ']');
    json_put_bool(out, "has_more", false);
    json_close(out, '}');
}
