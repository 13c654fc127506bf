#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/output.h"
#include "cli/display/advice.h"
#include "cli/invoke.h"
#include "cli/ledger/restore.h"
#include "conf/starter.h"
#include "gateway/ready.h"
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

/* `ready` is NULL for the practice gateway. */
static bool write_configuration(const char *path, const ready_gateway *ready, error *problem)
{
    buffer text = { 0 };
    char token[2 * sizeof(nonce_text)];
    snprintf(token, sizeof token, "%s%s", nonce_make().text, nonce_make().text);
    if (ready != NULL)
        starter_write_for(&text, ready->configuration, token);
    else
        starter_write(&text, token);
    bool written = write_private_file(path, buffer_span(&text), problem);
    buffer_free(&text);
    return written;
}

typedef struct {
    bool configuration;
    bool ledger;
    const ready_gateway *ready; /* that the configuration was written for; or NULL */
} made;

/* Stands in for the settings of a file that has just been written, and that lacks its credentials.
 */
static settings *places_of(const char *path, error *problem)
{
    settings *config = must_have(calloc(1, sizeof *config));
    bool found =
        realpath(path, config->path) != NULL || FAIL_ERRNO(problem, "cannot find %s", path);
    if (found &&
        snprintf(config->data_dir, sizeof config->data_dir, "%.*s/" STARTER_DATA_DIR,
                 (int)(strrchr(config->path, '/') - config->path), config->path) >= PATH_MAX)
        found = FAIL(problem, ERROR_INVALID, "the path of %s is too long", path);
    if (found)
        return config;
    free(config);
    return NULL;
}

static void add_what_is_missing(buffer *out, const invocation *given, const char *example)
{
    buffer text = { 0 };
    buffer_add_text(
        &text, "Read the gateway's section, and give it these, in the file or in the environment:");
    for (const char *next = example; (next = strstr(next, "${")) != NULL; next++) {
        size_t length = strcspn(next, "}");
        if (memmem(example, (size_t)(next - example), next, length + 1) == NULL)
            buffer_printf(&text, " %.*s", (int)length - 2, next + 2);
    }
    buffer_add_text(&text, ". Try test credentials in a folder of their own.");
    buffer_add_text(out, "\n");
    output_add_wrapped(out, buffer_span(&text), 0);
    buffer_free(&text);
    buffer_add_text(out, "\nThen, to see whether the gateway takes them:\n");
    advice_add_command(out, given, "check", NULL, NULL);
}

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
    if (created.ready != NULL) {
        add_what_is_missing(out, given, created.ready->configuration);
        return;
    }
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
    const char *name = option_text(given, "gateway");
    const char *path = command_config_path(given);
    if (name != NULL && option_is_set(given, "recover-since"))
        return usage_error(given, problem,
                           "--recover-since needs the configuration that the lost ledger had, so "
                           "it cannot go with --gateway");
    if (option_is_set(given, "recover-since"))
        return begin_recovery(given, problem);
    /* Whoever runs `init` in an empty folder may be about to pay a practice file. */
    if (command_falls_back_on_system_config(given))
        return FAIL(problem, ERROR_INVALID,
                    "this folder has no bursar.conf, so commands here use %s, which may pay for "
                    "real. Add `-c bursar.conf` to start afresh in this folder, or `-c %s` to "
                    "create that one's ledger",
                    path, path);
    if (name != NULL && !path_is_absent(path))
        return FAIL(problem, ERROR_INVALID,
                    "%s is there already, and --gateway only writes a new configuration", path);
    if (option_is_set(given, "reason"))
        return usage_error(given, problem, "--reason goes with --recover-since");
    made created = { .configuration = path_is_absent(path) };
    if (name != NULL && strcmp(name, "http") != 0 &&
        (created.ready = ready_gateway_named(name, problem)) == NULL)
        return false;
    if (created.configuration && !write_configuration(path, created.ready, problem))
        return false;
    settings *config =
        created.ready != NULL ? places_of(path, problem) : settings_load(path, profile_of, problem);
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
    { "gateway", "NAME",
      "write a configuration for this gateway: stripe, adyen, paypal, alipay, wechatpay, mollie, "
      "square, gocardless, checkout, razorpay, authorizenet, braintree, wise or http" },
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
                "bursar init --gateway mollie\n"
                "bursar -c /etc/bursar/bursar.conf init\n"
                "bursar init --recover-since 2030-01-01T00:00:00Z\n",
    .options = { options },
    .standalone = true,
    .run = initialise,
};
