/* Rule 14: money that goes back from a payment by no job of ours. Each dispute, bank return and
 * outside refund is one record of its job. What callbacks and statements say of it only ever adds
 * to that record, so neither their order nor their number matters. */
#pragma once

#include "base/array.h"
#include "core/job.h"

/* Further news goes to a person. */
enum { MOST_RETURNS = 256 };

/* Whose doing a refund is. Anything else is STANDING_OUTSIDE. Stored: add at the end. */
typedef enum {
    STANDING_OUTSIDE,
    STANDING_FORGOTTEN, /* most likely ours, from a recovery gap: it counts, and has no event */
    STANDING_UNSURE,    /* it may be a refund job that awaits its answer */
    STANDING_OURS,      /* it has proved to be a job, which counts in its place */
    RETURN_STANDINGS
} return_standing;

/* What is shown of a return. It has at most two movements of money: out, and back in. */
typedef struct {
    uint32_t nth; /* among those of its job, from 1 */
    return_kind kind;
    return_stage stage;
    return_standing standing;
    money amount;           /* in the gateway's currency, if it has not given the job's */
    wall_time taken_at;     /* 0 if no money has left */
    wall_time restored_at;  /* 0 if none has come back */
    int64_t restored_minor; /* in the job's currency; 0 stands for all */
    gateway_id id;          /* its own, if it has one */
    idempotency_key key;    /* of a refund */
    outcome_code reason;
} return_facts;

typedef struct {
    return_facts facts;
    wall_time recorded_at;
    /* The payment that it is of: a job can have had several. */
    gateway_id payment;
    uint32_t attempt;
    bool amount_is_assumed; /* none was given, so it is the job's */
    /* If not 0, it is only what is unexplained of this sum of all the payment's refunds. */
    int64_t total_minor;
    return_row row;    /* the last that listed the money as taken */
    bool id_is_a_hint; /* as in return_news */
} payment_return;

typedef ARRAY(payment_return) return_list;

/* Stored: add at the end. */
typedef enum {
    RETURN_UNCHANGED,
    RETURN_WAS_TAKEN,
    RETURN_WAS_REVERSED,
    RETURN_WAS_UPDATED, /* and no money moved */
    RETURN_CHANGES
} return_change;

/* return.c: one record. */

bool job_kind_has_returns(job_kind kind);
/* Whether it has a return that is none of its own refund jobs, in any state. */
static inline bool job_has_returns(const job_status *status)
{
    return status->returns.words != 0;
}
/* What left at `taken_at`, and what came back at `restored_at`. Zero if nothing did, or if it is or
 * may be a refund job. */
money return_taken(const return_facts *facts);
money return_restored(const return_facts *facts);
/* Whether `show` lists it. */
bool return_is_shown(const return_facts *facts);
/* Whether a step from `before`, which is all zero for a new one, has an event of that type. */
bool return_has_event(const return_facts *before, const return_facts *after, return_change change);
/* Tells that event from the job's others of its type, and is the same after a restore. */
uint64_t return_event_digest(const return_facts *facts, return_change change);
void render_return(buffer *out, const char *name, const return_facts *facts);

/* The words for kinds and states, by their bits in a return_word_set. */
enum { RETURN_WORDS = 13 };
extern const char *const return_words[RETURN_WORDS];
return_word_set return_words_of(const return_facts *facts);
/* Adds the word to the set. "any" stands for them all. */
bool return_word_parse(span text, return_word_set *words, error *problem);

/* merge.c: taking in news. */

typedef enum {
    MERGE_KNOWN,    /* it brought no record and no later stage */
    MERGE_NEWS,     /* it did */
    MERGE_TOO_MANY, /* nothing was changed */
} merge_result;

/* Takes in an answer with CONCERN_RETURN about that attempt. `*nth` becomes the number of its
 * record, or 0. Follow it with returns_settle. */
merge_result returns_merge(return_list *returns, const job *subject, uint32_t attempt,
                           const answer *said, instant now, uint32_t *nth);

/* account.c: what the records come to. */

typedef struct {
    const job *jobs; /* all refunds and voids of the payment */
    size_t count;
    const pinned_settings *keys; /* from which theirs derive; NULL if the gateway is gone */
} own_refunds;

/* Decides which records are those jobs. A total past the first `stored` is dropped if they explain
 * it. */
void returns_settle(return_list *returns, size_t stored, const job *subject,
                    const own_refunds *own);
return_account returns_account(const return_list *returns, const job *subject);
/* Whether the record shows that this refund, which does not know it, has been paid. Then `said` is
 * that news, about that `attempt`. */
bool return_settles_refund(const payment_return *record, const job *refund,
                           const pinned_settings *keys, uint32_t *attempt, answer *said);
