/* Reading the members of a reply, and putting them as people read them. */
#pragma once

#include <jansson.h>

#include "core/job.h"

/* A member that is absent or null reads as "", 0 or false, as does any member of NULL. */
const char *member_text(const json_t *object, const char *name);
int64_t member_integer(const json_t *object, const char *name);
bool member_is_true(const json_t *object, const char *name);

/* Its "state"; JOB_STATES if it has none that this program knows. */
job_state member_state(const json_t *object);

typedef struct {
    char text[80];
} short_text;

/* Its "amount" and "currency", as in "1,250.00 EUR"; empty if it has none. */
short_text member_money(const json_t *object);

/* In UTC, to the second, as in "2030-01-31 09:30:00"; empty if it has none. */
short_text member_time(const json_t *object, const char *name);
