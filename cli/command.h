/* Commands: how one is declared, and what it is given when it runs.
 *
 * A command's tables are the only description of it: they drive the parsing and its --help. */
#pragma once

#include "client/client.h"

#define BURSAR_VERSION "0.2.0"

typedef enum {
    EXIT_DONE = 0,
    EXIT_REFUSED = 1,   /* could not be done, or was refused */
    EXIT_BAD_INPUT = 2, /* bad usage, configuration or input */
    EXIT_ATTENTION = 3, /* done, but something needs attention */
} exit_status;

/* A table of options ends with { 0 }. Each may be given once, unless its `value` ends in "...".
 * Every command has --config, --json and --help besides. */
typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* what --help calls its value, as in "FILE"; NULL for a switch */
    const char *help;  /* a phrase in lower case; --help wraps it */
} command_option;

enum {
    COMMAND_MOST_TABLES = 4,
    COMMAND_MOST_OPTIONS = 48,
    COMMAND_MOST_REPEATS = 512,
    ANY_NUMBER = INT_MAX
};

typedef struct invocation invocation;

typedef struct {
    const char *name;
    const char *arguments; /* for the usage line, as in "FILE..."; may be NULL */
    int least_arguments;
    int most_arguments;
    const char *summary;     /* one short line in lower case, for the list of commands */
    const char *description; /* sentences; --help wraps them, and "\n\n" parts paragraphs */
    const char *examples;    /* whole lines, each ending in "\n" */
    const command_option *options[COMMAND_MOST_TABLES];
    bool standalone;             /* it needs no configuration and no ledger */
    const char *standalone_with; /* a switch with which it does without either; may be NULL */
    bool needs_no_ledger;        /* but it does need the configuration */
    /* On failure main reports the error on standard error, and exits with EXIT_BAD_INPUT for
     * ERROR_INVALID and ERROR_TOO_LARGE, and EXIT_REFUSED for the rest. */
    bool (*run)(invocation *given, error *problem);
} command;

struct invocation {
    const command *command;
    char **arguments; /* those that are not options; their number is within the command's bounds */
    int argument_count;
    bool json;
    const char *config_option; /* what -c gave, or NULL */

    /* NULL for a standalone command. Otherwise the ledger exists, if it needs one. Both belong to
     * main. */
    settings *config;
    client *ledger;

    /* Set by a command that succeeds but must exit with EXIT_ATTENTION. */
    bool needs_attention;

    const char *values[COMMAND_MOST_OPTIONS]; /* read these through the functions below */
    struct {
        const char *name, *value;
    } repeats[COMMAND_MOST_REPEATS]; /* the second and later values of options */
    size_t repeat_count;
};

/* The option's value, or NULL if it was not given. `name` must be in the command's tables. A value
 * is never empty, so that an unset shell variable cannot pass for "no filter". */
const char *option_text(const invocation *given, const char *name);
bool option_is_set(const invocation *given, const char *name);
/* The `nth` value, counted from 0, of one that may be repeated; NULL if there are fewer. */
const char *option_nth(const invocation *given, const char *name, size_t nth);

/* These leave `value` alone if the option was not given. An error names the option. */
bool option_integer(const invocation *given, const char *name, int64_t least, int64_t most,
                    int64_t *value, error *problem);
bool option_duration(const invocation *given, const char *name, duration *value, error *problem);

/* Sets ERROR_INVALID, with a pointer to the command's --help. Returns false. */
bool usage_error(const invocation *given, error *problem, const char *pattern, ...)
    PRINTF_LIKE(3, 4);

/* Whether there is a person to ask: standard input and standard error are both terminals. */
bool command_can_ask(void);

/* Unless --yes was given, releases the ledger and asks "QUESTION [y/N] " on standard error.
 * Anything but a yes, or having nobody to ask, is ERROR_CONFLICT. */
bool command_confirm(invocation *given, const char *question, error *problem);

/* Adds "bursar", with the -c that this invocation had: the start of a command to copy. */
void command_add_program(buffer *out, const invocation *given);

/* Sets `config`, as main does for a command that is not standalone. */
bool command_load_settings(invocation *given, error *problem);

/* A copy of the settings, for supervisor_run to take. */
settings *command_copy_settings(const invocation *given);

/* Where the configuration is, or else where `init` would write it. */
const char *command_config_path(const invocation *given);
/* Whether that is the one in /etc, only because none was named and this folder has none. */
bool command_falls_back_on_system_config(const invocation *given);
/* Whether nothing has that name: not even a broken link, or a file that is hidden from us. */
bool path_is_absent(const char *path);
/* ERROR_INVALID unless it is a plain file that is not empty. */
bool path_is_filled_file(const char *path, error *problem);

extern const command command_init, command_check, command_submit, command_run, command_serve,
    command_status, command_list, command_show, command_batch, command_events, command_callbacks,
    command_retry, command_cancel, command_compensate, command_resolve, command_refund,
    command_pause, command_resume, command_reconcile, command_reconciliations, command_differences,
    command_adopt, command_audit, command_verify, command_backup, command_restore, command_recover,
    command_move, command_end_recovery, command_confirm_clock, command_export, command_import,
    command_postgres, command_mysql, command_report, command_erase, command_compact,
    command_sandbox, command_demo;
