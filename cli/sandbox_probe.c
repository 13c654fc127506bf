#include "cli/sandbox_probe.h"

#include "core/rehearsal.h"
#include "worker/transport.h"

/* The supervisor waits for it. */
enum { MOST_WAIT_MS = 3000 };

greeting greet_gateway(const endpoint_settings *endpoint)
{
    transfer_prepare_process();
    CURL *handle = must_have(curl_easy_init());
    transfer_secure(handle, endpoint);
    curl_easy_setopt(handle, CURLOPT_URL, endpoint->url);
    curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)MOST_WAIT_MS);
    CURLcode code = curl_easy_perform(handle);
    long request_bytes = 0;
    curl_easy_getinfo(handle, CURLINFO_REQUEST_SIZE, &request_bytes);
    greeting found = {
        .reached = code == CURLE_OK || request_bytes > 0,
        .is_sandbox = transfer_find_header(handle, SANDBOX_HEADER) != NULL,
        .time = transport_peer_time(handle),
    };
    curl_easy_cleanup(handle);
    transfer_finish_process();
    return found;
}
