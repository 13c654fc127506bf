#include "master/api/api.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "master/api/exchange.h"
#include "master/api/sockets.h"

struct api {
    struct ev_loop *loop;
    back_office office;
    int folder;
    reception *present[DOORS]; /* NULL where there is none */
    reception *all;            /* those, and the retired that still have clients */
};

/* Takes `socket`, which may be the -1 of a failure, and `identity`. */
static reception *open_reception(api *server, door entrance, int socket, tls_identity identity,
                                 fault *problem)
{
    if (socket < 0) {
        tls_identity_free(&identity);
        return NULL;
    }
    reception *desk = must_have(malloc(sizeof *desk));
    *desk = (reception){ .door = entrance, .office = &server->office, .next = server->all };
    if (!crowd_init(&desk->clients, server->loop, identity.chain.length > 0, server->office.taker,
                    problem)) {
        close(socket);
        tls_identity_free(&identity);
        free(desk);
        return NULL;
    }
    desk->listener =
        listener_open(server->loop, socket, identity, exchange_handlers(desk), problem);
    if (desk->listener == NULL) {
        crowd_clear(&desk->clients);
        free(desk);
        return NULL;
    }
    server->all = desk;
    return desk;
}

static void close_finished(api *server, bool all)
{
    for (reception **link = &server->all; *link != NULL;) {
        reception *desk = *link;
        if (all || (desk->retired && crowd_is_empty(&desk->clients))) {
            *link = desk->next;
            listener_close(desk->listener);
            crowd_clear(&desk->clients);
            free(desk);
        } else {
            link = &desk->next;
        }
    }
}

static const listener_settings *settings_of(const settings *config, door entrance)
{
    return entrance == DOOR_API ? &config->api.listener : &config->callbacks;
}

/* Sets `chosen` to what the settings ask for: none, the present one, or a new one. */
static bool choose_reception(api *server, const settings *config, door entrance, reception **chosen,
                             fault *problem)
{
    const listener_settings *wanted = settings_of(config, entrance);
    const listener_settings *before = settings_of(server->office.config, entrance);
    reception *present = server->present[entrance];
    tls_identity identity;
    if (wanted->host[0] == '\0')
        return true;
    if (!tls_identity_load(wanted, &identity, problem))
        return false;

    bool stays =
        present != NULL && wanted->port == before->port && strcmp(wanted->host, before->host) == 0;
    if (stays && listener_has_identity(present->listener, &identity)) {
        tls_identity_free(&identity);
        *chosen = present;
        return true;
    }
    int socket = stays ? listener_share_socket(present->listener, problem)
                       : socket_listen_tcp(wanted, problem);
    *chosen = open_reception(server, entrance, socket, identity, problem);
    return *chosen != NULL;
}

bool api_reload(api *server, const settings *config, fault *problem)
{
    reception *chosen[DOORS] = { [DOOR_LOCAL] = server->present[DOOR_LOCAL] };
    bool ready = true;
    for (door entrance = DOOR_API; ready && entrance < DOORS; entrance++) {
        ready = choose_reception(server, config, entrance, &chosen[entrance], problem);
        if (!ready)
            fault_prefix(problem, "%s", entrance == DOOR_API ? "api" : "callbacks");
    }
    if (ready) {
        memcpy(server->present, chosen, sizeof chosen);
        server->office.config = config;
    }
    for (reception *desk = server->all; desk != NULL; desk = desk->next) {
        desk->retired = desk != server->present[desk->door];
        if (desk->retired)
            listener_stop_accepting(desk->listener);
    }
    close_finished(server, false);
    return ready;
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
    if (api_reload(server, config, problem))
        server->present[DOOR_LOCAL] = open_reception(
            server, DOOR_LOCAL, socket_listen_local(folder, problem), (tls_identity){ 0 }, problem);
    if (server->present[DOOR_LOCAL] != NULL)
        return server;
    api_stop(server);
    return NULL;
}

void api_flush(api *server)
{
    for (reception *desk = server->all; desk != NULL; desk = desk->next)
        listener_flush(desk->listener);
    close_finished(server, false);
}

void api_refuse_calls(api *server)
{
    server->office.stopping = true;
}

void api_stop(api *server)
{
    api_refuse_calls(server);
    unlinkat(server->folder, OP_SOCKET_NAME, 0);
    close(server->folder);
    /* A refusal tells a client that nothing was done; a closed connection leaves it in doubt. */
    for (reception *desk = server->all; desk != NULL; desk = desk->next)
        listener_take_waiting(desk->listener);
    close_finished(server, true);
    free(server);
}
