/* The rules of doubt as they apply to one gateway's charges, in plain words. */
#include "cli/check/remarks.h"
#include "gateway/registry.h"

static bool can_be_asked(const policy *rules)
{
    return rules->pinned.capabilities.query &&
           (rules->pinned.prepares || (rules->queried_by_id & KIND_BIT(KIND_CHARGE)) == 0);
}

static bool can_replay(const policy *rules)
{
    const capabilities *made = &rules->pinned.capabilities;
    duration reach = replay_reach(rules, made->idempotency_window, made->settle_time);
    return made->idempotency_window.ms > reach.ms;
}

void explain_lost_answer(buffer *out, const gateway_settings *gateway)
{
    const policy *rules = &gateway->policy;
    const capabilities *made = &rules->pinned.capabilities;
    bool settles = can_be_asked(rules) && made->settle_time.ms != 0;
    if (can_be_asked(rules))
        buffer_add_text(out, "bursar asks the gateway what became of the charge. ");
    if (can_replay(rules))
        buffer_printf(out,
                      "%s sends it again under the same key, which the gateway executes only once "
                      "within %s. ",
                      can_be_asked(rules) ? "If there is no sign of it, bursar" : "bursar",
                      duration_format(made->idempotency_window).text);
    if (settles)
        buffer_printf(out,
                      "%s it is sent again only if the gateway still does not know it %s after the "
                      "last send. ",
                      can_replay(rules) ? "Later than that," : "If there is no sign of it,",
                      duration_format(made->settle_time).text);
    if (rules->pinned.prepares && rules->closes)
        buffer_add_text(
            out, "Later than that, an order that is still unpaid is closed, and the job fails. ");
    if (can_replay(rules) || settles)
        buffer_printf(out, "What is still unclear after %s goes to review, for a person.",
                      duration_format(rules->review_after).text);
    else
        buffer_printf(
            out, "%s never sent again: it goes to review, for a person to look up at the gateway.",
            can_be_asked(rules) ? "If there is no sign of it, it is" : "The charge is");
    if (descriptor_of(gateway->type)->is_generic && (can_replay(rules) || settles))
        buffer_add_text(
            out, " This rests on the capabilities in the configuration, which bursar cannot test.");
}

void check_capabilities(check_report *found, const settings *config,
                        const gateway_settings *gateway)
{
    const policy *rules = &gateway->policy;
    if (rules->pinned.capabilities.idempotency_window.ms != 0 && !can_replay(rules))
        report_add(found, REMARK_WARNING,
                   "The key's window is too short for any replay, with this timeout, lease_grace "
                   "and settle_time.");
    if (profile_of(gateway->type)->needs_callbacks && config->callbacks.port == 0)
        report_add(
            found, REMARK_ERROR,
            "Some of its outcomes come only by callback, and there is no section callbacks.");
}
