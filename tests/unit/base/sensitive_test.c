/* Card data is found however it is written, and ordinary long numbers are left alone. */
#include <stdio.h>
#include <stdlib.h>

#include "base/sensitive/sensitive.h"
#include "tests/support/adapters.h"

#define CARD "4242424242424242"

static bool is_refused(const char *data, error *problem)
{
    buffer out = { 0 };
    json_t *object = json_read(span_of(data), problem);
    if (object == NULL)
        give_up("%s: %s", data, problem->text);
    bool written = request_write_data(object, &out, problem);
    json_decref(object);
    buffer_free(&out);
    return !written;
}

static void card_data_is_refused_and_not_repeated(void)
{
    static const char *const rows[] = {
        "{'card_number': '" CARD "'}",
        "{'cardNumber': " CARD "}",
        "{'CARD NO.': " CARD ".0}",
        "{'pan': '4242 4242 4242 4242'}",
        "{'x': '4242-4242-4242-4242'}",
        "{'x': '4242.4242.4242.4242'}",
        "{'x': '4242\\u00a04242\\u00a04242\\u00a04242'}",
        "{'x': '４２４２４２４２４２４２４２４２'}",
        "{'reference': '4242 4242 4242 4242'}",
        "{'a': {'b': [1, {'c': ['" CARD "']}]}}",
        "{'card': {'holder': 'Bob', 'number': '4222222222222'}}",
        "{'customer_card': '6759649826438453'}",
        "{'卡号': '6205500000000000004'}",
        "{'payment_method': '5555555555554444'}",
        "{'order': {'id': 'o1', 'note': '2223003122003222'}}",
        "{'note': 'amex: 3782 822463 10005, exp 12/30'}",
        "{'note': 'she paid with\\n" CARD " 12/30'}",
        "{'note': '2 " CARD "'}",
        "{'note': 'x_1 " CARD "'}",
        "{'order_id': 'card " CARD "'}",
        "{'a_id': 'x', 'b': '" CARD "'}",
        "{'0_id': 'x', '" CARD "': true}",
        "{'raw': '{\\'number\\':\\'" CARD "\\'}'}",
        "{'form': 'a_id=1&card%5Bnumber%5D=4242+4242+4242+4242'}",
        "{'note': '6c1f4f4b-e21b-4f1c-a2cc-284974308223, " CARD "'}",
        "{'cvc': '737'}",
        "{'card': {'CVV2': 737}}",
        "{'securityCode': '7373'}",
        "{'note': 'cvv: 737'}",
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        error problem;
        if (!is_refused(requoted(rows[i]), &problem))
            fail_msg("%s is taken", rows[i]);
        assert_contains(problem.text, "must not be stored");
        assert_null(strpbrk(problem.text, "3456789"));
    }
}

static void what_only_resembles_card_data_is_taken(void)
{
    static const char *const rows[] = {
        "{'order_no': '" CARD "', 'orderId': " CARD ", 'order': {'a': 1, 'number': '" CARD "'}}",
        "{'order_ids': ['x', '" CARD "'], 'ref2': '4242-4242-4242-4242'}",
        "{'description': 'Order #" CARD "', 'subject': '订单号" CARD "'}",
        "{'gift_card_number': '" CARD "', 'card_token': '" CARD "'}",
        "{'card': 'tok_" CARD "', 'encryptedCardNumber': 'test_" CARD "'}",
        "{'encryptedSecurityCode': 'test_737', 'cvc_check': 'pass', 'cvc': null, 'amount': 737}",
        "{'card': {'last4': '4242', 'bin': '424242', 'exp_year': 2030}}",
        "{'card_number': '424242******4242', 'pan': '4242424242424241'}",
        "{'x': 'GB29 4242 4242 4242 4242', 'y': '4242 4242 4242 4242 4242'}",
        "{'rate': 0." CARD ", 'x': '" CARD "42', 'japan': '4222222222222'}",
        "{'client_secret': 'ours to send'}",
        "{'x': '3ddc9ffa-c746-426c-8570-450778547190'}",
        "{'x': 'inv_10f69412-8daa-44cc-9576-795271979882'}",
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        error problem;
        if (is_refused(requoted(rows[i]), &problem))
            fail_msg("%s: %s", rows[i], problem.text);
    }
}

enum { DRAWS = 100000 };

/* In `shape` each # is a random digit, and each N one that is not 0. */
static int count_refusals(const char *name, const char *shape)
{
    unsigned seed = 1;
    int refused = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        char data[256];
        int length = snprintf(data, sizeof data, "{\"%s\":\"%s\"}", name, shape);
        for (char *at = data + strlen(name) + 4; *at != '\0'; at++)
            if (*at == '#' || *at == 'N')
                *at = (char)(*at == '#' ? '0' + rand_r(&seed) % 10 : '1' + rand_r(&seed) % 9);
        refused +=
            !sensitive_refuse((span){ data, (size_t)length }, SENSITIVE_CARD_DATA, &(error){ 0 });
    }
    return refused;
}

