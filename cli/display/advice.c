#include "cli/display/advice.h"

#include <string.h>

#include "base/output.h"
#include "client/reply.h"

void advice_add_command(buffer *out, const invocation *given, const char *verb, const char *id,
                        const char *options)
{
    bool looks_like_option = id != NULL && id[0] == '-';
    buffer_add_text(out, "    ");
    command_add_program(out, given);
    buffer_printf(out, " %s", verb);
    if (options != NULL && looks_like_option)
        buffer_printf(out, " %s", options);
    if (id != NULL) {
        buffer_add_text(out, looks_like_option ? " -- " : " ");
        output_add_shell_word(out, span_of(id));
    }
    if (options != NULL && !looks_like_option)
        buffer_printf(out, " %s", options);
    buffer_add_text(out, "\n");
}

/* It names the version, so that it does nothing if it is pasted after the job has changed. */
static void add_action(buffer *out, const invocation *given, const char *verb,
                       const json_t *subject, const char *options)
{
    buffer all = { 0 };
    buffer_printf(&all, "--if-version %lld", (long long)member_integer(subject, "version"));
    if (options != NULL)
        buffer_printf(&all, " %s", options);
    advice_add_command(out, given, verb, member_text(subject, "id"), buffer_text(&all));
    buffer_free(&all);
}

void advice_add_retry(buffer *out, const invocation *given, const json_t *failed)
{
    add_action(out, given, "retry", failed, NULL);
}

/* The gateway has executed these, so none is to be sent again as it is. */
static const struct {
    review_reason reason;
    const char *if_paid;
    const char *if_unpaid;
} after_payment[] = {
    { REVIEW_REVERSED, "If the gateway has paid it after all", "If it is undone for good" },
    { REVIEW_CHARGEBACK, "If the dispute is open, or won", "If the money is lost for good" },
    { REVIEW_OUTSIDE_REFUND, "Once no refund here repeats it", NULL },
    { REVIEW_GATEWAY_MAY_RETRY, "If the gateway has paid it after all",
      "If it has not, 10 days after the failure" },
};

static void add_verdicts(buffer *out, const invocation *given, const json_t *subject)
{
    const char *reason = member_text(subject, "code");
    if (strcmp(reason, review_reason_name(REVIEW_COMPENSATION_FAILED)) == 0) {
        buffer_add_text(out, "  To try the refund again:\n");
        add_action(out, given, "compensate", subject, NULL);
        buffer_add_text(out, "  To leave it paid:\n");
        add_action(out, given, "resolve", subject, "--as succeeded --reason TEXT");
        return;
    }
    if (strcmp(reason, review_reason_name(REVIEW_RELEASED)) == 0) {
        buffer_add_text(out, "  If its row says that it was paid:\n");
        add_action(out, given, "resolve", subject, "--as succeeded --reason TEXT");
        buffer_add_text(out, "  If its row says failed or cancelled:\n");
        add_action(out, given, "resolve", subject, "--as failed --reason TEXT");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(after_payment); i++) {
        if (strcmp(reason, review_reason_name(after_payment[i].reason)) != 0)
            continue;
        buffer_printf(out, "  %s:\n", after_payment[i].if_paid);
        add_action(out, given, "resolve", subject, "--as succeeded --reason TEXT");
        if (after_payment[i].if_unpaid != NULL) {
            buffer_printf(out, "  %s:\n", after_payment[i].if_unpaid);
            add_action(out, given, "resolve", subject, "--as failed --reason TEXT");
        }
        return;
    }
    buffer_add_text(out, "  If the gateway executed it:\n");
    add_action(out, given, "resolve", subject, "--as succeeded --gateway-id ID --reason TEXT");
    buffer_add_text(out, "  If it did not, and it should be sent again:\n");
    add_action(out, given, "resolve", subject, "--as not-executed --reason TEXT");
    buffer_add_text(out, "  If it did not, and it should end here:\n");
    add_action(out, given, "resolve", subject, "--as failed --reason TEXT");
}

void advice_add_for_job(buffer *out, const invocation *given, const json_t *subject)
{
    if (member_state(subject) == STATE_REVIEW) {
        buffer why = { 0 };
        buffer_printf(&why, "It is waiting for %s.", member_text(subject, "waiting_for"));
        buffer_add_text(out, "\nWhat to do\n  ");
        output_add_wrapped(out, buffer_span(&why), 2);
        buffer_free(&why);
        add_verdicts(out, given, subject);
    } else if (member_state(subject) == STATE_FAILED) {
        buffer_add_text(out, "\nWhat to do\n  No money moved. To try again (--data gives it new "
                             "details):\n");
        advice_add_retry(out, given, subject);
        buffer_add_text(out, "  To rule that out:\n");
        add_action(out, given, "cancel", subject, NULL);
    }
}
