#include "tests/support/wallets.h"
#include "gateway/registry.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const gateway_settings *wallet_with(const char *type, const char *lines)
{
    make_rsa_keys();
    return gateway_with(formatted("type = %s\n%s\n%s", type, row_of(type)->settings, lines));
}

const char *wallet_refusal(const char *type, const char *original, const char *replacement)
{
    make_rsa_keys();
    const char *lines = row_of(type)->settings;
    const char *place = must_have(strstr(lines, original));
    return gateway_refusal(formatted("type = %s\n%.*s%s%s", type, (int)(place - lines), lines,
                                     replacement, place + strlen(original)));
}

const char *signature_by(const char *signer, const char *text)
{
    rsa_key key;
    error problem;
    assert_true(
        rsa_key_parse(read_bytes(formatted("%s.key", signer)), RSA_PRIVATE, &key, &problem));
    buffer signature = { 0 };
    rsa_sign(&key, span_of(text), &signature);
    return keep_text(&signature);
}

incoming_message signed_message(const gateway_settings *gateway, const char *signer,
                                const char *timestamp, uint32_t status, const char *body)
{
    const char *brand =
        strcmp(profile_of(gateway->type)->name, "alipay") == 0 ? "alipay" : "Wechatpay";
    const char **headers = keep(must_have(calloc(4, sizeof *headers)), free);
    body = requoted(body);
    headers[0] = formatted("%s-Timestamp: %s", brand, timestamp);
    headers[1] = formatted("%s-Nonce: n0nce", brand);
    headers[2] = formatted("%s-Signature: %s", brand,
                           signature_by(signer, formatted("%s\nn0nce\n%s\n", timestamp, body)));
    return message_with(status, body, headers);
}

read_answer signed_answer_to(const call_summary *about, uint32_t status, const char *body)
{
    const char *now = strcmp(profile_of(about->gateway->type)->name, "alipay") == 0
                          ? "1700000000123"
                          : "1700000000";
    return answer_to(about, signed_message(about->gateway, "gateway", now, status, body));
}

static void check_read(const answer_row *row, const char *body, read_answer read, verdict wanted)
{
    if (read.said.verdict != wanted || read.cause != row->cause)
        give_up("%u %s is %s (%s), not %s (%s)", row->status, body, verdict_name(read.said.verdict),
                failure_class_name(read.cause), verdict_name(wanted),
                failure_class_name(row->cause));
}

static void check_body(const call_summary *about, const answer_row *row, const char *body)
{
    check_read(row, body, signed_answer_to(about, row->status, body), row->verdict);
    if (row->status >= 400)
        check_read(row, body, answer_to(about, message_with(row->status, requoted(body), NULL)),
                   row->verdict == VERDICT_DECLINED ? VERDICT_UNKNOWN : row->verdict);
}

void check_rows(const call_summary *about, const answer_row *rows, size_t count)
{
    for (const answer_row *row = rows; row < rows + count; row++) {
        if (!isalpha((unsigned char)row->body[0])) {
            check_body(about, row, row->body);
            continue;
        }
        for (const char *code = row->body; *code != '\0'; code += strspn(code, " ")) {
            size_t length = strcspn(code, " ");
            check_body(about, row, formatted("{'code': '%.*s'}", (int)length, code));
            code += length;
        }
    }
}

static void check_unheard(const call_summary *about, incoming_message reply, const char *code)
{
    read_answer read = answer_to(about, reply);
    assert_int_equal(read.said.verdict, VERDICT_UNKNOWN);
    assert_int_not_equal(read.cause, FAILURE_NONE);
    assert_string_equal(read.said.code.text, code);
}

void check_needs_signature(const call_summary *about, const char *paid)
{
    const gateway_settings *gateway = about->gateway;
    incoming_message genuine = signed_message(gateway, "gateway", "1699999701", 200, paid);
    assert_int_equal(answer_to(about, genuine).said.verdict, VERDICT_SUCCEEDED);
    genuine.body = span_of(formatted("%s ", genuine.body.bytes));
    check_unheard(about, genuine, "bad_signature");
    check_unheard(about, message_with(200, requoted(paid), NULL), "");
    check_unheard(about, signed_message(gateway, "merchant", "1700000000", 200, paid),
                  "bad_signature");
    check_unheard(about, signed_message(gateway, "gateway", "1699999699", 200, paid),
                  "stale_signature");
    check_unheard(about, signed_message(gateway, "merchant", "1700000000", 429, "{}"),
                  "bad_signature");
}
