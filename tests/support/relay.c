#include "tests/support/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/network.h"

enum { MOST_ENDS = 128, LOOK_MS = 5 };

typedef struct {
    relay known; /* first, so that a relay is also its state */
    int target_port;
    atomic_bool is_ended;
    pthread_t thread;
    struct pollfd ends[MOST_ENDS + 1]; /* in pairs, and last the listener */
} relay_state;

static void close_pair(relay_state *self, size_t end)
{
    for (size_t side = end & ~(size_t)1; side <= (end | 1); side++) {
        if (self->ends[side].fd >= 0)
            close(self->ends[side].fd);
        self->ends[side] = (struct pollfd){ .fd = -1 };
    }
}

static void accept_pair(relay_state *self)
{
    size_t end = 0;
    while (end < MOST_ENDS - 2 && self->ends[end].fd >= 0)
        end += 2;
    close_pair(self, end);
    struct sockaddr_in target = { .sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)self->target_port),
                                  .sin_addr = { htonl(INADDR_LOOPBACK) } };
    self->ends[end].fd = accept4(self->ends[MOST_ENDS].fd, NULL, NULL, SOCK_CLOEXEC);
    self->ends[end + 1].fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (size_t side = end; side <= end + 1; side++)
        setsockopt(self->ends[side].fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (connect(self->ends[end + 1].fd, (struct sockaddr *)&target, sizeof target) != 0)
        close_pair(self, end);
    self->known.accepted++;
}

static void pass_on(relay_state *self, size_t end)
{
    char bytes[16384];
    ssize_t length = read(self->ends[end].fd, bytes, sizeof bytes);
    if (length <= 0 || send(self->ends[end ^ 1].fd, bytes, (size_t)length, MSG_NOSIGNAL) != length)
        close_pair(self, end);
}

static void *run(void *state)
{
    relay_state *self = state;
    while (!self->is_ended) {
        bool is_cut = self->known.is_cut;
        for (size_t end = 0; end <= MOST_ENDS; end++) {
            self->ends[end].events = POLLIN;
            self->ends[end].revents = 0;
        }
        poll(self->ends + (is_cut ? MOST_ENDS : 0), is_cut ? 1 : MOST_ENDS + 1, LOOK_MS);
        for (size_t end = 0; end < MOST_ENDS && !self->known.is_cut; end++)
            if (self->ends[end].revents != 0)
                pass_on(self, end);
        if (self->ends[MOST_ENDS].revents != 0)
            accept_pair(self);
    }
    return NULL;
}

static void release(void *state)
{
    relay_state *self = state;
    self->is_ended = true;
    pthread_join(self->thread, NULL);
    for (size_t end = 0; end < MOST_ENDS; end += 2)
        close_pair(self, end);
    close(self->ends[MOST_ENDS].fd);
    free(self);
}

relay *relay_start(int target_port)
{
    relay_state *self = must_have(calloc(1, sizeof *self));
    self->known.port = free_port();
    self->target_port = target_port;
    for (size_t end = 0; end < MOST_ENDS; end++)
        self->ends[end].fd = -1;
    self->ends[MOST_ENDS].fd = listen_on(self->known.port);
    assert_int_equal(pthread_create(&self->thread, NULL, run, self), 0);
    return keep(self, release);
}
