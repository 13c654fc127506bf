/* Counts and sums of amounts, by currency and by whatever else the caller groups them by. A sum is
 * a minor_total, so no number of amounts can overflow it. */
#pragma once

#include <jansson.h>

#include "core/job.h"

/* Members that are not grouped by are left at zero. */
typedef struct {
    job_state state;
    job_kind kind;
    const char *result; /* a constant, compared by its address */
    const char *label;  /* any text; the list keeps a copy */
    currency currency;
} total_group;

typedef struct {
    total_group group;
    int64_t count;
    minor_total minor_units;
    int64_t largest; /* of the amounts from totals_add_request */
    job_id largest_id;
} total_line;

/* Starts as { 0 }. Lines are in the order in which their groups first came, until sorted. */
typedef struct {
    total_line *lines;
    size_t count;
} total_list;

/* NULL if nothing has been added to the group. A line is valid until the list next changes. */
total_line *totals_find(const total_list *sums, total_group group);

/* Negative numbers take back what was added. */
total_line *totals_add(total_list *sums, total_group group, int64_t count, minor_total minor_units);

/* Adds one job, by state, kind and currency. */
void totals_add_request(total_list *sums, job_state state, const job_request *request);

/* By state, kind and currency. */
void totals_sort(total_list *sums);
void totals_free(total_list *sums);

int64_t totals_count_in(const total_list *sums, job_state state);

/* In major units, without the currency. */
amount_text total_format(const total_line *line);

/* Totals of jobs as replies have them: an array of {"state", "kind", "currency", "count",
 * "amount"}. These two sort the list. The caller owns the array. */
json_t *totals_to_json(total_list *sums);
/* Adds that array as the member "totals". */
void totals_put(buffer *out, total_list *sums);
/* Adds such an array to the list. A kind that this version does not know counts as JOB_KINDS, and a
 * state is left out. */
void totals_add_json(total_list *sums, const json_t *array);
