#include "store/reconcile/nearby.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "store/jobs/jobs.h"

enum {
    REACH = 256,    /* jobs: several times as many as are usually in flight */
    MOST_READS = 8, /* for each row, so that reading ahead never costs much more than it saves */
    SLOTS = 4096,
};

typedef struct {
    XXH128_hash_t digest;
    nearby_match match;
} cache_slot;

struct nearby_jobs {
    cache_slot slots[SLOTS]; /* a later job may take an earlier one's, which is then looked up */
    uint64_t last_matched;
    uint64_t last_read;
};

nearby_jobs *nearby_new(void)
{
    return must_have(calloc(1, sizeof(nearby_jobs)));
}

static XXH128_hash_t digest_of(job_kind kind, const char *key, const gateway_id *id, money amount)
{
    char text[sizeof(idempotency_key) + sizeof *id + sizeof amount.currency];
    char *end = stpcpy(stpcpy(stpcpy(text, key) + 1, id->text) + 1, amount.currency.code);
    return XXH3_128bits_withSeed(text, (size_t)(end - text),
                                 (uint64_t)amount.minor_units * JOB_KINDS + kind);
}

bool nearby_find(const nearby_jobs *ahead, const statement_row *row, nearby_match *found)
{
    XXH128_hash_t digest = digest_of(row->kind, row->key.text, &row->id, row->amount);
    const cache_slot *held = &ahead->slots[digest.low64 % SLOTS];
    *found = held->match;
    return found->number.value != 0 && XXH128_isEqual(held->digest, digest) != 0;
}

static void read_ahead(nearby_jobs *ahead, transaction *open, const endpoint_name *gateway)
{
    job subject;
    const job_status *status = &subject.status;
    if (!jobs_try_read(open, (job_number){ ++ahead->last_read }, &subject) ||
        status->state != STATE_SUCCEEDED || job_key(&subject) == NULL ||
        status->gateway_id.text[0] == '\0' ||
        strcmp(subject.request.gateway.text, gateway->text) != 0)
        return;
    XXH128_hash_t digest = digest_of(subject.request.kind, job_key(&subject), &status->gateway_id,
                                     subject.request.amount);
    ahead->slots[digest.low64 % SLOTS] = (cache_slot){
        digest,
        { subject.number, { .from = status->current.first_lease.wall, .to = status->updated_at } },
    };
}

void nearby_follow(nearby_jobs *ahead, transaction *open, const endpoint_name *gateway,
                   job_number matched)
{
    uint64_t last = ahead->last_matched;
    ahead->last_matched = matched.value;
    if (matched.value > last + REACH || matched.value + REACH < last)
        return;
    if (ahead->last_read < matched.value || ahead->last_read > matched.value + 2 * (uint64_t)REACH)
        ahead->last_read = matched.value;
    for (size_t reads = 0; reads < MOST_READS && ahead->last_read < matched.value + REACH; reads++)
        read_ahead(ahead, open, gateway);
}
