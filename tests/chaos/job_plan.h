/* The gateways and the jobs of a chaos run. A job is a pure function of the seed and its number, so
 * the audit need not remember what was submitted. */
#pragma once

#include "base/text.h"

enum { MOCKS = 4 };

/* A sandbox that keeps no more promises than are configured for it, so that a repeat which the
 * rules do not allow shows in its books. */
typedef struct {
    const char *name;
    int percent_of_jobs;
    bool keys;
    bool queries;
    bool calls_back;
} mock_kind;

extern const mock_kind mock_kinds[MOCKS];

/* Jobs come in groups of consecutive numbers, with one gateway. In some groups all share an order
 * key, and in some the last two are refunds of the first. */
enum { GROUP_JOBS = 8, GROUP_REFUNDS = 2 };

typedef struct {
    char id[32];
    int mock;
    int64_t amount_minor;
    int64_t charge; /* the number of what it refunds; -1 for a charge */
    bool ordered;
    int priority;
} planned_job;

planned_job plan_job(int64_t seed, int64_t number);
/* The number in a job's id; -1 if it is no id of this plan's. */
int64_t plan_number_of(int64_t seed, span id);

#define PLAN_CSV_HEADER "id,kind,amount_minor,currency,gateway,charge,order_key,priority\n"
void plan_add_row(buffer *out, int64_t seed, int64_t number);
void plan_add_json(buffer *out, int64_t seed, int64_t number);

/* A number from 0 to below `bound`. `random_state` starts as anything, and moves on. */
int64_t random_below(uint64_t *random_state, int64_t bound);