static void no_ordinary_id_is_refused(void)
{
    static const char *const rows[][2] = {
        { "order_number", "N###############" },
        { "order", "N################" },
        { "account_no", "N###############" },
        { "invoiceId", "N#################" },
        { "reference", "N##################" },
        { "description", "Order N###############" },
        { "auth_code", "28##############" },
        { "auth_code", "62#################" },
        { "contract_id", "N###############" },
        { "token", "N###############" },
        /* These need no label. */
        { "x", "20##################" },         /* Alipay's agreement number */
        { "x", "28################" },           /* its barcode */
        { "x", "13################" },           /* WeChat Pay's */
        { "x", "4200########################" }, /* its transaction id */
        { "x", "84##############" },             /* Adyen's stored payment method */
        { "x", "1##################" },          /* a snowflake id, or nanoseconds */
        { "x", "1###############" },             /* microseconds */
        { "x", "20############" },               /* a date and time */
        { "x", "N############" },                /* EAN-13 */
        { "x", "6c1f4f4b-e21b-4f1c-A2CC-############" },
        { "card", "pm_6c1f4f4b-e21b-4f1c-a2cc-############" },
        { "x", "+49###########" },
        { "x", "DE####################" },
        { "x", "DE## #### #### #### #### ##" },
        { "x", "ES## #### #### #### #### ####" },
        { "x", "AT## #### #### #### ####" },
        { "x", "GB## BARC #### #### #### ##" },
        { "x", "########-####-####-####-############" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int refused = count_refusals(rows[i][0], rows[i][1]);
        if (refused > 0)
            fail_msg("%d of %s under %s are refused", refused, rows[i][1], rows[i][0]);
    }
}

/* Nothing tells these from cards. docs/reference/card-data.md gives the rates. */
static void few_numbers_with_no_label_are_refused(void)
{
    static const struct {
        const char *shape;
        int most;
    } rows[] = {
        { "N#############", 450 },  { "N##############", 300 },  { "N###############", 3400 },
        { "N################", 0 }, { "N#################", 0 }, { "N##################", 160 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int refused = count_refusals("note", rows[i].shape);
        print_message("%zu digits: %d of %d\n", strlen(rows[i].shape), refused, DRAWS);
        assert_in_range(refused, 0, rows[i].most);
    }
}

static void an_answer_is_kept_without_card_data_or_secrets(void)
{
    static const char *const rows[][2] = {
        { "{'card': {'number': '" CARD "', 'cvc': 737, 'last4': '4242'}}",
          "{'card': {'number': '[secret]', 'cvc': [secret], 'last4': '4242'}}" },
        { "{'id': '" CARD "', 'message': 'bad 4242 4242 4242 4242!'}",
          "{'id': '" CARD "', 'message': 'bad [secret]!'}" },
        { "{'card_number': '4242424242424241'}", "{'card_number': '[secret]'}" },
        { "{'card_number': '4242424242", "{'card_number': '[secret]" },
        { "{'clientSecret' : 'a\\'b', 'a': 'c', 'secret': null}",
          "{'clientSecret' : '[secret]', 'a': 'c', 'secret': null}" },
        { "{'access_token': 'abc", "{'access_token': '[secret]" },
        { "{'echo': '{\\'password\\':\\'abc\\',\\'cvv\\':\\'737\\'}'}",
          "{'echo': '{\\'password\\':\\'[secret]\\',\\'cvv\\':\\'[secret]\\'}'}" },
        { "card%5Bnumber%5D=4242%204242%204242%204242&card%5Bcvc%5D=737&client_secret=a%26b&n=737",
          "card%5Bnumber%5D=[secret]&card%5Bcvc%5D=[secret]&client_secret=[secret]&n=737" },
        { "{'url': 'https://a/?intent_client_secret=abc', 'b': 1}",
          "{'url': 'https://a/?intent_client_secret=[secret]', 'b': 1}" },
        { "<pan>" CARD "</pan><cvv>737</cvv><secret>abc</secret>end",
          "<pan>[secret]</pan><cvv>[secret]</cvv><secret>[secret]</secret>end" },
        { "no such pi_3Mtw_secret_YrKJUKribcBjcG8 here", "no such [secret] here" },
        { "{'code': 'client_secret_mismatch'}", "{'code': 'client_secret_mismatch'}" },
    };
    const gateway_settings *gateway = gateway_with("api_key = 'sk_live_1'");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(kept_of(gateway, requoted(rows[i][0])), requoted(rows[i][1]));
}

static void nothing_is_kept_in_part_where_an_answer_is_cut(void)
{
    const gateway_settings *gateway = gateway_with("api_key = 'sk_live_4242'");
    const char *end = requoted("sk_live_4242 'pan':'" CARD "','cvc':'424','secret':'4242' " CARD);
    for (int room = 0; room <= (int)strlen(end); room++) {
        const char *kept =
            kept_of(gateway, formatted("%*s%s", GATEWAY_MOST_KEPT_BYTES - room, "", end));
        assert_null(strpbrk(kept, "42"));
        assert_true(strlen(kept) <= GATEWAY_MOST_KEPT_BYTES);
    }
}

static void masked_json_is_still_json(void)
{
    buffer out = { 0 };
    sensitive_mask_json(span_of(requoted("{'a':-" CARD ".5,'b':'\\' " CARD "','cvc':737,'n':737}")),
                        &out);
    assert_string_equal(keep_text(&out),
                        requoted("{'a':'[secret]','b':'\\' [secret]','cvc':'[secret]','n':737}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(card_data_is_refused_and_not_repeated),
        SYSTEM_TEST(what_only_resembles_card_data_is_taken),
        SYSTEM_TEST(no_ordinary_id_is_refused),
        SYSTEM_TEST(few_numbers_with_no_label_are_refused),
        SYSTEM_TEST(an_answer_is_kept_without_card_data_or_secrets),
        SYSTEM_TEST(nothing_is_kept_in_part_where_an_answer_is_cut),
        SYSTEM_TEST(masked_json_is_still_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
