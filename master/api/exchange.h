/* One request and its reply, from libmicrohttpd's callbacks to a call and back. */
#pragma once

#include "master/api/api.h"
#include "master/api/client.h"
#include "master/api/route.h"

/* What all listeners share. */
typedef struct {
    const settings *config;
    call_taker taker;
    bool stopping; /* no more calls may be handed to the taker */
} back_office;

/* What the exchanges of one listener share. */
typedef struct {
    crowd clients;
    door door;
    const back_office *office;
    bool retired; /* a reload has replaced it: each connection ends with its next reply */
    bool stirred; /* a connection has been resumed, and libmicrohttpd has not run since */
} reception;

/* libmicrohttpd's callbacks. The first argument of each is the reception. */
void exchange_on_connection(void *desk, struct MHD_Connection *connection, void **context,
                            enum MHD_ConnectionNotificationCode change);
enum MHD_Result exchange_on_request(void *desk, struct MHD_Connection *connection, const char *path,
                                    const char *method, const char *version, const char *piece,
                                    size_t *piece_length, void **context);
void exchange_on_end(void *desk, struct MHD_Connection *connection, void **context,
                     enum MHD_RequestTerminationCode cause);
