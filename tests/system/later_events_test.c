/* What gateways say of a payment after it was made, from their sandboxes. */
#include <string.h>

#include "tests/support/gateway_types.h"
#include "tests/support/vendor_events.h"

static const gateway_row *row;
static sandbox mock;

static void begin(const char *type)
{
    row = row_of(type);
    gateway_row heard = *row;
    heard.calls_back = true;
    mock = stand_up(&heard, strcmp(type, "http") == 0 ? "--callback-secret " TEST_SECRET : "", "");
    serve();
}

static void pay(const char *id)
{
    submit(id, row->members);
    /* A QR code waits for its customer. */
    if (strcmp(row->type, "wechatpay") == 0) {
        await_state(id, "submitted");
        sandbox_move(mock, id, "succeeded");
    }
    await_state(id, "succeeded");
    sandbox_await_callbacks(mock);
}

/* `members` are added to the order. */
static void post_event_with(const char *key, const char *event, const char *members)
{
    const char *order = formatted("{'key': '%s', 'event': '%s'%s}", key, event, members);
    assert_status(HTTP(.url = formatted("%s/sandbox/event", mock.url), .body = requoted(order)),
                  204);
    sandbox_await_callbacks(mock);
}

static void post_event(const char *key, const char *event)
{
    post_event_with(key, event, "");
}

/* Its code if it is in review, and else its state. */
static const char *state_or_reason(const char *id)
{
    json_t *found = shown(id);
    return text_at(found, is_at(found, "state", "review") ? "code" : "state");
}

/* The same, but the kind of its first return if it is paid and has one. */
static const char *outcome_of(const char *id)
{
    json_t *first = json_array_get(value_at(shown(id), "returns"), 0);
    return first != NULL && is_at(shown(id), "state", "succeeded") ? text_at(first, "kind")
                                                                   : state_or_reason(id);
}

static const char *version_of(const char *id)
{
    return formatted("--if-version %lld", json_integer_value(value_at(shown(id), "version")));
}

static size_t callbacks_of(const char *id)
{
    return count_where(value_at(shown(id), "history"), "type", "callback");
}

/* What each event makes of a paid charge. A table ends with { 0 }. */
typedef struct {
    const char *expected;
    const char *events; /* each between spaces */
} outcome;

static void check_event(size_t nth, const char *event, const outcome *table)
{
    const char *id = formatted("job_%04zu", nth);
    while (table->expected != NULL && !contains(table->events, formatted(" %s ", event)))
        table++;
    const char *wanted = table->expected != NULL ? table->expected : "unknown_event";
    pay(id);
    size_t heard = callbacks_of(id);
    bool is_stripes_refund = contains(event, "refund.") && !contains(event, "application_fee") &&
                             strcmp(row->type, "stripe") == 0;
    post_event_with(id, event, is_stripes_refund ? ", 'refund_minor': 100" : "");
    if (strcmp(outcome_of(id), wanted) != 0)
        fail_msg("%s leaves a paid charge as %s, not %s", event, outcome_of(id), wanted);
    if (callbacks_of(id) != heard + 1)
        fail_msg("%s is not in the history", event);
}

/* Any that the table does not have must call a person. */
static void check_events(const char *type, const char *const *events, const char *const *more,
                         const outcome *table)
{
    size_t count = 0;
    begin(type);
    for (; *events != NULL; events++)
        check_event(count++, *events, table);
    for (; *more != NULL; more++)
        check_event(count++, *more, table);
}

