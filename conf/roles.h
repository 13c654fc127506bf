/* Users' names, and what each role may do. ops/operations.c gives every operation's least role. */
#pragma once

#include "base/text.h"

/* Each can do what the one before can. */
typedef enum {
    ROLE_NONE,
    ROLE_READER,
    ROLE_SUBMITTER,
    ROLE_OPERATOR,
    ROLE_APPROVER,
    ROLES
} user_role;

/* Empty for ROLE_NONE, which no text is parsed as. */
const char *role_name(user_role role);
bool role_parse(span text, user_role *role);

/* No role is enough for what needs ROLE_NONE, so that a need which was left unstated is refused. */
static inline bool role_is_enough(user_role held, user_role least)
{
    return least != ROLE_NONE && held >= least;
}

typedef struct {
    char text[65];
} user_name;

/* Letters, digits and "-_.+@". With no space or bracket, it cannot pass for part of an actor. */
bool user_name_parse(span text, user_name *name);
