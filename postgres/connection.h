/* Connecting as the user has asked: in the URL, a service file or libpq's environment. */
#pragma once

#include <libpq-fe.h>

/* bursar's defaults fill in only what none of those gives, but the client encoding is always UTF8.
 * Returns NULL if they cannot be read; otherwise PQstatus says whether it has connected. It changes
 * the environment while it runs, so no other thread may be running. */
PGconn *connection_make(const char *url);
