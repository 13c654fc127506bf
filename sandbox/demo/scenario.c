/* The demo's installation and its sandbox. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gateway/registry.h"
#include "gateway/transfer.h"
#include "sandbox/demo/demo_audit.h"
#include "sandbox/demo/scenario.h"

#define CONFIGURATION "bursar.conf"
#define PAYMENTS "payments.csv"

/* It ignores idempotency keys, so a careless repeat shows in its books as a second charge. */
/* clang-format off */
static const char *const sandbox_words[] = {
    "sandbox", "--listen=127.0.0.1:0", "--idempotency-window=none",
    "--latency=30ms", "--jitter=40ms", "--late-by=500ms", "--decide-after=500ms",
    "--retry-after=0s", "--query-error=5",
    "--decline=3", "--accept=1", "--lose-request=0.5", "--lose-answer=1", "--late=0.5",
    "--error-before=0.5", "--error-after=0.5", "--junk=0.25", "--cut=0.25", NULL,
};
/* clang-format on */

bool scenario_open(scenario *demo, error *problem)
{
    /* The children must never find the user's own installation. */
    setenv("BURSAR_CONFIG", CONFIGURATION, 1);
    workspace *space = &demo->workspace;
    buffer said = { 0 };
    bool good = workspace_open(space, problem) &&
                workspace_start(space, sandbox_words, &space->sandbox, problem);
    while (good && strchr(buffer_text(&said), '\n') == NULL)
        good = workspace_pause(problem) && workspace_check(space, problem) &&
               workspace_read(space, "sandbox.out", &said, problem);
    TEXT_COPY(demo->url, ((span){ said.bytes, strcspn(buffer_text(&said), "\n") }));
    buffer_free(&said);
    return good;
}

/* With the sandbox's latency, this many calls at once keep the demo slow enough to watch. */
static int64_t concurrency_for(int64_t count)
{
    enum { LEAST = 16, MOST = 1024, JOBS_PER_CALL = 150 };
    if (count / JOBS_PER_CALL < LEAST)
        return LEAST;
    return count / JOBS_PER_CALL > MOST ? MOST : count / JOBS_PER_CALL;
}

static bool open_ledger(scenario *demo, error *problem)
{
    buffer path = { 0 };
    buffer_printf(&path, "%s/" CONFIGURATION, demo->workspace.folder);
    demo->config = settings_load(path.bytes, profile_of, problem);
    buffer_free(&path);
    if (demo->config != NULL)
        demo->ledger = client_open(demo->config, problem);
    return demo->ledger != NULL;
}

bool scenario_install(scenario *demo, span more_settings, error *problem)
{
    buffer text = { 0 };
    buffer_printf(&text,
                  "workers = 4\n"
                  "gateway \"sandbox\" {\n"
                  "  url = \"%s\"\n"
                  "  query = true\n"
                  "  settle_time = \"2s\"\n"
                  "  concurrency = %" PRId64 "\n"
                  "  max_sends = 100\n"
                  "  backoff_min = \"50ms\"\n"
                  "  backoff_max = \"400ms\"\n"
                  "}\n",
                  demo->url, concurrency_for(demo->count));
    buffer_add_span(&text, more_settings);
    bool written = workspace_write(&demo->workspace, CONFIGURATION, buffer_span(&text), problem);
    buffer_free(&text);
    return written && workspace_run(&demo->workspace, (const char *[]){ "init", NULL }, problem) &&
           open_ledger(demo, problem);
}

bool scenario_submit_file(const scenario *demo, error *problem)
{
    buffer text = { 0 };
    demo_write_payments(&text, demo->count);
    bool written = workspace_write(&demo->workspace, PAYMENTS, buffer_span(&text), problem);
    buffer_free(&text);
    return written && workspace_run(&demo->workspace,
                                    (const char *[]){ "submit", "--yes", PAYMENTS, NULL }, problem);
}

bool scenario_start_engine(scenario *demo, error *problem)
{
    return workspace_start(&demo->workspace, (const char *[]){ "serve", NULL },
                           &demo->workspace.engine, problem);
}

void scenario_close(scenario *demo)
{
    if (demo->ledger != NULL)
        client_close(demo->ledger);
    free(demo->config);
    workspace_close(&demo->workspace);
}

bool scenario_ask_sandbox(const scenario *demo, const char *path, buffer *body, error *problem)
{
    buffer url = { 0 };
    buffer_printf(&url, "%s%s", demo->url, path);
    CURL *transfer = must_have(curl_easy_init());
    curl_easy_setopt(transfer, CURLOPT_URL, url.bytes);
    curl_easy_setopt(transfer, CURLOPT_PROXY, "");
    curl_easy_setopt(transfer, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT, 60L);
    transfer_keep_reply(transfer, body);
    CURLcode result = curl_easy_perform(transfer);
    curl_easy_cleanup(transfer);
    buffer_free(&url);
    return result == CURLE_OK ||
           FAIL(problem, ERROR_UNAVAILABLE, "cannot read the sandbox's %s: %s", path,
                curl_easy_strerror(result));
}
