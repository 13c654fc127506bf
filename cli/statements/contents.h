/* What a statement holds, between reading it and holding it against the ledger. The rows that could
 * be jobs are in scratch files; of the others only totals are kept. */
#pragma once

#include "cli/files/scratch.h"
#include "core/statement.h"

enum {
    STATEMENT_MOST_ROWS = 100 * 1000 * 1000,
    STATEMENT_MOST_TYPES = 32, /* of rows that are no jobs */
    STATEMENT_CHUNK_ROWS = 8192,
};

typedef struct {
    char text[33];
} row_type;

/* The rows of one type and currency that came to one result. */
typedef struct {
    const char *result; /* a difference's name, or one of those below */
    row_type type;
    currency currency;
    int64_t count;
    minor_total sum;
} result_total;

extern const char result_matched[], result_repeated[], result_reversed[], result_other[];

/* Chunks of rows from statement_row_pack. */
typedef struct {
    scratch chunks;
    buffer open;
    size_t open_rows;
} row_store;

/* Starts as { 0 }. */
typedef struct {
    row_store reversals;
    row_store rows;
    uint64_t row_count; /* of every type */
    bool has_derived_key;
    period stated;  /* as the file gives it; `to` is 0 if it does not */
    period spanned; /* by the rows' times; the same */
    uint64_t digest;

    result_total *totals; /* a row is first counted as matched */
    size_t total_count;
    size_t other_types;
} statement;

bool statement_add_row(statement *contents, const statement_row *row, fault *problem);
/* `type` is the gateway's word for it, and the amount may be negative or zero. */
bool statement_add_other(statement *contents, span type, money amount, wall_time at,
                         fault *problem);
/* Ends the adding. */
bool statement_finish(statement *contents, fault *problem);
void statement_free(statement *contents);

/* Counts a row under a result, and moves one there that was counted as matched. */
void statement_count(statement *contents, const char *result, const statement_row *row);
void statement_recount(statement *contents, const char *result, const statement_row *row);

/* Gives the reversals and then the other rows, a chunk at a time, until the visitor fails. */
typedef bool chunk_visitor(void *visitor, span rows, fault *problem);
bool statement_each_chunk(const statement *contents, chunk_visitor *visit, void *visitor,
                          fault *problem);
