/* The demo's installation and its sandbox. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/transfer.h"
#include "sandbox/demo/audit.h"
#include "sandbox/demo/scenario.h"

#define CONFIGURATION "bursar.conf"
#define PAYMENTS "payments.csv"

/* It ignores idempotency keys, so that any careless repeat shows in its books as a second charge.
 */
/* clang-format off */
static const char *const sandbox_words[] = {
    "sandbox", "--listen=127.0.0.1:0", "--idempotency-window=none",
    "--latency=30ms", "--jitter=40ms", "--late-by=500ms", "--decide-after=500ms",
    "--retry-after=0s", "--query-error=5",
    "--decline=3", "--accept=1", "--lose-request=0.5", "--lose-answer=1", "--late=0.5",
    "--error-before=0.5", "--error-after=0.5", "--junk=0.25", "--cut=0.25", NULL,
};
/* clang-format on */

static bool start_sandbox(scenario *show, error *problem)
{
    workspace *set = &show->workspace;
    buffer said = { 0 };
    bool good = workspace_start(set, sandbox_words, &set->sandbox, problem);
    while (good && strchr(buffer_text(&said), '\n') == NULL)
        good = workspace_pause(problem) &&
               workspace_check(set, "sandbox", &set->sandbox, problem) &&
               workspace_read(set, "sandbox.out", &said, problem);
    TEXT_COPY(show->url, ((span){ said.bytes, strcspn(buffer_text(&said), "\n") }));
    buffer_free(&said);
    return good;
}

/* With the sandbox's latency, this many calls at once keep the show slow enough to watch. */
static int64_t concurrency_for(int64_t count)
{
    enum { LEAST = 16, MOST = 1024, JOBS_PER_CALL = 150 };
    if (count / JOBS_PER_CALL < LEAST)
        return LEAST;
    return count / JOBS_PER_CALL > MOST ? MOST : count / JOBS_PER_CALL;
}

bool scenario_open(scenario *show, error *problem)
{
    /* The children must never find the user's own installation. */
    setenv("BURSAR_CONFIG", CONFIGURATION, 1);
    return workspace_open(&show->workspace, problem) && start_sandbox(show, problem);
}

static bool open_ledger(scenario *show, error *problem)
{
    buffer path = { 0 };
    buffer_printf(&path, "%s/" CONFIGURATION, show->workspace.folder);
    show->inspector.config = settings_load(path.bytes, problem);
    buffer_free(&path);
    if (show->inspector.config != NULL)
        show->inspector.ledger = client_open(show->inspector.config, problem);
    return show->inspector.ledger != NULL;
}

bool scenario_install(scenario *show, span more_settings, error *problem)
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
                  show->url, concurrency_for(show->count));
    buffer_add_span(&text, more_settings);
    bool written = workspace_write(&show->workspace, CONFIGURATION, buffer_span(&text), problem);
    buffer_free(&text);
    return written && workspace_run(&show->workspace, (const char *[]){ "init", NULL }, problem) &&
           open_ledger(show, problem);
}

bool scenario_submit_file(const scenario *show, error *problem)
{
    buffer text = { 0 };
    demo_write_payments(&text, show->count);
    bool written = workspace_write(&show->workspace, PAYMENTS, buffer_span(&text), problem);
    buffer_free(&text);
    return written && workspace_run(&show->workspace,
                                    (const char *[]){ "submit", "--yes", PAYMENTS, NULL }, problem);
}

bool scenario_start_engine(scenario *show, error *problem)
{
    return workspace_start(&show->workspace, (const char *[]){ "serve", NULL },
                           &show->workspace.engine, problem);
}

void scenario_close(scenario *show)
{
    if (show->inspector.ledger != NULL)
        client_close(show->inspector.ledger);
    free(show->inspector.config);
    workspace_close(&show->workspace);
}

bool scenario_ask_sandbox(const scenario *show, const char *path, buffer *body, error *problem)
{
    buffer url = { 0 };
    buffer_printf(&url, "%s%s", show->url, path);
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
