/* The `user` sections, and the API's settings that say who may name a user. */
#include <ctype.h>
#include <string.h>

#include "base/scan.h"
#include "conf/sections.h"

static const char *const user_names[] = { SECRET_NAMES("token"), SECRET_NAMES("second_token"),
                                          "role", NULL };
const section_form user_form = { .name = "user", .titled = true, .settings = user_names };

static bool read_name(const section *part, user_settings *user, error *problem)
{
    span name = span_of(part->title);
    if (!user_name_parse(name, &user->name))
        return REFUSE(part, NULL, problem,
                      "a user's name has 1 to %zu letters, digits, '-', '_', '.', '+' and '@'",
                      sizeof user->name.text - 1);
    return (!span_is(name, "bursar") && !span_begins_with(name, "api@")) ||
           REFUSE(part, NULL, problem,
                  "histories have \"%s\" for what no user did: choose another name", part->title);
}

static bool read_role(const section *part, user_settings *user, error *problem)
{
    return setting_require(part, "role", problem) &&
           (role_parse(span_of(section_text(part, "role")), &user->role) ||
            REFUSE(part, "role", problem, "it must be reader, submitter, operator or approver"));
}

/* One that is shared would let its holder pass for somebody else. */
static bool add_token(const section *part, const char *name, api_settings *api, user_settings *user,
                      error *problem)
{
    char token[SETTINGS_SECRET_BYTES] = "";
    if (!setting_secret(part, name, token, problem))
        return false;
    if (token[0] == '\0')
        return true;
    const user_settings *holder = settings_user_with_token(api, span_of(token));
    if (holder != NULL && holder != user)
        return REFUSE(part, name, problem, "user \"%s\" has the same token already",
                      holder->name.text);
    if (strcmp(token, api->token) == 0 || strcmp(token, api->read_token) == 0 ||
        strcmp(token, api->proxy_token) == 0)
        return REFUSE(part, name, problem, "the section api has the same token");
    user->tokens[user->token_count++] = sha256_of(span_of(token));
    return true;
}

bool user_settings_add(const section *part, api_settings *api, error *problem)
{
    user_settings *user = &api->users[api->user_count++];
    return read_name(part, user, problem) && read_role(part, user, problem) &&
           add_token(part, "token", api, user, problem) &&
           add_token(part, "second_token", api, user, problem) &&
           (user->token_count > 0 || api->user_header[0] != '\0' ||
            setting_require_secret(part, "token", problem));
}

bool sign_on_settings_read(const section *part, api_settings *api, error *problem)
{
    if (!SETTING_TEXT(part, "user_header", api->user_header, problem) ||
        !setting_secret(part, "proxy_token", api->proxy_token, problem))
        return false;
    if (api->user_header[0] == '\0')
        return api->proxy_token[0] == '\0' ||
               REFUSE(part, "proxy_token", problem, "it does nothing without user_header");
    for (const char *each = api->user_header; *each != '\0'; each++)
        if (!isalnum((unsigned char)*each) && *each != '-')
            return REFUSE(part, "user_header", problem,
                          "it must be a header's name, such as X-Forwarded-User");
    if (api->proxy_token[0] == '\0')
        return REFUSE(part, "user_header", problem,
                      "anyone could send it: set proxy_token too, and have the proxy send that "
                      "as " PROXY_TOKEN_HEADER);
    return (strcmp(api->proxy_token, api->token) != 0 &&
            strcmp(api->proxy_token, api->read_token) != 0) ||
           REFUSE(part, "proxy_token", problem,
                  "it is the same as token or read_token, whose holder could then be any user");
}

const user_settings *settings_user(const api_settings *api, span name)
{
    for (uint32_t i = 0; i < api->user_count; i++)
        if (span_is(name, api->users[i].name.text))
            return &api->users[i];
    return NULL;
}

const user_settings *settings_user_with_token(const api_settings *api, span token)
{
    if (api->user_count == 0)
        return NULL;
    sha256_sum given = sha256_of(token);
    const user_settings *found = NULL;
    for (const user_settings *user = api->users; user < api->users + api->user_count; user++)
        for (uint32_t i = 0; i < user->token_count; i++)
            if (signatures_equal(sum_span(&given), sum_span(&user->tokens[i])))
                found = user;
    return found;
}
