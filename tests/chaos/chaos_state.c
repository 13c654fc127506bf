#include "tests/chaos/chaos_state.h"

#include <curl/curl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COMPLAINTS_SHOWN = 10, PATIENCE_SECONDS = 60 };

double run_progress(const chaos_state *run)
{
    double seconds = (double)(clock_boot_us() - run->began_us) / 1e6;
    return fmax((double)run->acknowledged / (double)run->options.jobs,
                seconds / (double)run->options.seconds);
}

static void PRINTF_LIKE(2, 0) print_line(const char *heading, const char *pattern, va_list values)
{
    flockfile(stdout);
    fputs(heading, stdout);
    vprintf(pattern, values);
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
}

bool complain(chaos_state *run, const char *pattern, ...)
{
    if (++run->complaints > COMPLAINTS_SHOWN)
        return false;
    va_list values;
    va_start(values, pattern);
    print_line("BROKEN: ", pattern, values);
    va_end(values);
    return true;
}

void report_line(const char *pattern, ...)
{
    va_list values;
    va_start(values, pattern);
    print_line("", pattern, values);
    va_end(values);
}

struct caller {
    CURL *handle;
    struct curl_slist *headers;
    int port;
    buffer reply;
};

static size_t take_reply(char *bytes, size_t size, size_t count, void *reply)
{
    buffer_add(reply, bytes, size * count);
    return size * count;
}

/* libcurl's own sockets would be inherited by every process that the main thread starts. */
static curl_socket_t open_socket(void *nobody, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)nobody, (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

caller *caller_new(const chaos_state *run)
{
    caller *line = must_have(calloc(1, sizeof *line));
    line->port = run->api_port;
    line->handle = must_have(curl_easy_init());
    line->headers = curl_slist_append(NULL, "Authorization: Bearer " CHAOS_TOKEN);
    line->headers = curl_slist_append(line->headers, "Content-Type: application/json");
    curl_easy_setopt(line->handle, CURLOPT_HTTPHEADER, line->headers);
    curl_easy_setopt(line->handle, CURLOPT_PROXY, "");
    curl_easy_setopt(line->handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(line->handle, CURLOPT_TIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(line->handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(line->handle, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(line->handle, CURLOPT_WRITEDATA, &line->reply);
    return line;
}

void caller_free(caller *line)
{
    curl_easy_cleanup(line->handle);
    curl_slist_free_all(line->headers);
    buffer_free(&line->reply);
    free(line);
}

long caller_call(caller *line, const char *path, span body, span *reply)
{
    char url[256];
    snprintf(url, sizeof url, "http://127.0.0.1:%d%s", line->port, path);
    curl_easy_setopt(line->handle, CURLOPT_URL, url);
    curl_easy_setopt(line->handle, CURLOPT_HTTPGET, 1L);
    if (body.length > 0) {
        curl_easy_setopt(line->handle, CURLOPT_POSTFIELDSIZE, (long)body.length);
        curl_easy_setopt(line->handle, CURLOPT_POSTFIELDS, body.bytes);
    }
    buffer_cut(&line->reply, 0);
    long status = 0;
    if (curl_easy_perform(line->handle) == CURLE_OK)
        curl_easy_getinfo(line->handle, CURLINFO_RESPONSE_CODE, &status);
    *reply = buffer_span(&line->reply);
    return status;
}
