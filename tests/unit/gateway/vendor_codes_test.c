/* Every error code and state that the vendors list for the calls that bursar makes, and how each is
 * read. Each is put into its reply by the sandbox, which shows that it can give them all.
 *
 * Only the names are the vendors':
 *   Stripe      stripe-node 23.4.0, resources/PaymentIntents.d.ts and Refunds.d.ts
 *   Adyen       Adyen/adyen-openapi at aa014f0, CheckoutService-v72.json. It has no list of error
 *               codes: these are its examples, and those that bursar's adapter names
 *   Alipay      alipay/alipay-sdk-php-all at d95249a, v3/src/Model
 *   WeChat Pay  wechatpay-apiv3/wechatpay-java for the states. Its SDKs have no list of error
 *               codes: these are from wechatpay-apiv3/wechatpay-skills and its API reference
 *
 * The safe default is VERDICT_UNKNOWN with FAILURE_NONE: the job is queried, and no other waits. */
#include <string.h>

#include "base/scan.h"
#include "conf/profile.h"
#include "gateway/registry.h"
#include "sandbox/protocols.h"
#include "tests/support/wallets.h"

#define CHARGE(data) "{'id': 'order1', 'amount': '10.00', 'currency': 'CNY', 'data': {" data "}}"
#define REFUND \
    "{'id': 'refund1', 'kind': 'refund', 'charge': 'order1', 'amount': '4.00', 'currency': 'CNY'}"
#define CARD CHARGE("'customer': 'cus_1', 'payment_method': 'pm_1'")
#define TRADE CHARGE("'subject': 'x', 'agreement_no': '7'")
#define DEDUCTION CHARGE("'description': 'x', 'contract_id': '7'")

static call_summary summary_of(const char *type, call_kind call, const char *request,
                               const char *charge)
{
    return call_for(wallet_with(type, ""), call, request, charge).about;
}

static read_answer read_fault(const call_summary *about, const char *name, const char *record)
{
    script steps;
    error problem;
    assert_true(script_parse(span_of(name), &steps, &problem));
    injected_fault met = script_step(&steps, 0);
    sandbox_reply reply = { .status = 200 };
    buffer_add_text(&reply.body, requoted(record));
    gateway_type type = about->gateway->type;
    protocol_rewrite_reply(protocol_named(profile_of(type)->name, &problem), &met, &reply);
    const char *body = keep_text(&reply.body);
    return strcmp(profile_of(type)->name, "alipay") == 0 ||
                   strcmp(profile_of(type)->name, "wechatpay") == 0
               ? signed_answer_to(about, reply.status, body)
               : answer_to(about, message_with(reply.status, body, NULL));
}

/* A row has names with spaces between. With the status 200 they are states, to be put in `record`.
 */
#define CHECK_NAMES(about, record, rows) check_names((about), (record), (rows), COUNT_OF(rows))
static void check_names(call_summary about, const char *record, const answer_row *rows,
                        size_t count)
{
    for (const answer_row *row = rows; row < rows + count; row++) {
        const char *head = row->status == 200 ? "state" : formatted("%u", row->status);
        for (span rest = span_of(row->body); rest.length > 0;) {
            span taken = span_take_until(&rest, " ");
            const char *name = formatted("%.*s", SPAN_ARGUMENTS(taken));
            read_answer read = read_fault(&about, formatted("%s:%s", head, name), record);
            if (read.said.verdict != row->verdict || read.cause != row->cause)
                give_up("%s:%s is %s (%s), not %s (%s)", head, name,
                        verdict_name(read.said.verdict), failure_class_name(read.cause),
                        verdict_name(row->verdict), failure_class_name(row->cause));
            /* One of Stripe's is too long to be a job's code, and its type stands in for it. */
            if ((row->status != 200 || row->verdict == VERDICT_UNKNOWN) &&
                taken.length < sizeof read.said.code.text)
                assert_string_equal(read.said.code.text, name);
        }
    }
}

