#include "master/api/identity.h"

#include <openssl/crypto.h>
#include <string.h>
#include <strings.h>

/* The time taken depends on the length of what was given, and on nothing about the token: the
 * terminator is compared with the rest, in place of the lengths. */
static bool is_token(span given, const char token[static SETTINGS_SECRET_BYTES])
{
    return given.length > 0 && given.length < SETTINGS_SECRET_BYTES &&
           CRYPTO_memcmp(given.bytes, token, given.length + 1) == 0;
}

static sender_identity by_token(const request_head *head)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_header(head->connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header == NULL || strncasecmp(header, scheme, sizeof scheme - 1) != 0)
        return (sender_identity){ .role = ROLE_NONE };
    header += sizeof scheme - 1;
    span given = span_of(header + strspn(header, " "));
    if (is_token(given, head->api->token))
        return (sender_identity){ .role = ROLE_OPERATOR };
    if (is_token(given, head->api->read_token))
        return (sender_identity){ .role = ROLE_READER };
    const user_settings *user = settings_user_with_token(head->api, given);
    return (sender_identity){ .role = user != NULL ? user->role : ROLE_NONE, .user = user };
}

typedef struct {
    const char *name;
    unsigned count;
} header_count;

static enum MHD_Result count_header(void *counter, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind, (void)value;
    header_count *wanted = counter;
    wanted->count += strcasecmp(name, wanted->name) == 0 ? 1 : 0;
    return MHD_YES;
}

/* A browser sends its sign-on with a form of any site, but not with JSON, for which it would first
 * ask us. */
static bool could_be_of_another_site(const request_head *head)
{
    static const char json[] = "application/json";
    const char *type = request_header(head->connection, MHD_HTTP_HEADER_CONTENT_TYPE);
    return strcmp(head->method, MHD_HTTP_METHOD_POST) == 0 &&
           (type == NULL || strcspn(type, "; ") != sizeof json - 1 ||
            strncasecmp(type, json, sizeof json - 1) != 0);
}

static sender_identity by_proxy(const request_head *head, const char *name)
{
    /* A proxy that adds its header to the client's would let the client choose. */
    header_count named = { .name = head->api->user_header };
    MHD_get_connection_values(head->connection, MHD_HEADER_KIND, count_header, &named);
    if (named.count > 1)
        return (sender_identity){ .refusal = "the header that names the user is given twice" };
    const user_settings *user = settings_user(head->api, span_of(name));
    if (user == NULL)
        return (sender_identity){ .refusal =
                                      "the configuration has no user of the name that you signed "
                                      "on with" };
    if (could_be_of_another_site(head))
        return (sender_identity){ .refusal = "with single sign-on, a POST needs \"Content-Type: "
                                             "application/json\"" };
    return (sender_identity){ .role = user->role, .user = user };
}

sender_identity identity_of(const request_head *head)
{
    if (head->via != LISTENER_API)
        return (sender_identity){ .role = head->via == LISTENER_LOCAL ? ROLE_APPROVER : ROLE_NONE };
    const api_settings *api = head->api;
    const char *name =
        api->user_header[0] != '\0' ? request_header(head->connection, api->user_header) : NULL;
    if (name != NULL && name[0] != '\0' &&
        is_token(span_of(request_header(head->connection, PROXY_TOKEN_HEADER)), api->proxy_token))
        return by_proxy(head, name);
    return by_token(head);
}
