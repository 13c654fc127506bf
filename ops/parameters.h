/* Reading what a call was given: its parameters, the members of its body, and its subject.
 *
 * A reader leaves its result alone if nothing was given, and names the culprit in its fault. */
#pragma once

#include "core/input.h"
#include "ops/operations.h"

/* For an operation's `parameters` and `members`. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define WHY_MEMBERS "reason", "actor"

/* Refuses parameters and members that the operation does not take. Sets the call's `wait` and
 * `document`. */
bool input_check(op_call *call, fault *problem);

/* FAULT_INVALID unless `object` is an object with no members but those in `names`. */
bool input_has_only(json_t *object, const char *const *names, fault *problem);

/* Empty if it was not given. */
span input_parameter(const op_call *call, const char *name);

typedef struct {
    uint64_t after;
    uint64_t rows;
} page_order;

/* The parameters `after` and `limit`. */
bool input_page(const op_call *call, page_order *page, fault *problem);

/* The parameter `order`. */
bool input_newest_first(const op_call *call, bool *newest_first, fault *problem);

/* Members of `object`, for which null is the same as absent. */
bool input_text(json_t *object, const char *name, span *text, fault *problem);
bool input_count(json_t *object, const char *name, int64_t most, int64_t *count, fault *problem);

/* The member `if_version`. */
bool input_version(json_t *object, job_version *seen, fault *problem);

/* Returns `good`. If it is false, first puts the name before the fault's text. */
bool input_blame(bool good, const char *name, fault *problem);

/* Who took a manual action, and why. Both are printable. */
typedef struct {
    char actor[sizeof((op_call *)NULL)->actor + OP_MOST_ACTOR_BYTES + 8];
    char reason[OP_MOST_REASON_BYTES + 1];
} motive;

bool input_motive(const op_call *call, motive *why, fault *problem);

/* For a reason that comes as it was typed, and not in a document. `name` is what the fault calls
 * it. */
bool input_check_reason(span reason, const char *name, fault *problem);

/* The gateway or receiver that the call's subject names. NULL and FAULT_NOT_FOUND for none. */
const gateway_settings *input_gateway(const op_call *call, const settings *config, fault *problem);
const receiver_settings *input_receiver(const op_call *call, const settings *config,
                                        fault *problem);

/* An admission's `vet`, whose vetter is the settings: whether the gateway can take the job. */
bool input_vet(const void *config, const job_request *request, const job_request *charge,
               fault *problem);
