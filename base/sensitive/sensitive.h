/* Finds what must not be kept or shown: card numbers, security codes, and secrets of others.
 *
 * The text may be JSON, a form, XML or prose, one inside another, and cut short. One in ten of all
 * long numbers passes the Luhn check, so a number is judged by its label: the word before it, or
 * else the name of its member. docs/reference/card-data.md has the rules. */
#pragma once

#include "base/json.h"

#define SENSITIVE_MASK "[secret]"

typedef enum {
    SENSITIVE_NONE = 0,
    SENSITIVE_LABELLED_CARD = 1,
    SENSITIVE_UNLABELLED_CARD = 2,
    SENSITIVE_SECURITY_CODE = 4,
    SENSITIVE_POSSIBLE_CARD =
        8,                 /* mistyped, cut short or vaguely labelled: to mask, not to refuse */
    SENSITIVE_SECRET = 16, /* the value of a member such as client_secret */

    SENSITIVE_CARD_DATA =
        SENSITIVE_LABELLED_CARD | SENSITIVE_UNLABELLED_CARD | SENSITIVE_SECURITY_CODE,
    SENSITIVE_ALL = SENSITIVE_CARD_DATA | SENSITIVE_POSSIBLE_CARD | SENSITIVE_SECRET,
} sensitive_kinds;

typedef struct {
    sensitive_kinds kind; /* one of them */
    size_t start;
    size_t end;
} sensitive_part;

/* Starts as { .text = ..., .wanted = ... }. The rest is the search's own. */
typedef struct {
    span text;
    sensitive_kinds wanted;

    size_t at;
    size_t phrase;  /* where the words that may label a number begin */
    size_t quoted;  /* where the phrase before that began */
    size_t run_end; /* of the last word that a further group of digits could belong to */
    bool in_string;
    size_t depth;
    struct {
        span name;
        span parent;
        bool is_array;
    } levels[JSON_MOST_DEPTH + 1];
} sensitive_search;

/* The next part that starts before the offset `limit`. It may end after it. */
sensitive_part sensitive_next(sensitive_search *search, size_t limit);

/* Adds `text` with SENSITIVE_MASK in the place of its card data. */
void sensitive_mask(span text, buffer *out);
/* The same for a JSON value, which stays one. */
void sensitive_mask_json(span json, buffer *out);
/* The same for a string, which is cut to `size` if it grows. */
void sensitive_mask_in_place(char *text, size_t size);

/* ERROR_INVALID if `text` has card data of those kinds. The error names its member, if any. */
bool sensitive_refuse(span text, sensitive_kinds wanted, error *problem);