static void each_of_stripes_events_is_understood_or_raised(void)
{
    static const outcome table[] = {
        { "succeeded",
          " payment_intent.created payment_intent.processing payment_intent.succeeded "
          "payment_intent.requires_action payment_intent.amount_capturable_updated "
          "payment_intent.partially_funded charge.pending charge.succeeded charge.captured "
          "charge.updated radar.early_fraud_warning.created "
          "radar.early_fraud_warning.updated review.opened review.closed "
          /* With nothing given back. */
          "charge.refunded " },
        { "outside_refund", " refund.created refund.updated charge.refund.updated refund.failed " },
        { "reversed",
          " payment_intent.payment_failed payment_intent.canceled charge.failed charge.expired " },
        { "dispute", " charge.dispute.created charge.dispute.updated charge.dispute.closed "
                     "charge.dispute.funds_withdrawn charge.dispute.funds_reinstated " },
        { 0 },
    };
    check_events("stripe", stripe_events, WORDS("payment_intent.new_this_year"), table);
}

static void each_of_adyens_events_is_understood_or_raised(void)
{
    static const outcome table[] = {
        { "succeeded",
          " AUTHORISATION CAPTURE MANUAL_REVIEW_ACCEPT POSTPONED_REFUND RECURRING_CONTRACT "
          "AUTHENTICATION NOTIFICATION_OF_FRAUD INFORMATION_SUPPLIED "
          "ISSUER_COMMENTS ACH_NOTIFICATION_OF_CHANGE DIRECT_DEBIT_NOTICE_OF_CHANGE_NOTIFICATION "
          "REPORT_AVAILABLE CANCELLATION:false TECHNICAL_CANCEL:false "
          /* Of refunds that are not ours, and gave nothing back. */
          "REFUND:false CANCEL_OR_REFUND:false REFUND_FAILED " },
        { "gateway_may_retry", " CAPTURE_FAILED CAPTURE:false " },
        { "reversed", " EXPIRE MANUAL_REVIEW_REJECT CANCELLATION TECHNICAL_CANCEL " },
        { "outside_refund", " REFUND CANCEL_OR_REFUND REFUNDED_REVERSED " },
        { "dispute",
          " REQUEST_FOR_INFORMATION NOTIFICATION_OF_CHARGEBACK CHARGEBACK CHARGEBACK_REVERSED "
          "PREARBITRATION_OPEN PREARBITRATION_DECLINED PREARBITRATION_ISSUER_WITHDRAWN "
          "PREARBITRATION_WON SCHEME_ARBITRATION SCHEME_ARBITRATION_WON "
          "DISPUTE_DEFENSE_PERIOD_ENDED ISSUER_RESPONSE_TIMEFRAME_EXPIRED " },
        { "second_chargeback", " SECOND_CHARGEBACK PREARBITRATION_ACCEPTED PREARBITRATION_LOST "
                               "SCHEME_ARBITRATION_LOST " },
        { 0 },
    };
    check_events("adyen", adyen_events,
                 WORDS("CAPTURE:false", "CANCELLATION:false", "TECHNICAL_CANCEL:false",
                       "REFUND:false", "CANCEL_OR_REFUND:false", "EXPIRE:false", "NEW_THIS_YEAR"),
                 table);
}

static void each_of_alipays_events_is_understood_or_raised(void)
{
    static const outcome table[] = {
        { "succeeded", " WAIT_BUYER_PAY TRADE_SUCCESS TRADE_FINISHED trade_status_sync "
                       "alipay.trade.refund.depositback.completed " },
        { "outside_refund", " TRADE_CLOSED " },
        { 0 },
    };
    check_events("alipay", alipay_events, WORDS("TRADE_NEW", "alipay.trade.new.changed"), table);
}

static void each_of_wechat_pays_events_is_understood_or_raised(void)
{
    static const outcome table[] = {
        { "succeeded", " TRANSACTION.SUCCESS TRANSACTION.FAIL " }, /* the order says SUCCESS */
        { 0 },
    };
    check_events("wechatpay", wechatpay_events, WORDS("TRANSACTION.NEW"), table);
    static const char *const refunds[][2] = { { "REFUND.SUCCESS", "succeeded" },
                                              { "REFUND.CLOSED", "reversed" },
                                              { "REFUND.ABNORMAL", "reversed" },
                                              { "REFUND.NEW", "unknown_event" } };
    for (size_t i = 0; i < COUNT_OF(refunds); i++) {
        const char *refund = formatted("refund_%zu", i);
        pay(formatted("charge_%zu", i));
        assert_exit(bursar("refund charge_%zu --id %s --amount 4.00", i, refund), 0);
        await_state(refund, "succeeded");
        sandbox_await_callbacks(mock);
        post_event(refund, refunds[i][0]);
        assert_string_equal(state_or_reason(refund), refunds[i][1]);
    }
}