/* All the others. Stripe gives each with a type which says that the request moved no money. */
static const char stripe_refusals[] =
    "account_closed account_country_invalid_address "
    "account_error_country_change_requires_additional_steps account_information_mismatch "
    "account_number_invalid account_token_required_for_v2_account "
    "acss_debit_session_incomplete action_blocked alipay_upgrade_required amount_too_large "
    "amount_too_small anomalous_money_movement_request application_fees_not_allowed "
    "approval_required authentication_failure authentication_required "
    "balance_invalid_parameter bank_account_bad_routing_numbers bank_account_declined "
    "bank_account_exists bank_account_restricted bank_account_unusable "
    "bank_account_unverified bank_account_verification_failed "
    "billing_cycle_anchor_invalid_timestamp billing_invalid_mandate "
    "bitcoin_upgrade_required capture_charge_authorization_expired "
    "capture_unauthorized_payment card_decline_rate_limit_exceeded card_declined "
    "cardholder_phone_number_required charge_already_captured charge_disputed "
    "charge_exceeds_source_limit charge_exceeds_transaction_limit "
    "charge_expired_for_capture charge_invalid_parameter charge_not_refundable "
    "clearing_code_unsupported country_code_invalid country_unsupported coupon_expired "
    "customer_max_payment_methods customer_max_subscriptions customer_session_expired "
    "customer_tax_location_invalid debit_not_authorized "
    "dispute_evidence_page_limit_exceeded email_invalid expired_card expired_payment_method "
    "failed_tax_calculation financial_account_balance_does_not_support_currency "
    "financial_account_capability_not_enabled financial_account_capability_restricted "
    "financial_connections_account_inactive "
    "financial_connections_account_pending_account_numbers "
    "financial_connections_account_unavailable_account_numbers "
    "financial_connections_consent_locale_invalid "
    "financial_connections_consent_locale_unsupported "
    "financial_connections_no_successful_transaction_refresh forwarding_api_inactive "
    "forwarding_api_invalid_parameter forwarding_api_retryable_upstream_error "
    "forwarding_api_upstream_connection_error forwarding_api_upstream_connection_timeout "
    "forwarding_api_upstream_error inactive_api_operation_confirmation_required "
    "incorrect_address incorrect_cvc incorrect_number incorrect_postal_code incorrect_zip "
    "india_recurring_payment_mandate_canceled instant_payouts_config_disabled "
    "instant_payouts_currency_disabled instant_payouts_limit_exceeded "
    "instant_payouts_unsupported insufficient_funds intent_invalid_state "
    "intent_verification_method_missing invalid_canceled_subscription_fields "
    "invalid_card_type invalid_characters invalid_charge_amount invalid_cvc "
    "invalid_expiry_month invalid_expiry_year invalid_mandate_reference_prefix_format "
    "invalid_number invalid_source_usage invalid_tax_location "
    "invoice_no_customer_line_items invoice_no_payment_method_types "
    "invoice_no_subscription_line_items invoice_not_editable";
/* C lets a text be only so long. */
static const char more_stripe_refusals[] =
    "invoice_on_behalf_of_not_editable invoice_payment_intent_requires_action "
    "invoice_upcoming_none missing no_account not_allowed_on_standard_account "
    "out_of_inventory ownership_declaration_not_allowed parameter_invalid_empty "
    "parameter_invalid_integer parameter_invalid_string_blank "
    "parameter_invalid_string_empty parameter_missing parameter_unknown "
    "parameters_exclusive payment_evaluation_on_api_version_not_supported "
    "payment_intent_action_required payment_intent_authentication_failure "
    "payment_intent_incompatible_payment_method payment_intent_invalid_parameter "
    "payment_intent_konbini_rejected_confirmation_number payment_intent_mandate_invalid "
    "payment_intent_payment_attempt_expired payment_intent_payment_attempt_failed "
    "payment_intent_rate_limit_exceeded payment_method_bank_account_already_verified "
    "payment_method_bank_account_blocked payment_method_billing_details_address_missing "
    "payment_method_configuration_failures payment_method_currency_mismatch "
    "payment_method_customer_decline payment_method_invalid_parameter "
    "payment_method_invalid_parameter_testmode payment_method_microdeposit_failed "
    "payment_method_microdeposit_processing_error "
    "payment_method_microdeposit_verification_amounts_invalid "
    "payment_method_microdeposit_verification_amounts_mismatch "
    "payment_method_microdeposit_verification_attempts_exceeded "
    "payment_method_microdeposit_verification_descriptor_code_mismatch "
    "payment_method_microdeposit_verification_timeout payment_method_not_available "
    "payment_method_provider_decline payment_method_provider_timeout "
    "payment_method_restricted payment_method_unexpected_state "
    "payment_method_unsupported_type payout_reconciliation_not_ready payouts_limit_exceeded "
    "payouts_not_allowed postal_code_invalid processing_error product_inactive "
    "progressive_onboarding_limit_exceeded refer_to_customer refund_disputed_payment "
    "request_blocked resource_already_exists resource_missing "
    "return_intent_already_processed routing_number_invalid sepa_unsupported_account "
    "service_period_coupon_with_metered_tiered_item_unsupported setup_attempt_failed "
    "setup_intent_authentication_failure setup_intent_invalid_parameter "
    "setup_intent_mandate_invalid setup_intent_mobile_wallet_unsupported "
    "setup_intent_setup_attempt_expired setup_intent_unexpected_state "
    "shipping_address_invalid shipping_calculation_failed siret_invalid sku_inactive "
    "smart_disputes_not_available state_unsupported status_transition_invalid "
    "storer_capability_missing storer_capability_not_active stripe_tax_inactive "
    "subscription_update_trial_after_billing_cycle_anchor tax_id_invalid tax_id_prohibited "
    "taxes_calculation_failed terminal_location_country_unsupported terminal_reader_busy "
    "terminal_reader_hardware_fault terminal_reader_invalid_location_for_activation "
    "terminal_reader_invalid_location_for_payment terminal_reader_offline "
    "terminal_reader_timeout three_d_secure_authentication_not_supported "
    "three_d_secure_authentication_upstream_error token_already_used "
    "token_card_network_invalid token_in_use transfer_source_balance_parameters_mismatch "
    "transfers_not_allowed url_invalid";

