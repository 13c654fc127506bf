/* Between messages and libcurl, for the commands that make requests of their own. */
#pragma once

#include <curl/curl.h>

#include "gateway/message.h"

/* Release the result with curl_slist_free_all. */
struct curl_slist *transfer_headers(const outgoing_request *request);

/* Has the body of the reply added to `body`, with no limit. */
void transfer_keep_reply(CURL *transfer, buffer *body);
