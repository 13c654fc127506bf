/* The body of a gateway's answer or callback, as text and as JSON. A signature is of the bytes as
 * they came, so it is checked before any of this. */
#pragma once

#include "base/json.h"
#include "core/answer.h"
#include "gateway/message.h"

/* `bytes` as UTF-8. They are returned as they are if they are that already, or are not in
 * `encoding` either; otherwise the result is in `storage`. */
span body_decode(span bytes, const char *encoding, buffer *storage);

/* The same for a message. Its encoding is told by a byte-order mark, or else by its Content-Type,
 * or else is `usual_encoding`, which may be NULL. */
span body_text(const incoming_message *message, const char *usual_encoding, buffer *storage);

/* Whether it opens an object or an array, however it goes on. */
bool body_begins_as_json(const incoming_message *message);

/* Reads an object or an array, which the caller owns. Unlike json_read, it passes over a byte-order
 * mark, and an integer that does not fit 64 bits becomes the string of its digits. NULL if the body
 * is anything else; `said->flaw` then tells why, quoting nothing of it. */
json_t *body_read(const incoming_message *message, const char *usual_encoding, answer *said);
