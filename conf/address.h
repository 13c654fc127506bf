/* Addresses to listen on and URLs to call. Nothing here looks a name up. */
#pragma once

#include "conf/settings.h"

/* Sets the host and port from "127.0.0.1:7411", "[::1]:7411" or "localhost:7411". The port may be
 * 0. */
bool address_parse(const char *text, listener_settings *listener, error *problem);

/* Whether `host`, without brackets, is in 127.0.0.0/8, or is ::1 or localhost. */
bool address_is_loopback(const char *host);

typedef struct {
    /* With the host in lower case, and without a default port or a fragment. */
    char text[SETTINGS_URL_BYTES];
    bool encrypted;
    bool loopback;
    bool bare; /* it had no user name, query or fragment */
} web_address;

/* Takes an http or https URL. The error never repeats the text, which may hold a password. */
bool address_parse_url(const char *text, web_address *url, error *problem);
