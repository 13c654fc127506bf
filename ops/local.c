/* What the supervisor and the commands on its machine must agree on. */

#include <pwd.h>
#include <stdio.h>
#include <sys/socket.h>

#include "ops/ops.h"

void op_set_user(op_call *call, uid_t user)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char storage[4096];
    if (getpwuid_r(user, &entry, storage, sizeof storage, &found) != 0 || found == NULL ||
        !TEXT_COPY(call->actor, span_of(found->pw_name)))
        snprintf(call->actor, sizeof call->actor, "uid %u", user);
}

struct sockaddr_un op_socket_address(int folder)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" OP_SOCKET_NAME, folder);
    return address;
}
