/* Job files on their way into the ledger, for `submit`, `run` and `adopt`.
 *
 * The files are read and checked whole before the ledger is touched, and the ledger is released
 * before each of these functions returns. Notices and the rows in error go to standard error. */
#pragma once

#include "cli/command.h"
#include "cli/layouts.h"
#include "tabular/cell_amounts.h"

typedef struct submission submission;

/* --yes and --expect-total. */
extern const command_option submission_options[];
/* How job files are read, but for layout_options. A command that reads them has both. */
extern const command_option job_file_options[];

/* --decimal, for any command that has it. */
bool option_decimal_mark(const invocation *given, decimal_mark *mark, error *problem);

/* Reads the files that are the command's arguments, and holds them against --expect-total. */
submission *submission_read(const invocation *given, error *problem);
void submission_free(submission *input);

typedef struct {
    int64_t created;
    int64_t repeated;       /* were in the ledger already */
    int64_t other_account;  /* those of them whose outcome came from another account */
    int64_t without_charge; /* refunds of a report that were not adopted, for lack of one */
} submission_counts;

/* Adds them as a sentence, with no newline. */
void submission_add_counts(buffer *out, submission_counts counts);

/* The command needs attention if any repeat had its outcome from another account. */
void submission_note_other_account(invocation *given, submission_counts counts);

/* And if any refund was passed over. */
void submission_note_without_charge(invocation *given, int64_t count);

/* On a terminal, shows what would be stored and asks, unless --yes was given or nothing is new.
 * Then stores the jobs. If any is at odds with the ledger, none is stored. If storing itself stops
 * part-way, the error says how far it came. */
bool submission_store(submission *input, invocation *given, submission_counts *counts,
                      error *problem);

/* How the jobs of these files now stand: {"totals", "unpaid"} as op_submit_packed gives them, but
 * over the whole input. The caller owns it. */
json_t *submission_outcome(submission *input, invocation *given, error *problem);

/* Reads one file, and if it is sound and the configuration allows its jobs, gives each with its
 * gateway until the visitor fails. No ledger is read, so for a refund `charge` is made up of the
 * refund's own amount and data. Otherwise it is NULL. */
typedef bool request_visitor(const invocation *given, const gateway_settings *gateway,
                             const job_request *request, const job_request *charge, error *problem);
bool submission_visit_file(const invocation *given, const char *path, request_visitor *visit,
                           error *problem);

/* Reads the files, and gives them to `store`. Under --dry-run it checks them against as much of the
 * configuration and the ledger as there is, and prints them. */
bool submission_take(invocation *given, bool (*store)(submission *, invocation *, error *),
                     error *problem);