static void a_callback_that_no_rule_reads_is_raised(void)
{
    static const outcome table[] = { { "succeeded", " succeeded processing " },
                                     { "reversed", " reversed " },
                                     { 0 } };
    check_events("http", WORDS("succeeded", "processing", "reversed"), WORDS("charged_back"),
                 table);
}

static void check_outside_refund(const char *type, const char *event)
{
    begin(type);
    pay("charge_1");
    assert_exit(bursar("refund charge_1 --id refund_1 --amount 4.00"), 0);
    await_state("refund_1", "succeeded");
    sandbox_await_callbacks(mock);
    post_event("refund_1", event);
    assert_string_equal(outcome_of("charge_1"), "succeeded");
    post_event_with("charge_1", event, ", 'refund_minor': 100");
    assert_string_equal(outcome_of("charge_1"), "outside_refund");
    assert_at(shown("charge_1"), "returned_minor", "100");
    assert_string_equal(state_or_reason("refund_1"), "succeeded");
}

static void a_refund_at_stripes_console_is_recorded(void)
{
    check_outside_refund("stripe", "refund.updated");
}

static void so_is_a_refunded_total_beyond_ours(void)
{
    check_outside_refund("stripe", "charge.refunded");
}

static void a_refund_at_adyens_console_is_recorded(void)
{
    check_outside_refund("adyen", "REFUND");
}

static void a_refund_at_alipays_console_is_recorded(void)
{
    check_outside_refund("alipay", "TRADE_SUCCESS");
}

static void a_refund_at_wechat_pays_console_is_recorded(void)
{
    check_outside_refund("wechatpay", "REFUND.SUCCESS");
}

static void a_failed_capture_is_not_charged_again_and_adyens_own_try_settles_it(void)
{
    begin("adyen");
    pay("a");
    post_event("a", "CAPTURE_FAILED");
    post_event("a", "AUTHORISATION");
    assert_string_equal(state_or_reason("a"), "gateway_may_retry");
    assert_lacks(bursar("show a")->out, "not-executed");
    assert_contains(bursar("resolve a --as failed --reason x %s", version_of("a"))->err,
                    "may yet try it again");
    post_event("a", "CAPTURE");
    assert_string_equal(state_or_reason("a"), "succeeded");
    audit(mock, 1);
}

static void a_failed_capture_on_adyens_report_is_waited_for_too(void)
{
    begin("adyen");
    for (const char *const *id = WORDS("told", "untold"); *id != NULL; id++) {
        pay(*id);
        if (strcmp(*id, "told") == 0)
            post_event(*id, "CAPTURE_FAILED");
        json_t *paid = shown(*id);
        write_file("report.csv",
                   formatted("Psp Reference,Merchant Reference,Type,Modification Reference,"
                             "Gross Currency,Gross Debit (GC),Gross Credit (GC)\n"
                             "%s,%s,CaptureFailed,M1,%s,%s,\n",
                             text_at(paid, "gateway_id"), *id, text_at(paid, "currency"),
                             text_at(paid, "amount")));
        assert_exit(bursar("reconcile report.csv --apply"), 3);
        assert_string_equal(state_or_reason(*id), "gateway_may_retry");
        assert_contains(bursar("resolve %s --as failed --reason x %s", *id, version_of(*id))->err,
                        "may yet try it again");
        post_event(*id, "CAPTURE");
        assert_string_equal(state_or_reason(*id), "succeeded");
    }
}

