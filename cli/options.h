/* The command line, read and described by the commands' tables. */
#pragma once

#include "cli/command.h"

/* Those that every command takes. */
extern const command_option common_options[];

/* A command's own options, numbered from 0 through all its tables. NULL past the last. */
const command_option *command_option_at(const command *subject, size_t number);

typedef enum { MODE_RUN, MODE_HELP, MODE_VERSION } command_line_mode;

/* `commands` ends with NULL. Only MODE_RUN is sure to have a command. Whatever the result,
 * the caller frees `given->arguments`. */
bool command_line_read(int count, char **words, const command *const *commands, invocation *given,
                       command_line_mode *mode, error *problem);

/* help.c: what --help and --version print. `commands` ends with NULL. */
void help_add_overview(buffer *out, const command *const *commands);
void help_add_command(buffer *out, const command *subject);
void help_add_version(buffer *out, bool as_json);
