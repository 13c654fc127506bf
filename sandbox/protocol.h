/* Dialects: how one type of gateway is spoken to, and how it words its answers.
 *
 * A dialect reads a request into a petition, and has the bank give it a fate and carry that out.
 * So every dialect has the same faults and the same books. dialect_http.c is the shortest. */
#pragma once

#include "sandbox/mock_gateway.h"

struct dialect {
    duration key_window; /* the default of --idempotency-window */

    /* Optional. Checks that the bank has the credentials that it needs, naming the flag if not, and
     * may set `own`. `close` is called even if that fails, or is never reached. */
    bool (*open)(bank *gateway, fault *problem);
    void (*close)(bank *gateway);

    /* Answers a request. For one that it has a route for, it ends with bank_conclude. */
    void (*serve)(bank *gateway, const sandbox_request *request, sandbox_reply *reply);

    /* Optional. Told of each booking that is made or moved, late ones too. Returns whether there is
     * a callback for that; without this, there is for whatever has succeeded or failed. */
    bool (*note_change)(bank *gateway, const booking *entry);

    /* Adds the headers and body of a callback, at each try. `entry` is as it was at the change. */
    void (*write_callback)(bank *gateway, const booking *entry, outgoing_request *post);
    const char *acknowledgement; /* the body that must answer one; NULL if any 2xx will do */
};

const dialect *dialect_for(gateway_type type);

extern const dialect http_dialect;
extern const dialect stripe_dialect;
extern const dialect adyen_dialect;
extern const dialect alipay_dialect;
extern const dialect wechatpay_dialect;
