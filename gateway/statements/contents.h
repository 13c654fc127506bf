/* What a statement holds, between reading it and holding it against the ledger. The rows that could
 * be about jobs are in scratch files; of those with no key or id, fees apart, only totals are kept.
 */
#pragma once

#include "core/statement.h"
#include "tabular/mapping.h"
#include "tabular/scratch_file.h"

enum {
    STATEMENT_MOST_ROWS = 100 * 1000 * 1000,
    STATEMENT_MOST_TYPES = 32, /* of rows that are no jobs */
    STATEMENT_CHUNK_ROWS = 8192,
};

/* The result of a row is the name of a difference, or one of these. */
extern const char result_matched[], result_repeated[], result_reversed[], result_other[];

/* Chunks of packed rows. */
typedef struct {
    scratch chunks;
    buffer open;
    size_t open_rows;
} row_store;

/* Starts as { 0 }. */
typedef struct {
    void (*pack)(const statement_row *row, buffer *out); /* to be set before any row is added */
    row_store reversals;
    row_store rows;
    row_store others;
    _Atomic uint64_t row_count; /* of every type; the thread that reads ahead watches it rise */
    bool has_derived_key;
    period stated;         /* as the file gives it; `to` is 0 if it does not */
    period spanned;        /* by the rows' times; the same */
    wall_time reached;     /* it has a row from this time or later */
    uint64_t foreign_rows; /* of other merchant accounts */
    uint64_t digest;
    /* As its format or the user says, whatever rows it has. */
    bool lists_charges;
    bool lists_payouts;
    bool is_scope_unverified; /* the vendor does not document that payouts are on it */
    json_t *likes;            /* how often each row of another type has come; may be NULL */

    /* By result, type (the label) and currency. A row is first counted as matched, or as other. */
    total_list totals;
    size_t other_types;
    total_list left_out;  /* by a layout */
    bool is_selection;    /* some of those had an amount, and so may be payments */
    uint64_t unread_fees; /* rows whose fee or net amount could not be read */
    error first_unread_fee;
    buffer advice; /* on a file that was refused, where the error has no room for it */
} statement;

/* A row of ROW_OTHER comes with the gateway's word for its type, and may have no key or id. */
bool statement_add_row(statement *contents, const statement_row *row, error *problem);
/* Counts a row that is not to be compared, as `other` and of that type. Its time still counts for
 * the period, so that a paid job which has no other row is found missing. */
bool statement_add_aside(statement *contents, const char *type, const statement_row *row,
                         error *problem);
/* Counts a row of another merchant account, which says nothing of ours. */
bool statement_add_foreign(statement *contents, money amount, error *problem);
/* Ends the adding. */
bool statement_finish(statement *contents, error *problem);
void statement_free(statement *contents);

/* Counts a row under a result, and moves one there from where it was first counted. */
void statement_count(statement *contents, const char *result, const statement_row *row);
void statement_recount(statement *contents, const char *result, const statement_row *row);

/* These are for one whose rows have been matched. Payouts are in its scope if it says so, or has
 * one of the ledger's: elsewhere the word may mean the merchant's own withdrawals. */
statement_scope statement_scope_of(const statement *contents);
/* False if its scope is unverified, and no row bears it out. */
bool statement_has_shown_its_scope(const statement *contents);

/* Gives the reversals, the charges and refunds, and then the other types, a chunk at a time, until
 * the visitor fails. */
typedef bool chunk_visitor(void *visitor, span rows, error *problem);
bool statement_each_chunk(const statement *contents, chunk_visitor *visit, void *visitor,
                          error *problem);
