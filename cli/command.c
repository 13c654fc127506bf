#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/output.h"
#include "gateway/registry.h"

bool command_can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool command_confirm(invocation *given, const char *question, error *problem)
{
    if (option_is_set(given, "yes"))
        return true;
    if (!command_can_ask())
        return FAIL(problem, ERROR_CONFLICT,
                    "there is no terminal to ask on, so nothing was changed; add --yes");
    if (given->ledger != NULL)
        client_release(given->ledger);
    /* What was typed before the question cannot be its answer. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    fprintf(stderr, "%s [y/N] ", question);
    char reply[64] = "";
    if (fgets(reply, sizeof reply, stdin) == NULL)
        fputs("\n", stderr);
    return strcasecmp(reply, "y\n") == 0 || strcasecmp(reply, "yes\n") == 0 ||
           FAIL(problem, ERROR_CONFLICT, "not confirmed; nothing was changed");
}

void command_add_program(buffer *out, const invocation *given)
{
    buffer_add_text(out, "bursar");
    if (given->config_option != NULL) {
        buffer_add_text(out, " -c ");
        output_add_shell_word(out, span_of(given->config_option));
    }
}

settings *command_copy_settings(const invocation *given)
{
    return memcpy(must_have(malloc(sizeof *given->config)), given->config, sizeof *given->config);
}

bool path_is_absent(const char *path)
{
    struct stat details;
    return lstat(path, &details) != 0 && errno == ENOENT;
}

bool path_is_filled_file(const char *path, error *problem)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return FAIL(problem, ERROR_INVALID, "cannot read %s: %s", path, strerror(errno));
    return (S_ISREG(file.st_mode) && file.st_size > 0) ||
           FAIL(problem, ERROR_INVALID, "%s is %s", path,
                S_ISREG(file.st_mode) ? "empty" : "not a plain file");
}

static const char system_wide[] = "/etc/bursar/bursar.conf";

const char *command_config_path(const invocation *given)
{
    static const char here[] = "bursar.conf";
    const char *named =
        given->config_option != NULL ? given->config_option : getenv("BURSAR_CONFIG");
    if (named != NULL && named[0] != '\0')
        return named;
    /* A file here that cannot be read must be an error, and never lead to another ledger. */
    return path_is_absent(here) && !path_is_absent(system_wide) ? system_wide : here;
}

bool command_falls_back_on_system_config(const invocation *given)
{
    return command_config_path(given) == system_wide;
}

bool command_load_settings(invocation *given, error *problem)
{
    const char *path = command_config_path(given);
    if (path_is_absent(path))
        return FAIL(problem, ERROR_INVALID,
                    "there is no configuration at %s; name one with -c FILE or $BURSAR_CONFIG, or "
                    "write one with `bursar init`",
                    path);
    given->config = settings_load(path, profile_of, problem);
    return given->config != NULL;
}
