#include "tests/chaos/job_plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/json.h"

const mock_kind mock_kinds[MOCKS] = {
    { "both", 60, .keys = true, .queries = true },
    { "keys", 15, .keys = true },
    { "queries", 20, .queries = true },
    { "bare", 5, .calls_back = true },
};

int64_t random_below(uint64_t *random_state, int64_t bound)
{
    *random_state = XXH3_64bits(random_state, sizeof *random_state);
    return (int64_t)(*random_state % (uint64_t)bound);
}

static uint64_t random_state_for(int64_t seed, int64_t subject)
{
    return XXH3_64bits_withSeed(&subject, sizeof subject, (uint64_t)seed);
}

planned_job plan_job(int64_t seed, int64_t number)
{
    int64_t first = number - number % GROUP_JOBS;
    uint64_t group = random_state_for(~seed, first);
    uint64_t own = random_state_for(seed, number);
    planned_job job = { .charge = -1, .ordered = random_below(&group, 8) == 0 };
    for (int64_t left = random_below(&group, 100);
         (left -= mock_kinds[job.mock].percent_of_jobs) >= 0;)
        job.mock++;
    if (random_below(&group, 4) == 0 && number >= first + GROUP_JOBS - GROUP_REFUNDS)
        job.charge = first;
    /* Ids in no order are the hard case for an index. */
    snprintf(job.id, sizeof job.id, "j%08" PRIx32 "-%" PRId64, (uint32_t)own, number);
    /* Two refunds never come to more than the least charge. */
    job.amount_minor =
        job.charge < 0 ? 1000 + random_below(&own, 99000) : 1 + random_below(&own, 500);
    job.priority = random_below(&own, 16) == 0 ? 1 : 0;
    return job;
}

int64_t plan_number_of(int64_t seed, span id)
{
    enum { DIGITS_AT = sizeof "j01234567-" - 1 };
    int64_t number = -1;
    bool is_ours = id.length > DIGITS_AT &&
                   span_to_integer((span){ id.bytes + DIGITS_AT, id.length - DIGITS_AT }, 0,
                                   INT32_MAX, &number) &&
                   span_is(id, plan_job(seed, number).id);
    return is_ours ? number : -1;
}

void plan_add_row(buffer *out, int64_t seed, int64_t number)
{
    planned_job job = plan_job(seed, number);
    buffer_printf(out, "%s,%s,%" PRId64 ",EUR,%s,%s,%s,%d\n", job.id,
                  job.charge < 0 ? "charge" : "refund", job.amount_minor, mock_kinds[job.mock].name,
                  job.charge < 0 ? "" : plan_job(seed, job.charge).id,
                  job.ordered ? plan_job(seed, number - number % GROUP_JOBS).id : "", job.priority);
}

void plan_add_json(buffer *out, int64_t seed, int64_t number)
{
    planned_job job = plan_job(seed, number);
    json_open(out, NULL, '{');
    json_put_word(out, "id", job.id);
    json_put_integer(out, "amount_minor", job.amount_minor);
    json_put_word(out, "currency", "EUR");
    json_put_word(out, "gateway", mock_kinds[job.mock].name);
    if (job.charge >= 0) {
        json_put_word(out, "kind", "refund");
        json_put_word(out, "charge", plan_job(seed, job.charge).id);
    }
    if (job.ordered)
        json_put_word(out, "order_key", plan_job(seed, number - number % GROUP_JOBS).id);
    if (job.priority != 0)
        json_put_integer(out, "priority", job.priority);
    json_close(out, '}');
}
