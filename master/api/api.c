#include "master/api/api.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "master/api/listener.h"
#include "master/api/sockets.h"

typedef struct retiree {
    listener *listener;
    struct retiree *next;
} retiree;

struct api {
    struct ev_loop *loop;
    back_office office;
    int folder;
    listener *listeners[DOORS]; /* NULL where there is none */
    retiree *retirees;          /* replaced by a reload, and not yet seen without clients */
};

static const listener_settings *settings_of(const settings *config, door entrance)
{
    return entrance == DOOR_API ? &config->api.listener : &config->callbacks;
}

/* Sets `chosen` to the listener that the settings ask for: none, the present one, or a new one. */
static bool choose_listener(api *server, const settings *config, door entrance, listener **chosen,
                            fault *problem)
{
    const listener_settings *wanted = settings_of(config, entrance);
    const listener_settings *before = settings_of(server->office.config, entrance);
    listener *present = server->listeners[entrance];
    tls_identity identity;
    if (wanted->host[0] == '\0')
        return true;
    if (!tls_identity_load(wanted, &identity, problem))
        return false;

    bool stays =
        present != NULL && wanted->port == before->port && strcmp(wanted->host, before->host) == 0;
    if (stays && listener_has_identity(present, &identity)) {
        tls_identity_free(&identity);
        *chosen = present;
        return true;
    }
    int socket =
        stays ? listener_share_socket(present, problem) : socket_listen_tcp(wanted, problem);
    if (socket < 0) {
        tls_identity_free(&identity);
        return false;
    }
    *chosen = listener_open(server->loop, &server->office, entrance, socket, identity, problem);
    return *chosen != NULL;
}

static void retire(api *server, listener *replaced)
{
    listener_retire(replaced);
    retiree *entry = must_have(malloc(sizeof *entry));
    *entry = (retiree){ replaced, server->retirees };
    server->retirees = entry;
}

static void close_retirees(api *server, bool even_with_clients)
{
    for (retiree **link = &server->retirees; *link != NULL;) {
        retiree *entry = *link;
        if (even_with_clients || !listener_has_clients(entry->listener)) {
            *link = entry->next;
            listener_close(entry->listener);
            free(entry);
        } else {
            link = &entry->next;
        }
    }
}

bool api_reload(api *server, const settings *config, fault *problem)
{
    listener *chosen[DOORS] = { 0 };
    bool ready = true;
    for (door entrance = DOOR_API; ready && entrance < DOORS; entrance++) {
        ready = choose_listener(server, config, entrance, &chosen[entrance], problem);
        if (!ready)
            fault_prefix(problem, "%s", entrance == DOOR_API ? "api" : "callbacks");
    }
    for (door entrance = DOOR_API; entrance < DOORS; entrance++) {
        listener *present = server->listeners[entrance];
        listener *unwanted = ready ? present : chosen[entrance];
        if (unwanted != NULL && chosen[entrance] != present)
            retire(server, unwanted);
        if (ready)
            server->listeners[entrance] = chosen[entrance];
    }
    if (ready)
        server->office.config = config;
    close_retirees(server, false);
    return ready;
}

static bool open_local(api *server, fault *problem)
{
    int socket = socket_listen_local(server->folder, problem);
    if (socket >= 0)
        server->listeners[DOOR_LOCAL] = listener_open(server->loop, &server->office, DOOR_LOCAL,
                                                      socket, (tls_identity){ 0 }, problem);
    return server->listeners[DOOR_LOCAL] != NULL;
}

api *api_start(struct ev_loop *loop, const settings *config, call_taker taker, fault *problem)
{
    int folder = open(config->data_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        fault_set_errno(problem, "cannot open %s", config->data_dir);
        return NULL;
    }
    api *server = must_have(malloc(sizeof *server));
    *server =
        (api){ .loop = loop, .office = { .config = config, .taker = taker }, .folder = folder };
    if (api_reload(server, config, problem) && open_local(server, problem))
        return server;
    api_stop(server);
    return NULL;
}

void api_flush(api *server)
{
    for (door entrance = 0; entrance < DOORS; entrance++)
        if (server->listeners[entrance] != NULL)
            listener_flush(server->listeners[entrance]);
    for (retiree *entry = server->retirees; entry != NULL; entry = entry->next)
        listener_flush(entry->listener);
    close_retirees(server, false);
}

void api_stop(api *server)
{
    server->office.stopping = true;
    unlinkat(server->folder, OP_SOCKET_NAME, 0);
    close(server->folder);
    for (door entrance = 0; entrance < DOORS; entrance++)
        if (server->listeners[entrance] != NULL)
            listener_close(server->listeners[entrance]);
    close_retirees(server, true);
    free(server);
}
