/* The sandbox's books: what a gateway would really have executed.
 *
 * They judge the ledger, so they use none of its code for jobs, keys or money. */
#pragma once

#include "cli/sandbox/index.h"
#include "core/clock.h"

typedef enum { BOOK_CHARGE, BOOK_REFUND, BOOK_VOID, BOOK_CALL, BOOK_KINDS } booking_kind;
typedef enum { BOOKING_SUCCEEDED, BOOKING_FAILED, BOOKING_PROCESSING } booking_status;

enum { BOOK_NAME_BYTES = 256 };

/* What a send asks for. */
typedef struct {
    booking_kind kind;
    char key[BOOK_NAME_BYTES];
    char reference[BOOK_NAME_BYTES];
    char charge[BOOK_NAME_BYTES]; /* the id of what a refund or void undoes */
    int64_t amount_minor;         /* 0 for a call */
    char currency[4];
    uint64_t body_digest;
} instruction;

typedef struct booking booking;
struct booking {
    booking_kind kind;
    booking_status status;
    char id[24];
    char currency[4];
    const char *key;
    const char *reference;
    int64_t amount_minor;
    int64_t returned_minor; /* by refunds and voids that have not failed */
    booking *charge;
    uint64_t body_digest;
    wall_time time;
    int64_t boot_us;
    booking *next;
};

typedef struct {
    int64_t executions;
    int64_t succeeded;
    int64_t undecided;
    int64_t executed_twice; /* references with more than one execution that has not failed */
} book_figures;

/* Starts as zero but for the first three fields. */
typedef struct {
    duration key_window;   /* 0 if keys are ignored */
    duration query_window; /* 0 for good */
    uint64_t id_salt;

    book_figures figures;
    booking *first;
    booking *last;
    name_index by_key; /* of the latest booking */
    name_index by_id;
    name_index live_by_reference;
} books;

typedef enum {
    ENTRY_MADE,
    ENTRY_REPLAYED,
    ENTRY_KEY_REUSED,
    ENTRY_NO_SUCH_CHARGE,
    ENTRY_EXCEEDS_CHARGE,
} entry_result;

/* Executes `asked` with that status, under a new id unless `id` gives one. `entry` is set if it was
 * made or replayed. */
entry_result books_enter(books *kept, const instruction *asked, booking_status status,
                         const char *id, booking **entry);

/* Gives a booking that is processing its final status. */
void books_decide(books *kept, booking *entry, booking_status status);

/* What a query finds; NULL for nothing. */
const booking *books_look_up(const books *kept, booking_kind kind, const char *key);

const char *booking_kind_name(booking_kind kind);
const char *booking_status_name(booking_status status);

/* Adds every booking, as JSON Lines. */
void books_write(const books *kept, buffer *out);
void books_free(books *kept);
