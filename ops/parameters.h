/* Reading what a call was given: its parameters, the members of its body, and its subject.
 *
 * A reader leaves its result alone if nothing was given, and names the member in its error. */
#pragma once

#include "core/input.h"
#include "ops/operations.h"

/* For an operation's `parameters` and `members`. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define WHY_MEMBERS "reason", "actor"

/* Refuses parameters and members that the operation does not take. Sets the call's `wait`,
 * `page` and `document`. */
bool param_check(op_call *call, error *problem);

/* ERROR_INVALID unless `object` is an object with no members but those in `names`. */
bool param_has_only(json_t *object, const char *const *names, error *problem);

/* Empty if it was not given. */
span param_get(const op_call *call, const char *name);

/* Members of `object`, for which null is the same as absent. */
bool param_text(json_t *object, const char *name, span *text, error *problem);
bool param_count(json_t *object, const char *name, int64_t most, int64_t *count, error *problem);

/* The member `if_version`. */
bool param_version(json_t *object, job_version *seen, error *problem);

/* Returns `good`. If it is false, first puts the name before the error's text. */
bool param_blame(bool good, const char *name, error *problem);

/* Who took a manual action, and why. Both are printable. */
typedef struct {
    char actor[sizeof((op_call *)NULL)->actor + OP_MOST_ACTOR_BYTES + 8];
    char reason[OP_MOST_REASON_BYTES + 1];
} actor_and_reason;

bool param_actor_and_reason(const op_call *call, actor_and_reason *why, error *problem);

/* For a reason that comes as it was typed, and not in a document. `name` is what the error calls
 * it. */
bool param_check_reason(span reason, const char *name, error *problem);

/* The gateway or receiver that the call's subject names. NULL and ERROR_NOT_FOUND for none. */
const gateway_settings *param_gateway(const op_call *call, const settings *config, error *problem);
const receiver_settings *param_receiver(const op_call *call, const settings *config,
                                        error *problem);

/* An admission's `vet`, whose vetter is the settings: whether the gateway can take the job. */
bool param_vet(const void *config, const job_request *request, const job_request *charge,
               error *problem);
