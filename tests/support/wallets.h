/* Speaking for Alipay or WeChat Pay to its adapter, with the keys of make_rsa_keys. */
#pragma once

#include "tests/support/adapters.h"
#include "tests/support/gateway_types.h"

/* Configured as in its row, with more settings. The second returns why that is refused, after
 * putting `replacement` for the first `original`. */
const gateway_settings *wallet_with(const char *type, const char *lines);
const char *wallet_refusal(const char *type, const char *original, const char *replacement);

/* `signer` is "gateway" or "merchant". */
const char *signature_by(const char *signer, const char *text);

/* With the headers of that gateway's type. The body has ' for ". */
incoming_message signed_message(const gateway_settings *gateway, const char *signer,
                                const char *timestamp, uint32_t status, const char *body);
/* The gateway's own reply, made just now. */
read_answer signed_answer_to(const call_summary *about, uint32_t status, const char *body);

/* A row of a gateway's table of answers. */
typedef struct {
    uint32_t status;
    const char *body; /* or, if it begins with a letter, error codes with spaces between */
    verdict verdict;
    failure_class cause;
} answer_row;

/* An error must mean the same whether it is signed or not, unless it declines. */
#define CHECK_ROWS(about, rows) check_rows((about), (rows), COUNT_OF(rows))
void check_rows(const call_summary *about, const answer_row *rows, size_t count);

/* That a body which means a payment means nothing without a good and recent signature. */
void check_needs_signature(const call_summary *about, const char *paid);
