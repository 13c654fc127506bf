/* Derived names and signatures. The values here are part of the format, and must never change. */
#include <string.h>

#include "base/webhook.h"
#include "core/policy.h"
#include "tests/support/harness.h"

static const key_form usual_form = { 1, 128, "-_.:" };

static void a_key_is_the_id_or_a_digest_of_prefix_id_and_attempt(void)
{
    static const struct {
        key_prefix prefix;
        job_id id;
        uint32_t attempt;
        const char *key;
    } rows[] = {
        { { "" }, { "inv-1" }, 1, "inv-1" },
        { { "" }, { "inv-1" }, 2, "bkb43e006caca2c657486b806712cffc" },
        { { "" }, { "inv-1" }, 3, "bk68d3c901e673385d7d438de2e2aa0b" },
        { { "eu1" }, { "inv-1" }, 1, "bkf93b7475d236545feb263e33820ea6" },
        { { "" }, { "inv 1" }, 1, "bkd6e18b1de2898383752bdb8c945eb6" },
        { { "" }, { "发票" }, 1, "bk761d71c73b5528683df83bd47fa34d" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(
            key_for_attempt(&rows[i].prefix, &usual_form, &rows[i].id, rows[i].attempt).text,
            rows[i].key);
}

static void steps_compensations_and_events_have_fixed_names(void)
{
    const idempotency_key key = { "inv-1" };
    const job_id charge = { "inv-1" };
    assert_string_equal(key_for_step(&key, "prepare").text, "bk333a6725b9a214cc78d97edb7170c7");
    assert_string_equal(key_for_step(&key, "close").text, "bk02efdfedef113b050839b7733b7931");
    job_id first = compensation_id(&charge, 1);
    assert_string_equal(first.text, "undo-824aa49f5ae199dd9541a675b4ebd9");
    assert_string_equal(compensation_id(&charge, 2).text, "undo-0f009c08db7405919e8370d95268a7");
    assert_true(is_compensation_id(&first));
    assert_false(is_compensation_id(&(job_id){ "undo-1" }));
    assert_string_equal(event_id_for("inv-1", "job.succeeded", 1).text,
                        "evt_8f1f16c28220d37e7134766ae519a3");
    assert_string_equal(event_id_for("inv-1", "job.succeeded", 2).text,
                        "evt_f0628bde91e3fd8b4b539c6b876bca");
}

static void an_id_that_is_unsafe_as_a_key_is_never_one(void)
{
    static const job_id ids[] = {
        { "bkb43e006caca2c657486b806712cffc" },
        { "BKB43E006CACA2C657486B806712CFFC" },
        { ".." },
        { "a/b" },
        { "a?b" },
        { "a%2f" },
        { "a\"b" },
        { "-a" },
    };
    const key_prefix none = { "" };
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        idempotency_key key = key_for_attempt(&none, &usual_form, &ids[i], 1);
        assert_int_not_equal(strcasecmp(key.text, ids[i].text), 0);
        assert_int_equal(strspn(key.text + 2, "0123456789abcdef"), 30);
    }
    const key_form narrow = { 2, 3, "" };
    static const job_id lengths[] = { { "a" }, { "ab" }, { "abc" }, { "abcd" } };
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        assert_int_equal(strlen(key_for_attempt(&none, &narrow, &lengths[i], 1).text),
                         i == 1 || i == 2 ? i + 1 : 32);
}

static void moving_the_border_between_parts_gives_another_key(void)
{
    idempotency_key key =
        key_for_attempt(&(key_prefix){ "eu" }, &usual_form, &(job_id){ "1a1" }, 12);
    assert_string_not_equal(
        key.text, key_for_attempt(&(key_prefix){ "eu1" }, &usual_form, &(job_id){ "a1" }, 12).text);
    assert_string_not_equal(
        key.text, key_for_attempt(&(key_prefix){ "eu" }, &usual_form, &(job_id){ "1a11" }, 2).text);
}

static void pinned_that_differ_in_anything_have_different_ids(void)
{
    pinned_settings *rows[] = {
        &(pinned_settings){ .account = 0 },
        &(pinned_settings){ .account = 1 },
        &(pinned_settings){ .prefix = { "a" } },
        &(pinned_settings){ .key_form.least_bytes = 1 },
        &(pinned_settings){ .key_form.most_bytes = 1 },
        &(pinned_settings){ .key_form.punctuation = "-" },
        &(pinned_settings){ .capabilities.idempotency_window = { 1 } },
        &(pinned_settings){ .capabilities.query = true },
        &(pinned_settings){ .capabilities.query_window = { 1 } },
        &(pinned_settings){ .capabilities.settle_time = { 1 } },
        &(pinned_settings){ .prepares = true },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        pinned_set_id(rows[i]);
        assert_int_not_equal(rows[i]->id.value, 0);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(rows[i]->id.value, rows[earlier]->id.value);
    }
}

#define SIGNATURE "v1,3IQ53E5bhY1ff4sXfvY6cwMxvsSDtCvjKpt63I4P3xY="

static webhook_secret sample_secret(void)
{
    webhook_secret secret;
    error problem;
    assert_true(webhook_secret_parse(span_of("whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="),
                                     &secret, &problem));
    return secret;
}

static webhook_message sample_message(void)
{
    return (webhook_message){ span_of("msg_1"), span_of("1700000000"), span_of(SIGNATURE),
                              span_of("{\"id\":\"evt_1\",\"amount\":1000}") };
}

static void a_signature_is_that_of_standard_webhooks(void)
{
    webhook_secret secret = sample_secret();
    webhook_message message = sample_message();
    assert_int_equal(secret.length, 32);
    assert_string_equal(webhook_sign(&secret, &message).text, SIGNATURE);
}

static void a_message_is_genuine_only_unchanged_and_within_five_minutes(void)
{
    const wall_time now = { 1700000000000 };
    webhook_secret secret = sample_secret();
    webhook_message message = sample_message();
    for (int64_t seconds = -301; seconds <= 301; seconds++)
        assert_int_equal(
            webhook_verify(&secret, &message, (wall_time){ now.unix_ms + seconds * 1000 }),
            seconds >= -300 && seconds <= 300);
    message.signatures = span_of("v1a,xyz v1,old " SIGNATURE);
    assert_true(webhook_verify(&secret, &message, now));

    webhook_message changed[] = { message, message, message, message, message };
    changed[0].id = span_of("msg_2");
    changed[1].timestamp = span_of("1700000001");
    changed[2].body.length--;
    changed[3].signatures.length--;
    changed[4].signatures = span_of(NULL);
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        assert_false(webhook_verify(&secret, &changed[i], now));
}

static void with_no_secret_nothing_is_genuine(void)
{
    webhook_secret none = { .length = 0 };
    webhook_message message = sample_message();
    webhook_signature forged = webhook_sign(&none, &message);
    message.signatures = span_of(forged.text);
    assert_false(webhook_verify(&none, &message, (wall_time){ 1700000000000 }));
}

static void a_secret_has_24_to_64_bytes_and_is_never_repeated_in_a_fault(void)
{
    for (int bytes = 0; bytes < 100; bytes++) {
        static const char *const endings[] = { "", "QQ==", "QUE=" };
        buffer text = { 0 };
        buffer_add_text(&text, "whsec_");
        for (int i = 0; i < bytes / 3; i++)
            buffer_add_text(&text, "QUFB");
        buffer_add_text(&text, endings[bytes % 3]);
        webhook_secret secret;
        error problem;
        bool taken = webhook_secret_parse(span_of(keep_text(&text)), &secret, &problem);
        assert_int_equal(taken, bytes >= 24 && bytes <= 64);
        if (taken)
            assert_int_equal(secret.length, bytes);
        else
            assert_lacks(problem.text, "QUFB");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_key_is_the_id_or_a_digest_of_prefix_id_and_attempt),
        SYSTEM_TEST(steps_compensations_and_events_have_fixed_names),
        SYSTEM_TEST(an_id_that_is_unsafe_as_a_key_is_never_one),
        SYSTEM_TEST(moving_the_border_between_parts_gives_another_key),
        SYSTEM_TEST(pinned_that_differ_in_anything_have_different_ids),
        SYSTEM_TEST(a_signature_is_that_of_standard_webhooks),
        SYSTEM_TEST(a_message_is_genuine_only_unchanged_and_within_five_minutes),
        SYSTEM_TEST(with_no_secret_nothing_is_genuine),
        SYSTEM_TEST(a_secret_has_24_to_64_bytes_and_is_never_repeated_in_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
