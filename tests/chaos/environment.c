#include "tests/chaos/environment.h"

#include <inttypes.h>
#include <stdio.h>

/* In percent of the sends. */
#define FAULTS                                                                                 \
    "--decline 3 --reject 0.2 --throttle 0.2 --lose-request 0.1 --lose-answer 0.1 --late 0.1 " \
    "--hang-before 0.02 --hang-after 0.02 --error-before 0.2 --error-after 0.2 --junk 0.1 "    \
    "--cut 0.1 --retry-after 0s --late-by 200ms --decide-after 200ms"
#define FAULTS_FOR_QUERIES "--accept 0.5 --accept-decline 0.1 --query-error 5"

static sandbox start_mock(const chaos_state *run, const mock_kind *kind)
{
    const char *callbacks = formatted("--callback-url http://127.0.0.1:%d/callbacks/%s "
                                      "--callback-secret " TEST_SECRET,
                                      run->callback_port, kind->name);
    return sandbox_start(formatted("--seed %" PRId64 " " FAULTS " %s %s %s", run->options.seed,
                                   kind->keys ? "" : "--idempotency-window none",
                                   kind->queries ? FAULTS_FOR_QUERIES : "--query-window none",
                                   kind->calls_back ? callbacks : ""));
}

void environment_build(chaos_state *run)
{
    run->api_port = free_port();
    run->callback_port = free_port();
    run->receiver_port = free_port();
    for (int mock = 0; mock < MOCKS; mock++)
        run->mocks[mock] = start_mock(run, &mock_kinds[mock]);
    environment_configure(run, &(uint64_t){ (uint64_t)run->options.seed });
    assert_exit(bursar("init"), 0);
}

void environment_configure(const chaos_state *run, uint64_t *random_state)
{
    static const char pace[] = "timeout = '1s'\n backoff_min = '20ms'\n backoff_max = '500ms'";
    buffer text = { 0 };
    buffer_printf(&text,
                  "workers = %d\n lease_grace = '500ms'\n"
                  "api { listen = '127.0.0.1:%d'\n token = '" CHAOS_TOKEN "' }\n"
                  "callbacks { listen = '127.0.0.1:%d' }\n"
                  "notify 'shop' { url = 'http://127.0.0.1:%d/'\n secret = '" TEST_SECRET "'\n"
                  "concurrency = 128\n %s }\n",
                  2 + (int)random_below(random_state, 2), run->api_port, run->callback_port,
                  run->receiver_port, pace);
    for (int mock = 0; mock < MOCKS; mock++) {
        const mock_kind *kind = &mock_kinds[mock];
        /* The settle_time is a promise, which a sandbox must keep even on a starved machine. */
        buffer_printf(&text,
                      "gateway '%s' { url = '%s'\n callback_secret = '" TEST_SECRET "'\n"
                      "concurrency = %d\n max_sends = 1000\n %s\n %s %s }\n",
                      kind->name, run->mocks[mock].url,
                      16 + kind->percent_of_jobs + (int)random_below(random_state, 32), pace,
                      kind->keys ? CAPABILITIES_KEYS : "",
                      kind->queries ? "query = true\n settle_time = '3s'" : "");
    }
    /* A command or a reload may be reading the old one. */
    write_file("next.conf", keep_text(&text));
    assert_int_equal(rename("next.conf", "bursar.conf"), 0);
}

void outages_clear(outage_schedule *schedule)
{
    if (schedule->failing != NULL)
        sandbox_set(*schedule->failing, "{'outage': 'none', 'retry_after': '0s'}");
    schedule->failing = NULL;
}

void outages_tick(outage_schedule *schedule, chaos_state *run)
{
    static const char *const outages[] = { "503",          "401",         "429",
                                           "lose_request", "lose_answer", "hang_before",
                                           "hang_after" };
    int64_t now_us = clock_boot_us();
    if (now_us < schedule->change_us)
        return;
    if (schedule->failing != NULL) {
        outages_clear(schedule);
        schedule->change_us = now_us + random_below(&schedule->random_state, 3000000);
        return;
    }
    schedule->outages++;
    schedule->change_us = now_us + random_below(&schedule->random_state, 500000);
    int64_t victim = random_below(&schedule->random_state, MOCKS + 1);
    if (victim == MOCKS) {
        run->refuses_until_us = schedule->change_us;
        return;
    }
    schedule->failing = &run->mocks[victim];
    sandbox_set(*schedule->failing,
                formatted("{'outage': '%s', 'retry_after': '1s'}",
                          outages[random_below(&schedule->random_state, COUNT_OF(outages))]));
}
