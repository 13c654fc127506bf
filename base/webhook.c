#include "base/webhook.h"

#include <string.h>

#include "base/crypto.h"
#include "base/scan.h"

enum { SECRET_LEAST_BYTES = 24, SECRET_MOST_BYTES = 64 };

bool webhook_secret_parse(span text, webhook_secret *secret, error *problem)
{
    static const char mark[] = "whsec_";
    const size_t skip = sizeof mark - 1;
    buffer bytes = { 0 };
    bool good = text.length > skip && memcmp(text.bytes, mark, skip) == 0 &&
                base64_read((span){ text.bytes + skip, text.length - skip }, &bytes) &&
                bytes.length >= SECRET_LEAST_BYTES && bytes.length <= SECRET_MOST_BYTES;
    if (good) {
        secret->length = bytes.length;
        memcpy(secret->bytes, bytes.bytes, bytes.length);
    }
    buffer_free(&bytes);
    if (!good)
        return FAIL(problem, ERROR_INVALID,
                    "it must be whsec_ and the base64 of 24 to 64 random bytes, as from: "
                    "echo whsec_$(openssl rand -base64 32)");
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

    sha256_sum sum =
        hmac_sha256((span){ (const char *)secret->bytes, secret->length }, buffer_span(&content));

    webhook_signature signature;
    buffer_cut(&content, 0);
    buffer_add_text(&content, "v1,");
    base64_add(&content, sum_span(&sum));
    TEXT_COPY(signature.text, buffer_span(&content));
    buffer_free(&content);
    return signature;
}

bool webhook_verify(const webhook_secret *secret, const webhook_message *message, wall_time now)
{
    if (secret->length == 0 || message->id.length == 0 ||
        !signature_time_is_recent(message->timestamp, now))
        return false;
    webhook_signature expected = webhook_sign(secret, message);
    for (span rest = message->signatures; rest.length > 0;)
        if (signatures_equal(span_take_until(&rest, " "), span_of(expected.text)))
            return true;
    return false;
}
