#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/output.h"
#include "cli/display/advice.h"
#include "cli/invoke.h"
#include "cli/ledger/restore.h"
#include "conf/starter.h"
#include "gateway/registry.h"
#include "tabular/text_table.h"

/* Never replaces a file, and leaves none behind if it fails. */
static bool write_private_file(const char *path, span text, error *problem)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return FAIL_ERRNO(problem, "cannot create %s", path);
    bool written = (dprintf(file, "%.*s", SPAN_ARGUMENTS(text)) >= 0 && fsync(file) == 0) ||
                   FAIL_ERRNO(problem, "cannot write %s", path);
    close(file);
    if (!written)
        unlink(path);
    return written;
}

static bool write_configuration(const char *path, error *problem)
{
    buffer text = { 0 };
    char token[2 * sizeof(nonce_text)];
    snprintf(token, sizeof token, "%s%s", nonce_make().text, nonce_make().text);
    starter_write(&text, token);
    bool written = write_private_file(path, buffer_span(&text), problem);
    buffer_free(&text);
    return written;
}

typedef struct {
    bool configuration;
    bool ledger;
} made;

static void add_report(buffer *out, const invocation *given, const settings *config, made created)
{
    text_table grid = { .layout = "lll" };
    table_add_text(&grid, "Configuration");
    table_add_text(&grid, created.configuration ? "written" : "already there");
    table_add_text(&grid, config->path);
    table_add_text(&grid, "Ledger");
    table_add_text(&grid, created.ledger ? "created" : "already there");
    table_add_text(&grid, config->data_dir);
    table_flush(&grid, out);
    if (created.configuration) {
        buffer_add_text(out, "\n");
        output_add_wrapped(
            out,
            span_of("The configuration points at the practice gateway, `bursar sandbox`. For real "
                    "payments, put your own gateway in it first. Rehearse in a folder of its own: "
                    "a job that the sandbox has paid is never sent again."),
            0);
    }
    buffer_add_text(out, "\nTo pay a CSV file with the columns id, amount and currency:\n");
    advice_add_command(out, given, "run", "payments.csv", NULL);
    buffer_add_text(out, "To run as a service:\n");
    advice_add_command(out, given, "serve", NULL, NULL);
}

/* The configuration must be the real one by now, since it fixes the keys that are looked for. */
static bool begin_recovery(invocation *given, error *problem)
{
    restoration order = { .backup = NULL };
    if (!option_past_time(given, "recover-since", &order.since, problem))
        return false;
    settings *config = settings_load(command_config_path(given), profile_of, problem);
    bool done = config != NULL && restore_and_report(given, config, &order, problem);
    free(config);
    return done;
}

static bool initialise(invocation *given, error *problem)
{
    if (option_is_set(given, "recover-since"))
        return begin_recovery(given, problem);
    if (option_is_set(given, "reason"))
        return usage_error(given, problem, "--reason goes with --recover-since");
    const char *path = command_config_path(given);
    made created = { .configuration = path_is_absent(path) };
    if (created.configuration && !write_configuration(path, problem))
        return false;
    settings *config = settings_load(path, profile_of, problem);
    bool done = config != NULL && ledger_create(config->data_dir, &created.ledger, problem);
    buffer out = { 0 };
    if (done && given->json) {
        json_t *report =
            must_have(json_pack("{so* sb so* sb}", "config", json_string(config->path),
                                "config_created", created.configuration, "data_dir",
                                json_string(config->data_dir), "ledger_created", created.ledger));
        output_json(report);
        json_decref(report);
    } else if (done) {
        add_report(&out, given, config, created);
    }
    output_take(&out);
    free(config);
    return done;
}

static const command_option options[] = {
    { "recover-since", "TIME",
      "the ledger is lost, with no backup: begin a recovery, in which any job may have been paid "
      "since this time, in RFC 3339" },
    REASON_OPTION,
    { 0 },
};

const command command_init = {
    .name = "init",
    .summary = "create the ledger, and a configuration if there is none",
    .description = "Creates the ledger. If there is no configuration it first writes a commented "
                   "one, readable by you alone, with a new API token. Running it again is "
                   "harmless: it replaces nothing.\n\n"
                   "No other command creates an empty ledger. It remembers no payment, so with "
                   "a wrong folder or a missing volume it would charge everyone again. Keep `init` "
                   "out of start-up scripts.",
    .examples = "bursar init\n"
                "bursar -c /etc/bursar/bursar.conf init\n"
                "bursar init --recover-since 2030-01-01T00:00:00Z\n",
    .options = { options },
    .standalone = true,
    .run = initialise,
};
