#include "core/webhook.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <string.h>

enum { TOLERANCE_SECONDS = 300, SECRET_LEAST_BYTES = 24, SECRET_MOST_BYTES = 64 };

bool webhook_secret_parse(span text, webhook_secret *secret, fault *problem)
{
    static const char mark[] = "whsec_";
    const size_t mark_length = sizeof mark - 1;
    int length = -1;
    if (text.length > mark_length + 2 && memcmp(text.bytes, mark, mark_length) == 0 &&
        text.length - mark_length <= sizeof secret->bytes / 3 * 4) {
        length = EVP_DecodeBlock(secret->bytes, (const unsigned char *)text.bytes + mark_length,
                                 (int)(text.length - mark_length));
        /* OpenSSL counts the padding as bytes. */
        length -= (text.bytes[text.length - 1] == '=') + (text.bytes[text.length - 2] == '=');
    }
    if (length < SECRET_LEAST_BYTES || length > SECRET_MOST_BYTES)
        return FAIL(problem, FAULT_INVALID,
                    "it must be whsec_ and the base64 of 24 to 64 random bytes, as from: "
                    "echo whsec_$(openssl rand -base64 32)");
    secret->length = (size_t)length;
    return true;
}

webhook_signature webhook_sign(const webhook_secret *secret, const webhook_message *message)
{
    buffer content = { 0 };
    buffer_add_span(&content, message->id);
    buffer_add_text(&content, ".");
    buffer_add_span(&content, message->timestamp);
    buffer_add_text(&content, ".");
    buffer_add_span(&content, message->body);

    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    INVARIANT(HMAC(EVP_sha256(), secret->bytes, (int)secret->length,
                   (const unsigned char *)content.bytes, content.length, digest, &length) != NULL,
              "HMAC-SHA-256 is available");
    buffer_free(&content);

    webhook_signature signature = { "v1," };
    EVP_EncodeBlock((unsigned char *)signature.text + strlen(signature.text), digest, (int)length);
    return signature;
}

bool webhook_verify(const webhook_secret *secret, const webhook_message *message, wall_time now)
{
    int64_t seconds = now.unix_ms / 1000;
    if (secret->length == 0 || message->id.length == 0 ||
        !span_to_integer(message->timestamp, seconds - TOLERANCE_SECONDS,
                         seconds + TOLERANCE_SECONDS, &seconds))
        return false;
    webhook_signature expected = webhook_sign(secret, message);
    size_t expected_length = strlen(expected.text);
    for (size_t start = 0; start < message->signatures.length;) {
        const char *given = message->signatures.bytes + start;
        const char *space = memchr(given, ' ', message->signatures.length - start);
        size_t length =
            space != NULL ? (size_t)(space - given) : message->signatures.length - start;
        if (length == expected_length && CRYPTO_memcmp(given, expected.text, length) == 0)
            return true;
        start += length + 1;
    }
    return false;
}
