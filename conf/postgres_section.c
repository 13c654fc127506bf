#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "conf/sections.h"

static const char *const names[] = { SECRET_NAMES("url"), "machine", "membership_timeout", NULL };

const section_form postgres_form = { .name = "postgres", .settings = names };

static bool read_url(const section *part, postgres_settings *postgres, error *problem)
{
    if (!setting_require_secret(part, "url", problem) ||
        !setting_secret(part, "url", postgres->url, problem))
        return false;
    span url = span_of(postgres->url);
    if (!span_begins_with(url, "postgresql://") && !span_begins_with(url, "postgres://"))
        return REFUSE(part, "url", problem, "it must begin with postgresql://");
    /* libpq would take part of an unescaped password for the host or the port, and quote it in its
     * errors. */
    const char *rest = strstr(postgres->url, "://") + strlen("://");
    const char *last_at = strrchr(rest, '@');
    return last_at == NULL || last_at == rest + strcspn(rest, "@/?") ||
           REFUSE(part, "url", problem,
                  "in a name or a password, write %%40 for @, %%2F for / and %%3F for ?");
}

bool postgres_settings_read(const section *part, postgres_settings *postgres, error *problem)
{
    postgres->membership_timeout = SECONDS(15);
    if (part == NULL)
        return true;
    (void)gethostname(postgres->machine, sizeof postgres->machine - 1);
    if (!read_url(part, postgres, problem) ||
        !SETTING_TEXT(part, "machine", postgres->machine, problem))
        return false;
    bool valid = isalnum((unsigned char)postgres->machine[0]);
    for (const char *each = postgres->machine; *each != '\0'; each++)
        valid = valid && (isalnum((unsigned char)*each) || strchr("-_.", *each) != NULL);
    if (!valid)
        return REFUSE(part, "machine", problem,
                      "\"%s\" is not a name of letters, digits, '-', '_' and '.'",
                      postgres->machine);
    return setting_duration(part, "membership_timeout", SECONDS(1), &postgres->membership_timeout,
                            problem);
}
