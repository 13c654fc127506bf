/* Connecting as the user has asked. */
#include "postgres/database.h"

#include <stdlib.h>
#include <string.h>

#include "conf/address.h"

typedef struct {
    const char *keyword;
    const char *value;
} parameter;

static const PQconninfoOption *option_named(const PQconninfoOption *options, const char *keyword)
{
    while (options->keyword != NULL && strcmp(options->keyword, keyword) != 0)
        options++;
    return options;
}

/* What the environment and the service file give. libpq reads no service but PGSERVICE's. */
static PQconninfoOption *options_beside(const PQconninfoOption *in_url)
{
    const char *service = option_named(in_url, "service")->val;
    if (service == NULL)
        return PQconndefaults();
    const char *usual = getenv("PGSERVICE");
    char *kept = usual != NULL ? must_have(strdup(usual)) : NULL;
    setenv("PGSERVICE", service, 1);
    PQconninfoOption *options = PQconndefaults();
    if (kept != NULL)
        setenv("PGSERVICE", kept, 1);
    else
        unsetenv("PGSERVICE");
    free(kept);
    return options;
}

static bool is_far(const PQconninfoOption *in_url, const PQconninfoOption *beside,
                   const char *keyword)
{
    const char *host = option_named(in_url, keyword)->val;
    if (host == NULL)
        host = option_named(beside, keyword)->val;
    return host != NULL && host[0] != '\0' && !address_is_loopback(host) &&
           (host[0] != '/' || strchr(host, ',') != NULL);
}

static PGconn *connect_with(const char *url, const PQconninfoOption *beside, const char *ssl_mode)
{
    const parameter defaults[] = {
        { "sslmode", ssl_mode },
        { "connect_timeout", "5" },
        { "keepalives_idle", "5" },
        { "tcp_user_timeout", "15000" },
        { "fallback_application_name", "bursar" },
        { "target_session_attrs", "read-write" },
    };
    const char *keywords[COUNT_OF(defaults) + 3] = { 0 };
    const char *values[COUNT_OF(keywords)] = { 0 };
    const char *variables[COUNT_OF(defaults)] = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        const PQconninfoOption *given = option_named(beside, defaults[i].keyword);
        if (given->val != NULL &&
            (given->compiled == NULL || strcmp(given->val, given->compiled) != 0))
            continue;
        /* A user may have asked for just what libpq defaults to, and that cannot be told from here.
         * Unlike a parameter, a variable yields to a service file. */
        if (given->envvar == NULL) {
            keywords[count] = defaults[i].keyword;
            values[count++] = defaults[i].value;
        } else if (getenv(given->envvar) == NULL) {
            setenv(given->envvar, defaults[i].value, 1);
            variables[i] = given->envvar;
        }
    }
    /* The URL overrides those before it, and not those after. */
    keywords[count] = "dbname";
    values[count++] = url;
    keywords[count] = "client_encoding";
    values[count] = "UTF8";
    PGconn *connection = must_have(PQconnectdbParams(keywords, values, 1));
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i] != NULL)
            unsetenv(variables[i]);
    return connection;
}

PGconn *connection_make(const char *url)
{
    PQconninfoOption *in_url = PQconninfoParse(url, NULL);
    PQconninfoOption *beside = in_url != NULL ? options_beside(in_url) : NULL;
    PGconn *connection = NULL;
    if (beside != NULL) {
        /* Whoever can pose as the database can order payments, so beyond this machine it must prove
         * its name. */
        bool far = is_far(in_url, beside, "host") || is_far(in_url, beside, "hostaddr");
        connection = connect_with(url, beside, far ? "verify-full" : "prefer");
    }
    PQconninfoFree(in_url);
    PQconninfoFree(beside);
    return connection;
}
