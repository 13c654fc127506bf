/* The encodings, ciphers and amounts that adapters share. */
#include "base/crypto.h"
#include "base/rsa.h"
#include "gateway/amounts.h"
#include "gateway/form.h"
#include "tests/support/gateway_types.h"

static void malformed_encodings_are_refused_and_add_nothing(void)
{
    buffer out = { 0 };
    assert_true(base64_read(span_of("YQ=="), &out) && base64_read(span_of("YmM="), &out) &&
                hex_read(span_of("6a4B"), &out));
    for (const char *const *text = WORDS("", "YQ", "YQ=", "Y Q=", " YQ==", "YQ==\n", "YQ?=");
         *text != NULL; text++)
        assert_false(base64_read(span_of(*text), &out));
    for (const char *const *text = WORDS("6", "6g", "61:62"); *text != NULL; text++)
        assert_false(hex_read(span_of(*text), &out));
    assert_string_equal(keep_text(&out), "abcjK");
}

static void a_ciphertext_opens_only_whole_and_with_its_own_parameters(void)
{
    gcm_parameters given = { span_of("0123456789abcdef0123456789abcdef"), span_of("0123456789ab"),
                             span_of("transaction") };
    buffer sealed = { 0 };
    buffer plain = { 0 };
    assert_true(base64_read(span_of("4ouOXmHwun6DcXyMkSheRi/poaFj6lBaFL//ZF7LaxX08O3Oa3LtU0HfVto="),
                            &sealed));
    assert_true(aes_gcm_open(&given, buffer_span(&sealed), &plain));
    assert_false(aes_gcm_open(&given, (span){ sealed.bytes, sealed.length - 1 }, &plain));
    assert_false(aes_gcm_open(&given, (span){ sealed.bytes, 3 }, &plain));
    given.associated = span_of("refund");
    assert_false(aes_gcm_open(&given, buffer_span(&sealed), &plain));
    assert_string_equal(keep_text(&plain), "{\"id\":\"evt_1\",\"amount\":1000}");
    buffer_free(&sealed);
}

static const char *openssl(const char *arguments)
{
    return assert_exit(
               process_start((launch){ .words = split_words(formatted("openssl %s", arguments)) }),
               0)
        ->out;
}

static void rsa_agrees_with_the_openssl_command_in_every_form_of_key(void)
{
    make_rsa_keys();
    write_file("message", "hello");
    openssl("dgst -sha256 -sign merchant.key -out signature message");
    openssl("rsa -in merchant.key -traditional -outform DER -out key.der");
    const char *expected = openssl("base64 -A -in signature");
    rsa_key ours;
    rsa_key theirs;
    error problem;
    assert_true(
        rsa_key_parse(span_of(openssl("base64 -A -in key.der")), RSA_PRIVATE, &ours, &problem));
    buffer signature = { 0 };
    rsa_sign(&ours, span_of("hello"), &signature);
    assert_string_equal(keep_text(&signature), expected);

    const char *certificate =
        openssl("req -x509 -key merchant.key -subj /CN=a -days 2 -set_serial 0x5AB1");
    assert_true(rsa_key_parse(span_of(certificate), RSA_PUBLIC, &theirs, &problem));
    assert_string_equal(theirs.serial, "5AB1");
    assert_true(theirs.expires.unix_ms > clock_wall().unix_ms + DAYS(1).ms);
    assert_true(rsa_verify(&theirs, span_of("hello"), span_of(expected)));
    assert_false(rsa_verify(&theirs, span_of("hullo"), span_of(expected)));
    assert_true(rsa_key_parse(read_bytes("gateway.pub"), RSA_PUBLIC, &theirs, &problem));
    assert_false(rsa_verify(&theirs, span_of("hello"), span_of(expected)));

    assert_false(rsa_key_parse(read_bytes("gateway.pub"), RSA_PRIVATE, &ours, &problem));
    assert_false(rsa_key_parse(span_of(openssl("genrsa 1024")), RSA_PRIVATE, &ours, &problem));
    assert_false(rsa_key_parse(span_of(openssl("pkey -in merchant.key -aes128 -passout pass:word")),
                               RSA_PRIVATE, &ours, &problem));
}

static void a_form_is_read_back_as_it_was_written(void)
{
    buffer form = { 0 };
    form_put_text(&form, "a[b]", "1+1 = 2 & é%");
    form_put_integer(&form, "n", -5);
    buffer_add_text(&form, "&&c=x+y&d");
    json_t *fields = form_read(span_of(keep_text(&form)));
    assert_true(json_equal(
        fields, parsed(requoted("{'a[b]': '1+1 = 2 & é%', 'n': '-5', 'c': 'x y', 'd': ''}"))));
    json_decref(fields);
    for (const char *const *text = WORDS("a=1&a=2", "a=%00", "a=%ff", "%ff=1"); *text != NULL;
         text++)
        assert_null(form_read(span_of(*text)));
}

static void amounts_are_rescaled_exactly_or_not_at_all(void)
{
    static const currency_exponent departures[] = { { { "ISK" }, 2 },
                                                    { { "IDR" }, 0 },
                                                    { { "" }, 0 } };
    int64_t units = 0;
    error problem;
    answer said = { .verdict = VERDICT_UNKNOWN };
    assert_true(amount_by_table((money){ 5, { "ISK" } }, departures, &units, &problem) &&
                units == 500);
    assert_true(amount_by_table((money){ 500, { "IDR" } }, departures, &units, &problem) &&
                units == 5);
    assert_false(amount_by_table((money){ 550, { "IDR" } }, departures, &units, &problem));
    assert_true(answer_set_units(&said, 500, span_of("isk"), departures) &&
                money_equals(said.amount, (money){ 5, { "ISK" } }));
    assert_false(answer_set_units(&said, 550, span_of("isk"), departures));
    assert_false(answer_set_units(&said, INT64_MAX, span_of("idr"), departures));
    assert_false(answer_set_decimal(&said, span_of("1.005"), span_of("CNY")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(malformed_encodings_are_refused_and_add_nothing),
        SYSTEM_TEST(a_ciphertext_opens_only_whole_and_with_its_own_parameters),
        SYSTEM_TEST(rsa_agrees_with_the_openssl_command_in_every_form_of_key),
        SYSTEM_TEST(a_form_is_read_back_as_it_was_written),
        SYSTEM_TEST(amounts_are_rescaled_exactly_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
