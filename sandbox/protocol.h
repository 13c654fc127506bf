/* Protocols: how one type of gateway is spoken to, and how it words its answers.
 *
 * A protocol reads a request into a request, and has the mock gateway give it a fault and carry
 * that out. So every protocol has the same faults and the same books. protocol_http.c is the
 * shortest. */
#pragma once

#include "sandbox/mock_gateway.h"

struct protocol {
    duration key_window; /* the default of --idempotency-window */

    /* Optional. Checks that the mock gateway has the credentials that it needs, naming the flag if
     * not, and may set `own`. `close` is called even if that fails, or is never reached. */
    bool (*open)(mock_gateway *gateway, error *problem);
    void (*close)(mock_gateway *gateway);

    /* Answers a request. For one that it has a route for, it ends with mock_conclude. */
    void (*serve)(mock_gateway *gateway, const sandbox_request *request, sandbox_reply *reply);

    /* Optional. Told of each booking that is made or moved, late ones too. Returns whether there is
     * a callback for that; without this, there is for whatever has succeeded or failed. */
    bool (*note_change)(mock_gateway *gateway, const booking *entry);

    /* Adds the headers and body of a callback, at each try. `entry` is as it was at the change. */
    void (*write_callback)(mock_gateway *gateway, const booking *entry, outgoing_request *post);
    const char *acknowledgement; /* the body that must answer one; NULL if any 2xx will do */
};

const protocol *protocol_for(gateway_type type);

extern const protocol http_protocol;
extern const protocol stripe_protocol;
extern const protocol adyen_protocol;
extern const protocol alipay_protocol;
extern const protocol wechatpay_protocol;