static void apply_plain_row(const char *id, const char *type)
{
    write_file("plain.csv", formatted("key,type,amount,currency\n%s,%s,-1.00,%s\n", id, type,
                                      text_at(shown(id), "currency")));
    assert_exit(bursar("reconcile plain.csv --format csv --apply"), 3);
}

static void assert_is_waited_for(const char *id)
{
    assert_contains(bursar("resolve %s --as failed --reason x %s", id, version_of(id))->err,
                    "may yet try it again");
}

static void no_row_of_a_plain_statement_cuts_that_wait_short(void)
{
    begin("adyen");
    pay("a");
    apply_plain_row("a", "capture_failed");
    assert_string_equal(state_or_reason("a"), "gateway_may_retry");
    assert_is_waited_for("a");
    apply_plain_row("a", "chargeback");
    assert_string_equal(state_or_reason("a"), "chargeback");
    assert_is_waited_for("a");
}

static void a_failed_refund_on_adyens_report_is_waited_for(void)
{
    begin("adyen");
    pay("a");
    assert_exit(bursar("refund a --id r --amount 4.00"), 0);
    await_state("r", "succeeded");
    sandbox_await_callbacks(mock);
    write_file("report.csv",
               formatted("Psp Reference,Merchant Reference,Type,Modification Reference,"
                         "Gross Currency,Gross Debit (GC),Gross Credit (GC)\n"
                         "%s,a,RefundFailed,%s,%s,,4.00\n",
                         text_at(shown("a"), "gateway_id"), text_at(shown("r"), "gateway_id"),
                         text_at(shown("a"), "currency")));
    assert_exit(bursar("reconcile report.csv --apply"), 3);
    assert_string_equal(state_or_reason("a"), "succeeded");
    assert_string_equal(state_or_reason("r"), "gateway_may_retry");
    assert_is_waited_for("r");
}

static void a_verdict_that_names_no_version_is_refused_after_further_news(void)
{
    begin("stripe");
    pay("a");
    post_event("a", "payment_intent.new_this_year");
    post_event("a", "payment_intent.newer_still");
    assert_contains(bursar("resolve a --as failed --reason lost")->err, "--if-version");
    assert_string_equal(state_or_reason("a"), "unknown_event");
    assert_exit(bursar("resolve a --as succeeded --reason won %s", version_of("a")), 0);
}

static void a_debit_is_overdue_after_debit_review_after(void)
{
    row = row_without_callbacks("stripe");
    mock = stand_up(row, "--decide-after 1h", "review_after = 1s\n debit_review_after = 2s");
    sandbox_script(mock, "a", "'sandbox': 'accept'");
    submit("a", row->members);
    serve();
    await_state("a", "review");
    assert_string_equal(state_or_reason("a"), "overdue");
}

static void a_capture_of_a_payment_that_was_given_up_is_a_late_success(void)
{
    begin("adyen");
    pay("a");
    post_event("a", "EXPIRE");
    assert_exit(bursar("resolve a --as failed --reason expired"), 0);
    assert_exit(bursar("pause"), 0);
    assert_exit(bursar("retry a"), 0);
    post_event("a", "CAPTURE");
    assert_string_equal(state_or_reason("a"), "late_success");
}

static void an_unknown_event_holds_refunds_and_later_news_outdates_a_verdict(void)
{
    begin("stripe");
    pay("a");
    post_event("a", "payment_intent.new_this_year");
    submit("r", "'kind': 'refund', 'charge': 'a', 'amount': '4.00'");
    assert_contains(text_at(shown("r"), "waiting_for"), "charge");
    const char *seen = version_of("a");
    post_event("a", "payment_intent.newer_still");
    assert_contains(bursar("resolve a --as failed --reason lost %s", seen)->err, "has changed");
    assert_exit(bursar("resolve a --as succeeded --reason won %s", version_of("a")), 0);
    await_state("r", "succeeded");
}

/* As the shipped timer does, but for today. */
static void reconcile_today(int status)
{
    assert_exit(bursar("reconcile --fetch today --apply"), status);
}

