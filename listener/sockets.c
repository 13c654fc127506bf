#include "listener/sockets.h"

#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STREAM = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

static int close_and_fail(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

int socket_listen_tcp(const listener_settings *where, error *problem)
{
    char port[8];
    snprintf(port, sizeof port, "%u", where->port);
    struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                              .ai_socktype = SOCK_STREAM };
    struct addrinfo *address = NULL;
    int cause = getaddrinfo(where->host, port, &hints, &address);
    if (cause != 0) {
        error_set(problem, ERROR_INVALID, "cannot listen on %s: %s", where->host,
                  gai_strerror(cause));
        return -1;
    }
    int descriptor = socket(address->ai_family, STREAM, 0);
    /* Without SO_REUSEADDR, the connections of the last run would keep the port for a minute. */
    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
        bind(descriptor, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(descriptor, SOMAXCONN) != 0) {
        error_set_errno(problem, "cannot listen on %s port %s", where->host, port);
        descriptor = close_and_fail(descriptor);
    }
    freeaddrinfo(address);
    return descriptor;
}

int socket_listen_local(struct sockaddr_un address, error *problem)
{
    unlink(address.sun_path);
    int descriptor = socket(AF_UNIX, STREAM, 0);
    /* Nobody can connect before the listen, and by then the mode is set. */
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(address.sun_path, S_IRUSR | S_IWUSR) != 0 || listen(descriptor, SOMAXCONN) != 0) {
        error_set_errno(problem, "cannot listen on %s in data_dir", basename(address.sun_path));
        return close_and_fail(descriptor);
    }
    return descriptor;
}
