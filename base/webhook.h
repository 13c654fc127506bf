/* Standard Webhooks signatures (v1), for the events that we send and the callbacks that we take. */
#pragma once

#include "base/clock.h"

/* The decoded bytes of a "whsec_..." secret. */
typedef struct {
    unsigned char bytes[66];
    size_t length; /* 0 for none */
} webhook_secret;

/* "v1," and base64. */
typedef struct {
    char text[48];
} webhook_signature;

/* The three headers and the body. */
typedef struct {
    span id;
    span timestamp;
    span signatures;
    span body;
} webhook_message;

/* Takes "whsec_" and the base64 of 24 to 64 bytes. The error never repeats the text. */
bool webhook_secret_parse(span text, webhook_secret *secret, error *problem);

/* Signs the message's id, timestamp and body. */
webhook_signature webhook_sign(const webhook_secret *secret, const webhook_message *message);

/* Whether one of the signatures is right and the timestamp is within five minutes of `now`. */
bool webhook_verify(const webhook_secret *secret, const webhook_message *message, wall_time now);
