/* What every adapter needs to read a gateway's messages. */
#pragma once

#include "base/json.h"
#include "core/answer.h"

/* The value that a JSON Pointer such as "/error/code" names. NULL if there is none, or if it is
 * null. `root` may be NULL. */
json_t *json_at(json_t *root, const char *pointer);
/* Empty unless it is a string. */
span json_text_at(json_t *root, const char *pointer);

/* Copies an id, key, code or link, which may be a string or an integer; NULL gives the empty text.
 * False if it is anything else, is not printable or does not fit: the answer is then not whole. */
bool read_name(const json_t *value, char *name, size_t size);
#define READ_NAME(value, array) read_name((value), (array), sizeof(array))

/* A gateway's word for how a payment stands. A table of these ends with { 0 }. */
typedef struct {
    const char *status;
    verdict verdict;
} status_meaning;

/* VERDICT_UNKNOWN if it is not in the table. */
verdict verdict_of_status(const status_meaning *table, span status);

/* For a reply that lacks what a verdict needs, or has it in a form that cannot be read. Notes
 * `flaw` unless another has been, and returns VERDICT_UNKNOWN. */
verdict answer_is_flawed(answer *said, const char *flaw);
/* The same for a state that is in no table, which becomes the code. */
verdict answer_has_unlisted_state(answer *said, const json_t *state);

/* What a reply that tells nothing of the payment says of the gateway, going by its status alone. */
failure_class failure_class_of_status(uint32_t status);
