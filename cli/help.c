/* What --help and --version print. */
#include <curl/curl.h>
#include <ev.h>
#include <microhttpd.h>
#include <msgpack.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/output.h"
#include "cli/options.h"
#include "gateway/registry.h"
#include "tabular/text_table.h"

enum { HELP_COLUMN = 24 };

/* Fills in the placeholder of an option's help, if it has one, from the registry of gateways. */
static void add_option_help(buffer *out, const char *help)
{
    static const struct {
        const char *name;
        void (*add)(buffer *out);
    } placeholders[] = { { "{formats}", registry_add_formats },
                         { "{lags}", registry_add_lags },
                         { "{encodings}", registry_add_encodings } };
    buffer text = { 0 };
    for (size_t i = 0; i < COUNT_OF(placeholders); i++) {
        const char *place = strstr(help, placeholders[i].name);
        if (place == NULL)
            continue;
        buffer_add(&text, help, (size_t)(place - help));
        placeholders[i].add(&text);
        help = place + strlen(placeholders[i].name);
    }
    buffer_add_text(&text, help);
    output_add_wrapped(out, buffer_span(&text), HELP_COLUMN);
    buffer_free(&text);
}

static void add_option(buffer *out, const command_option *option)
{
    size_t start = out->length;
    buffer_printf(out, "  --%s", option->name);
    if (option->value != NULL)
        buffer_printf(out, " %s", option->value);
    int gap = HELP_COLUMN - (int)(out->length - start);
    buffer_printf(out, "%s%*s", gap < 2 ? "\n" : "", gap < 2 ? HELP_COLUMN : gap, "");
    add_option_help(out, option->help);
}

static void add_examples(buffer *out, const char *lines)
{
    buffer_add_text(out, "\nExamples:\n");
    while (lines[0] != '\0') {
        int length = (int)strcspn(lines, "\n");
        buffer_printf(out, "%s%.*s\n", length > 0 ? "  " : "", length, lines);
        lines += length + (lines[length] == '\n' ? 1 : 0);
    }
}

void help_add_overview(buffer *out, const command *const *commands)
{
    buffer_add_text(out, "Usage: bursar [-c FILE] COMMAND [OPTIONS]\n\n"
                         "Sends payments to gateways, and never charges anyone twice.\n\n"
                         "Commands:\n");
    text_table grid = { .layout = "ll", .indent = 2 };
    for (; *commands != NULL; commands++) {
        table_add_text(&grid, (*commands)->name);
        table_add_text(&grid, (*commands)->summary);
    }
    table_flush(&grid, out);
    buffer_add_text(out, "\nOptions, before or after the command:\n");
    for (const command_option *common = common_options; common->name != NULL; common++)
        add_option(out, common);
    add_option(out, &(command_option){ "version", NULL, "show the version" });
    add_examples(out, "bursar demo               # see it work, with no set-up\n"
                      "bursar init               # write a configuration and create the ledger\n"
                      "bursar run payments.csv   # pay a file; running it again is always safe\n"
                      "bursar help run           # more about one command\n");
    buffer_add_text(out,
                    "\nExit status: 0 done; 1 could not be done, or was refused; 2 bad usage,\n"
                    "configuration or input; 3 done, but something needs attention.\n");
}

void help_add_command(buffer *out, const command *subject)
{
    buffer_printf(out, "Usage: bursar %s [OPTIONS]", subject->name);
    if (subject->arguments != NULL)
        buffer_printf(out, " %s", subject->arguments);
    buffer_add_text(out, "\n\n");
    output_add_wrapped(out, span_of(subject->description), 0);
    buffer_add_text(out, "\nOptions:\n");
    const command_option *option = NULL;
    for (size_t i = 0; (option = command_option_at(subject, i)) != NULL; i++)
        add_option(out, option);
    for (const command_option *common = common_options; common->name != NULL; common++)
        add_option(out, common);
    add_examples(out, subject->examples);
}

void help_add_version(buffer *out, bool as_json)
{
    char libev[24];
    snprintf(libev, sizeof libev, "%d.%d", ev_version_major(), ev_version_minor());
    const struct {
        const char *name;
        const char *version;
    } libraries[] = {
        { "lmdb", ledger_engine_version() },
        { "libcurl", curl_version_info(CURLVERSION_NOW)->version },
        { "openssl", OpenSSL_version(OPENSSL_VERSION_STRING) },
        { "libmicrohttpd", MHD_get_version() },
        { "libev", libev },
        { "jansson", jansson_version_str() },
        { "msgpack-c", msgpack_version() },
    };
    if (!as_json) {
        buffer_printf(out, "bursar %s\nledger format %d\n", BURSAR_VERSION, LEDGER_FORMAT);
        for (size_t i = 0; i < COUNT_OF(libraries); i++)
            buffer_printf(out, "%s %s\n", libraries[i].name, libraries[i].version);
        return;
    }
    json_open(out, NULL, '{');
    json_put_word(out, "version", BURSAR_VERSION);
    json_put_integer(out, "ledger_format", LEDGER_FORMAT);
    json_open(out, "libraries", '{');
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        json_put_text(out, libraries[i].name, libraries[i].version);
    json_close(out, '}');
    json_close(out, '}');
    buffer_add_text(out, "\n");
}
