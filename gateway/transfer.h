/* Setting up libcurl handles, for the workers and for commands that make their own requests. */
#pragma once

#include <curl/curl.h>

#include "conf/settings.h"
#include "gateway/message.h"

#define SET_OPTION(handle, option, value) \
    INVARIANT(curl_easy_setopt(handle, option, value) == CURLE_OK, "libcurl takes " #option)

/* Once in a process, before and after all transfers. */
void transfer_prepare_process(void);
void transfer_finish_process(void);

/* Sets all that says whom a handle may talk to, and how. */
void transfer_secure(CURL *handle, const endpoint_settings *endpoint);

/* An incoming_message's `header`, where the source is a handle. */
const char *transfer_find_header(void *source, const char *name);

/* Release the result with curl_slist_free_all. */
struct curl_slist *transfer_headers(const outgoing_request *request);

/* Has the body of the reply added to `body`, with no limit. */
void transfer_keep_reply(CURL *transfer, buffer *body);