static void a_debit_on_stripes_report_is_not_yet_paid_and_its_failure_is_recorded(void)
{
    WAIT_UNTIL((clock_wall().unix_ms + MINUTES(1).ms) % DAYS(1).ms > MINUTES(1).ms);
    row = row_without_callbacks("stripe");
    mock = stand_up(row, "--decide-after 1h", "");
    sandbox_script(mock, "a", "'sandbox': 'accept'");
    submit("a", row->members);
    serve();
    await_state("a", "submitted");
    reconcile_today(0);
    assert_string_equal(state_or_reason("a"), "submitted");
    assert_at(status_now(), "oldest_undecided", "null");
    sandbox_move(mock, "a", "failed");
    await_state("a", "failed");
    assert_contains(HTTP(.url = formatted("%s/sandbox/statement", mock.url)).body,
                    "charge_failure");
    reconcile_today(0);
    assert_exit(bursar("retry a"), 0);
}

static void only_a_cards_row_settles_a_job_that_has_heard_nothing_from_stripe(void)
{
    row = row_without_callbacks("stripe");
    stand_up(row, "", "");
    submit("card", row->members);
    submit("debit", row->members);
    const char *amount =
        formatted("%s,%s", text_at(shown("card"), "amount"), text_at(shown("card"), "currency"));
    write_file("report.csv",
               formatted("reporting_category,gross,currency,source_id,payment_intent_id,"
                         "payment_metadata[bursar_key]\n"
                         "charge,%s,ch_1,pi_1,card\ncharge,%s,py_2,pi_2,debit\n",
                         amount, amount));
    assert_contains(bursar("reconcile report.csv --apply")->out, "paid or pending there");
    assert_string_equal(state_or_reason("card"), "succeeded");
    assert_string_equal(state_or_reason("debit"), "submitted");
    assert_at(shown("debit"), "gateway_id", "pi_2");
    size_t entries = json_array_size(value_at(shown("debit"), "history"));
    assert_exit(bursar("reconcile report.csv --apply"), 3);
    assert_int_equal(json_array_size(value_at(shown("debit"), "history")), entries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(each_of_stripes_events_is_understood_or_raised),
        SYSTEM_TEST(each_of_adyens_events_is_understood_or_raised),
        SYSTEM_TEST(each_of_alipays_events_is_understood_or_raised),
        SYSTEM_TEST(each_of_wechat_pays_events_is_understood_or_raised),
        SYSTEM_TEST(a_callback_that_no_rule_reads_is_raised),
        SYSTEM_TEST(a_refund_at_stripes_console_is_recorded),
        SYSTEM_TEST(so_is_a_refunded_total_beyond_ours),
        SYSTEM_TEST(a_refund_at_adyens_console_is_recorded),
        SYSTEM_TEST(a_refund_at_alipays_console_is_recorded),
        SYSTEM_TEST(a_refund_at_wechat_pays_console_is_recorded),
        SYSTEM_TEST(a_failed_capture_is_not_charged_again_and_adyens_own_try_settles_it),
        SYSTEM_TEST(a_failed_capture_on_adyens_report_is_waited_for_too),
        SYSTEM_TEST(no_row_of_a_plain_statement_cuts_that_wait_short),
        SYSTEM_TEST(a_failed_refund_on_adyens_report_is_waited_for),
        SYSTEM_TEST(a_verdict_that_names_no_version_is_refused_after_further_news),
        SYSTEM_TEST(a_debit_is_overdue_after_debit_review_after),
        SYSTEM_TEST(a_capture_of_a_payment_that_was_given_up_is_a_late_success),
        SYSTEM_TEST(an_unknown_event_holds_refunds_and_later_news_outdates_a_verdict),
        SYSTEM_TEST(a_debit_on_stripes_report_is_not_yet_paid_and_its_failure_is_recorded),
        SYSTEM_TEST(only_a_cards_row_settles_a_job_that_has_heard_nothing_from_stripe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