static void every_error_of_stripe_has_its_reading(void)
{
    static const answer_row of_any_call[] = {
        { 400,
          "account_invalid api_key_expired capability_not_active livemode_mismatch "
          "payment_method_unactivated platform_account_required platform_api_key_expired "
          "secret_key_required testmode_charges_only tls_version_unsupported",
          VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 400, "rate_limit", VERDICT_NOT_EXECUTED, FAILURE_THROTTLING },
        { 429, "lock_timeout", VERDICT_NOT_EXECUTED, FAILURE_THROTTLING },
        { 409, "idempotency_key_in_use", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "payment_intent_unexpected_state charge_already_refunded", VERDICT_UNKNOWN,
          FAILURE_NONE },

        { 500, "api_error", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "idempotency_error", VERDICT_UNKNOWN, FAILURE_NONE },
        { 422, "something_new", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row of_a_create[] = {
        { 400, stripe_refusals, VERDICT_REJECTED, FAILURE_NONE },
        { 400, more_stripe_refusals, VERDICT_REJECTED, FAILURE_NONE },
        { 400, "balance_insufficient invalid_request_error", VERDICT_REJECTED, FAILURE_NONE },
    };
    /* The intent is cancelled before its job fails. */
    static const answer_row of_a_confirm[] = {
        { 400, stripe_refusals, VERDICT_UNPAID, FAILURE_NONE },
        { 400, more_stripe_refusals, VERDICT_UNPAID, FAILURE_NONE },
        { 402, stripe_refusals, VERDICT_UNPAID, FAILURE_NONE },
        { 402, more_stripe_refusals, VERDICT_UNPAID, FAILURE_NONE },
        { 402, "balance_insufficient card_error invalid_request_error", VERDICT_UNPAID,
          FAILURE_NONE },
    };
    static const answer_row of_a_refund[] = {
        { 400, stripe_refusals, VERDICT_REJECTED, FAILURE_NONE },
        { 400, more_stripe_refusals, VERDICT_REJECTED, FAILURE_NONE },
        { 400, "balance_insufficient", VERDICT_NOT_EXECUTED, FAILURE_NONE },
    };
    call_summary create = summary_of("stripe", CALL_PREPARE, CARD, NULL);
    call_summary confirm = summary_of("stripe", CALL_SEND, CARD, NULL);
    call_summary refund = summary_of("stripe", CALL_SEND, REFUND, CARD);
    const call_summary *calls[] = { &create, &confirm, &refund };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        CHECK_NAMES(*calls[i], "", of_any_call);
    CHECK_NAMES(create, "", of_a_create);
    CHECK_NAMES(confirm, "", of_a_confirm);
    CHECK_NAMES(refund, "", of_a_refund);
}

static void an_error_of_the_account_that_stripe_has_stored_holds_only_its_job(void)
{
    incoming_message stored = message_with(
        400,
        requoted("{'error': {'type': 'invalid_request_error', 'code': 'testmode_charges_only'}}"),
        WORDS("Idempotent-Replayed: true"));
    for (call_kind call = CALL_SEND; call <= CALL_PREPARE; call++) {
        call_summary about = summary_of("stripe", call, CARD, NULL);
        read_answer read = answer_to(&about, stored);
        assert_int_equal(read.said.verdict, VERDICT_NOT_EXECUTED);
        assert_int_equal(read.cause, FAILURE_NONE);
        assert_int_equal(read.said.key_is_poisoned, call == CALL_PREPARE);
    }
}

static void every_state_of_stripe_has_its_reading(void)
{
    static const answer_row intents[] = {
        { 200, "succeeded", VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, "canceled", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "processing requires_capture", VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, "requires_confirmation", VERDICT_PREPARED, FAILURE_NONE },
        { 200, "requires_action requires_payment_method", VERDICT_UNPAID, FAILURE_NONE },
        { 200, "something_new", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row refunds[] = {
        { 200, "succeeded", VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, "failed canceled", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "pending requires_action", VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, "something_new", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    CHECK_NAMES(summary_of("stripe", CALL_QUERY, CARD, NULL),
                "{'object': 'payment_intent', 'id': 'pi_1', 'amount': 1000, 'currency': 'cny', "
                "'status': ''}",
                intents);
    CHECK_NAMES(
        summary_of("stripe", CALL_SEND, REFUND, CARD),
        "{'object': 'refund', 'id': 're_1', 'amount': 400, 'currency': 'cny', 'status': ''}",
        refunds);
}

static void every_error_and_state_of_adyen_has_its_reading(void)
{
    static const answer_row errors[] = {
        { 400, "702", VERDICT_REJECTED, FAILURE_NONE },
        { 422, "14_030 187 999", VERDICT_REJECTED, FAILURE_NONE },
        { 500, "800 803 905 905_1", VERDICT_REJECTED, FAILURE_NONE },
        { 401, "000", VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 403, "010 901", VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 422, "010 901", VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 500, "010 901", VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 409, "704 999", VERDICT_UNKNOWN, FAILURE_NONE },
        { 500, "703 903", VERDICT_UNKNOWN, FAILURE_FAILING },
        /* The sandbox words this as an error of configuration, which we do not know. */
        { 500, "9050", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row payments[] = {
        { 200, "Authorised", VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, "Cancelled Error Refused", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "ChallengeShopper IdentifyShopper Pending PresentToShopper Received RedirectShopper",
          VERDICT_ACCEPTED, FAILURE_NONE },
        { 200,
          "AuthenticationFinished AuthenticationNotRequired PartiallyAuthorised Success "
          "SomethingNew",
          VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row refunds[] = {
        { 200, "received", VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, "something_new", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    call_summary payment = summary_of("adyen", CALL_SEND, CARD, NULL);
    call_summary refund = summary_of("adyen", CALL_SEND, REFUND, CARD);
    CHECK_NAMES(payment, "", errors);
    CHECK_NAMES(refund, "", errors);
    CHECK_NAMES(payment, "{'pspReference': 'P1', 'resultCode': ''}", payments);
    CHECK_NAMES(refund,
                "{'pspReference': 'P2', 'paymentPspReference': 'CHARGE_GATEWAY_ID', 'status': ''}",
                refunds);
}

static void every_error_of_an_alipay_payment_has_its_reading(void)
{
    static const answer_row payment[] = {
        { 400, "ACQ.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400,
          "ACQ.TRADE_HAS_SUCCESS ACQ.TRADE_HAS_CLOSE ACQ.TRADE_STATUS_ERROR "
          "ACQ.CONTEXT_INCONSISTENT ACQ.TRADE_BUYER_NOT_MATCH ACQ.TRADE_SETTLE_ERROR",
          VERDICT_UNKNOWN, FAILURE_NONE },
        { 400,
          "ACQ.ACCESS_FORBIDDEN ACQ.PARTNER_ERROR ACQ.SELLER_BEEN_BLOCKED "
          "ACQ.SUB_MERCHANT_CREATE_FAIL ACQ.SUB_MERCHANT_TYPE_INVALID "
          "ACQ.MERCHANT_AGREEMENT_NOT_EXIST ACQ.MERCHANT_AGREEMENT_INVALID "
          "ACQ.MERCHANT_STATUS_NOT_NORMAL ACQ.SECONDARY_MERCHANT_STATUS_ERROR "
          "ACQ.SECONDARY_MERCHANT_ALIPAY_ACCOUNT_INVALID ACQ.INVALID_RECEIVE_ACCOUNT "
          "ACQ.SELLER_NOT_EXIST ACQ.SECONDARY_MERCHANT_ID_INVALID "
          "ACQ.SECONDARY_MERCHANT_NOT_MATCH ACQ.SECONDARY_MERCHANT_ID_BLANK "
          "ACQ.SECONDARY_MERCHANT_ISV_PUNISH_INDIRECT ACQ.RESTRICTED_MERCHANT_INDUSTRY "
          "ACQ.PLATFORM_BUSINESS_ACQUIRE_MODE_MUST_MERCHANT_ID "
          "ACQ.MERCHANT_PERM_RECEIPT_SUSPEND_LIMIT ACQ.RISK_MERCHANT_IP_NOT_EXIST",
          VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 400,
          "ACQ.INVALID_PARAMETER ACQ.EXIST_FORBIDDEN_WORD ACQ.TOTAL_FEE_EXCEED "
          "ACQ.PAYMENT_AUTH_CODE_INVALID ACQ.INVALID_STORE_ID ACQ.AGREEMENT_NOT_EXIST "
          "ACQ.AGREEMENT_INVALID ACQ.AGREEMENT_STATUS_NOT_NORMAL ACQ.CYCLE_PAY_DATE_NOT_MATCH "
          "ACQ.CYCLE_PAY_SINGLE_FEE_EXCEED ACQ.CYCLE_PAY_TOTAL_FEE_EXCEED "
          "ACQ.CYCLE_PAY_TOTAL_TIMES_EXCEED ACQ.AGREEMENT_ERROR "
          "ACQ.NOW_TIME_AFTER_EXPIRE_TIME_ERROR",
          VERDICT_REJECTED, FAILURE_NONE },
        { 400,
          "ACQ.BUYER_BALANCE_NOT_ENOUGH ACQ.BUYER_BANKCARD_BALANCE_NOT_ENOUGH "
          "ACQ.ERROR_BALANCE_PAYMENT_DISABLE ACQ.BUYER_SELLER_EQUAL "
          "ACQ.BUYER_ENABLE_STATUS_FORBID ACQ.PULL_MOBILE_CASHIER_FAIL "
          "ACQ.MOBILE_PAYMENT_SWITCH_OFF ACQ.PAYMENT_FAIL "
          "ACQ.BUYER_PAYMENT_AMOUNT_DAY_LIMIT_ERROR ACQ.BEYOND_PAY_RESTRICTION "
          "ACQ.BEYOND_PER_RECEIPT_RESTRICTION ACQ.BUYER_PAYMENT_AMOUNT_MONTH_LIMIT_ERROR "
          "ACQ.ERROR_BUYER_CERTIFY_LEVEL_LIMIT ACQ.PAYMENT_REQUEST_HAS_RISK "
          "ACQ.NO_PAYMENT_INSTRUMENTS_AVAILABLE ACQ.USER_FACE_PAYMENT_SWITCH_OFF "
          "ACQ.CARD_USER_NOT_MATCH ACQ.CARD_TYPE_ERROR ACQ.CERT_EXPIRED "
          "ACQ.AMOUNT_OR_CURRENCY_ERROR ACQ.CURRENCY_NOT_SUPPORT ACQ.MERCHANT_UNSUPPORT_ADVANCE "
          "ACQ.BUYER_UNSUPPORT_ADVANCE ACQ.ORDER_UNSUPPORT_ADVANCE ACQ.AUTH_NO_ERROR "
          "ACQ.BUYER_NOT_EXIST ACQ.PRODUCT_AMOUNT_LIMIT_ERROR ACQ.AUTH_AMOUNT_NOT_ENOUGH "
          "ACQ.BEYOND_PER_RECEIPT_SINGLE_RESTRICTION ACQ.PAYER_UNMATCHED "
          "ACQ.PRE_AUTH_PROD_CODE_INCONSISTENT ACQ.REQUEST_AMOUNT_EXCEED "
          "ACQ.SUB_GOODS_SIZE_MAX_COUNT ACQ.NOT_SUPPORT_PAYMENT_INST ACQ.BUYER_NOT_MAINLAND_CERT "
          "ACQ.AUTH_TOKEN_IS_NOT_EXIST ACQ.SMILE_PAY_MERCHANT_NOT_MATCH ACQ.NOT_CERTIFIED_USER "
          "ACQ.BEYOND_PER_RECEIPT_DAY_RESTRICTION ACQ.MERCHANT_PERM_RECEIPT_SINGLE_LIMIT "
          "ACQ.MERCHANT_PERM_RECEIPT_DAY_LIMIT ACQ.USER_LOGONID_DUP ACQ.AUTH_ORDER_NOT_PAID "
          "ACQ.AUTH_ORDER_HAS_FINISHED ACQ.AUTH_ORDER_HAS_CLOSED ACQ.ZM_AUTH_AMOUNT_EXCEED "
          "ACQ.ZM_CREDIT_AUTH_FAIL ACQ.ZM_AUTH_RULE_LIMIT ACQ.ROYALTY_ACCOUNT_NOT_EXIST "
          "ACQ.UN_SUPPORT_TRADE_SCENE ACQ.OVER_MAX_DEDUCT_COUNT "
          "ACQ.OVER_MAX_UNDER_WAY_DEDUCT_COUNT ACQ.OVER_DEDUCT_PERIOD "
          "ACQ.OVER_MERCHANT_DAILY_DEDUCT_AMOUNT",
          VERDICT_UNPAID, FAILURE_NONE },
    };
    static const answer_row query[] = {
        { 400, "ACQ.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "ACQ.INVALID_PARAMETER", VERDICT_REJECTED, FAILURE_NONE },
        { 400, "ACQ.TRADE_NOT_EXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
        { 400, "ACQ.ENTERPRISE_PAY_BIZ_ERROR", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row closure[] = {
        { 400, "ACQ.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "ACQ.INVALID_PARAMETER", VERDICT_REJECTED, FAILURE_NONE },
        { 400, "ACQ.TRADE_NOT_EXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
        { 400, "ACQ.TRADE_STATUS_ERROR ACQ.REASON_TRADE_STATUS_INVALID ACQ.REASON_ILLEGAL_STATUS",
          VERDICT_UNKNOWN, FAILURE_NONE },
    };
    CHECK_NAMES(summary_of("alipay", CALL_SEND, TRADE, NULL), "", payment);
    CHECK_NAMES(summary_of("alipay", CALL_QUERY, TRADE, NULL), "", query);
    CHECK_NAMES(summary_of("alipay", CALL_CLOSE, TRADE, NULL), "", closure);
}

static void every_error_of_an_alipay_refund_has_its_reading(void)
{
    static const answer_row refund[] = {
        { 400, "ACQ.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "ACQ.SELLER_BALANCE_NOT_ENOUGH", VERDICT_NOT_EXECUTED, FAILURE_NONE },
        { 400,
          "ACQ.TRADE_HAS_CLOSE ACQ.DISCORDANT_REPEAT_REQUEST ACQ.TRADE_SETTLE_ERROR "
          "ACQ.REFUND_CHARGE_ERROR ACQ.ENTERPRISE_PAY_BIZ_ERROR",
          VERDICT_UNKNOWN, FAILURE_NONE },
        { 400,
          "ACQ.INVALID_PARAMETER ACQ.REFUND_AMT_NOT_EQUAL_TOTAL ACQ.REASON_TRADE_BEEN_FREEZEN "
          "ACQ.TRADE_NOT_EXIST ACQ.TRADE_HAS_FINISHED ACQ.TRADE_STATUS_ERROR "
          "ACQ.REASON_TRADE_REFUND_FEE_ERR ACQ.TRADE_NOT_ALLOW_REFUND ACQ.REFUND_FEE_ERROR "
          "ACQ.BUYER_NOT_EXIST ACQ.BUYER_ENABLE_STATUS_FORBID ACQ.REASON_TRADE_STATUS_INVALID "
          "ACQ.NOT_ALLOW_PARTIAL_REFUND ACQ.ONLINE_TRADE_VOUCHER_NOT_ALLOW_REFUND ACQ.BUYER_ERROR "
          "ACQ.CURRENCY_NOT_SUPPORT ACQ.ALLOC_AMOUNT_VALIDATE_ERROR ACQ.USER_NOT_MATCH_ERR "
          "ACQ.OVERDRAFT_ASSIGN_ACCOUNT_INVALID ACQ.OVERDRAFT_AGREEMENT_NOT_MATCH "
          "ACQ.REFUND_ACCOUNT_NOT_EXIST ACQ.CUSTOMER_VALIDATE_ERROR "
          "ACQ.REFUND_ROYALTY_PAYEE_ACCOUNT_NOT_EXIST ACQ.REFUNDALLOC_UNAUTH_LIMIT",
          VERDICT_REJECTED, FAILURE_NONE },
    };
    static const answer_row query[] = {
        { 400, "ACQ.SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "ACQ.INVALID_PARAMETER", VERDICT_REJECTED, FAILURE_NONE },
        { 400, "TRADE_NOT_EXIST ACQ.TRADE_NOT_EXIST", VERDICT_NOT_FOUND, FAILURE_NONE },
        { 400, "ACQ.ENTERPRISE_PAY_BIZ_ERROR", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    CHECK_NAMES(summary_of("alipay", CALL_SEND, REFUND, TRADE), "", refund);
    CHECK_NAMES(summary_of("alipay", CALL_QUERY, REFUND, TRADE), "", query);
}

static void every_error_of_any_call_to_alipay_has_its_reading(void)
{
    static const answer_row common[] = {
        { 400, "unknow-error", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 400, "app-call-limited method-call-limited app-auth-invoke-limit", VERDICT_NOT_EXECUTED,
          FAILURE_THROTTLING },
        { 400, "invalid-parameter invalid-request-data illegal-json", VERDICT_REJECTED,
          FAILURE_NONE },
        { 400, "missing-encrypt-type missing-encrypt-key invalid-encrypt-type invalid-encrypt",
          VERDICT_UNKNOWN, FAILURE_MISCONFIGURED },
        { 400,
          "upload-fail invalid-file-extension invalid-file-size file-check-fail missing-platform "
          "invalid-platform invalid-format invalid-response-data missing-session missing-version "
          "invalid-version unsupported-version invalid-encoding invalid-charset "
          "invalid-digest-type invalid-digest invalid-auth-token auth-token-time-out "
          "access-data-time-out unsupport-operation openid-error illegal-card-no unknown-sub-code "
          "suspected-attack method-forbidden-batch-invoke exist-blank-sub-request-id "
          "exist-repeated-sub-request-id invalid-app-api-field-config",
          VERDICT_UNKNOWN, FAILURE_NONE },
        { 400,
          "insufficient-isv-permissions illegal-client-ip insufficient-user-permissions "
          "self-invoke-forbidden app-api-punished missing-method invalid-method forbidden-api "
          "missing-signature missing-app-access-token missing-signature-type "
          "missing-default-signature-type missing-signature-key invalid-signature-type "
          "invalid-signature-type-said-interface invalid-signature "
          "unsupported-expired-app-key-sign app-key-security-risk app-cert-expired "
          "app-cert-not-exist alipay-cert-not-exist missing-app-cert-sn missing-alipay-cert-sn "
          "missing-alipay-root-cert-sn invalid-alipay-root-cert-sn missing-app-id invalid-app-id "
          "missing-timestamp invalid-timestamp illegal-timestamp invalid-app-state "
          "invalid-subscribe-relations invalid-app-auth-token invalid-app-auth-token-no-api "
          "app-auth-token-time-out not-support-app-auth invalid-app-method missing-app-uid "
          "invalid-partnerid no-product-reg-by-partner decryption-error "
          "decryption-error-missing-encrypt-type decryption-error-not-valid-encrypt-type "
          "decryption-error-not-valid-encrypt-key decryption-error-unknown "
          "missing-signature-config sevice-not-been-subscribed-to invalid-auth-relations "
          "invalid-product invalid-app-auth-relations app-unbind-partner app-invalid-oid "
          "exceed-api-balance inner-app-no-access invalid-inner-invoke-scene",
          VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
    };
    CHECK_NAMES(summary_of("alipay", CALL_SEND, TRADE, NULL), "", common);
    CHECK_NAMES(summary_of("alipay", CALL_QUERY, REFUND, TRADE), "", common);
}

static void every_state_of_alipay_has_its_reading(void)
{
    static const answer_row trades[] = {
        { 200, "TRADE_SUCCESS TRADE_FINISHED", VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, "WAIT_BUYER_PAY", VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, "TRADE_CLOSED", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "SOMETHING_NEW", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row refunds[] = {
        { 200, "REFUND_SUCCESS", VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, "SOMETHING_NEW", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    CHECK_NAMES(
        summary_of("alipay", CALL_QUERY, TRADE, NULL),
        "{'out_trade_no': 'order1', 'trade_no': '1', 'total_amount': '10.00', 'trade_status': ''}",
        trades);
    CHECK_NAMES(summary_of("alipay", CALL_QUERY, REFUND, TRADE),
                "{'out_request_no': 'refund1', 'trade_no': 'CHARGE_GATEWAY_ID', 'refund_amount': "
                "'4.00', 'refund_status': ''}",
                refunds);
}

static void every_error_of_wechat_pay_has_its_reading(void)
{
    static const answer_row of_any_call[] = {
        { 500, "SYSTEM_ERROR", VERDICT_UNKNOWN, FAILURE_FAILING },
        { 403,
          "SIGN_ERROR NO_AUTH MCH_NOT_EXISTS MCHID_NOT_EXIST APPID_NOT_EXIST APPID_MCHID_NOT_MATCH",
          VERDICT_NOT_EXECUTED, FAILURE_MISCONFIGURED },
        { 400, "PARAM_ERROR INVALID_REQUEST", VERDICT_REJECTED, FAILURE_NONE },
        { 400, "ALREADY_EXISTS BIZERR_NEED_RETRY SOMETHING_NEW", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row orders[] = {
        { 429, "FREQUENCY_LIMITED RATELIMIT_EXCEEDED", VERDICT_NOT_EXECUTED, FAILURE_THROTTLING },
        { 500, "BANK_ERROR", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "ORDERPAID ORDER_ACCEPTED OUT_TRADE_NO_USED", VERDICT_UNKNOWN, FAILURE_NONE },
        { 400, "USERPAYING", VERDICT_ACCEPTED, FAILURE_NONE },
        { 400, "ORDER_CLOSED ORDERREVERSED", VERDICT_DECLINED, FAILURE_NONE },
        { 403,
          "NOT_ENOUGH TRADE_ERROR ACCOUNT_ERROR RULE_LIMIT RULELIMIT AUTH_CODE_INVALID "
          "AUTH_CODE_ERROR AUTHCODEEXPIRE NOTSUPORTCARD CONTRACT_NOT_EXIST CONTRACTERROR",
          VERDICT_UNPAID, FAILURE_NONE },
        { 500, "OPENID_MISMATCH INVALID_TRANSACTIONID", VERDICT_REJECTED, FAILURE_NONE },
    };
    static const answer_row refunds[] = {
        { 429, "FREQUENCY_LIMITED INVALID_REQ_TOO_MUCH", VERDICT_UNKNOWN, FAILURE_THROTTLING },
        { 403, "NOT_ENOUGH", VERDICT_NOT_EXECUTED, FAILURE_NONE },
        { 403, "USER_ACCOUNT_ABNORMAL RESOURCE_NOT_EXISTS INVALID_TRANSACTIONID TRADE_OVERDUE",
          VERDICT_REJECTED, FAILURE_NONE },
    };
    static const answer_row no_order[] = { { 404, "ORDER_NOT_EXIST", VERDICT_NOT_FOUND,
                                             FAILURE_NONE } };
    static const answer_row no_refund[] = { { 404, "RESOURCE_NOT_EXISTS", VERDICT_NOT_FOUND,
                                              FAILURE_NONE } };
    call_summary order = summary_of("wechatpay", CALL_SEND, DEDUCTION, NULL);
    call_summary order_query = summary_of("wechatpay", CALL_QUERY, DEDUCTION, NULL);
    call_summary refund = summary_of("wechatpay", CALL_SEND, REFUND, DEDUCTION);
    call_summary refund_query = summary_of("wechatpay", CALL_QUERY, REFUND, DEDUCTION);
    const call_summary *calls[] = { &order, &order_query, &refund, &refund_query };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        CHECK_NAMES(*calls[i], "", of_any_call);
    CHECK_NAMES(order, "", orders);
    CHECK_NAMES(order_query, "", no_order);
    CHECK_NAMES(refund, "", refunds);
    CHECK_NAMES(refund_query, "", no_refund);
}

static void every_state_of_wechat_pay_has_its_reading(void)
{
    static const answer_row orders[] = {
        { 200, "SUCCESS REFUND", VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, "NOTPAY USERPAYING ACCEPT", VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, "CLOSED REVOKED PAY_FAIL", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "PAYERROR", VERDICT_UNPAID, FAILURE_NONE },
        { 200, "SOMETHING_NEW", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    static const answer_row refunds[] = {
        { 200, "SUCCESS", VERDICT_SUCCEEDED, FAILURE_NONE },
        { 200, "PROCESSING ABNORMAL", VERDICT_ACCEPTED, FAILURE_NONE },
        { 200, "CLOSED", VERDICT_DECLINED, FAILURE_NONE },
        { 200, "SOMETHING_NEW", VERDICT_UNKNOWN, FAILURE_NONE },
    };
    CHECK_NAMES(summary_of("wechatpay", CALL_QUERY, DEDUCTION, NULL),
                "{'out_trade_no': 'order1', 'transaction_id': '1', 'amount': {'total': 1000}, "
                "'trade_state': ''}",
                orders);
    CHECK_NAMES(
        summary_of("wechatpay", CALL_QUERY, REFUND, DEDUCTION),
        "{'out_refund_no': 'refund1', 'refund_id': '2', 'amount': {'refund': 400}, 'status': ''}",
        refunds);
}

static void the_sandbox_refuses_a_word_that_it_could_not_say(void)
{
    static const char *const names[] = { "400:", "state:", "200:a", "status:a", "400:a\"b", ":a" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        script steps;
        error problem;
        assert_false(script_parse(span_of(names[i]), &steps, &problem));
        assert_contains(problem.text, "STATUS:CODE");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(every_error_of_stripe_has_its_reading),
        SYSTEM_TEST(an_error_of_the_account_that_stripe_has_stored_holds_only_its_job),
        SYSTEM_TEST(every_state_of_stripe_has_its_reading),
        SYSTEM_TEST(every_error_and_state_of_adyen_has_its_reading),
        SYSTEM_TEST(every_error_of_an_alipay_payment_has_its_reading),
        SYSTEM_TEST(every_error_of_an_alipay_refund_has_its_reading),
        SYSTEM_TEST(every_error_of_any_call_to_alipay_has_its_reading),
        SYSTEM_TEST(every_state_of_alipay_has_its_reading),
        SYSTEM_TEST(every_error_of_wechat_pay_has_its_reading),
        SYSTEM_TEST(every_state_of_wechat_pay_has_its_reading),
        SYSTEM_TEST(the_sandbox_refuses_a_word_that_it_could_not_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
