/* A TCP relay on loopback, which a test can cut as a network fails: silently. */
#pragma once

#include <stdatomic.h>

typedef struct {
    int port;
    atomic_bool is_cut; /* while it is, connections are accepted and no byte passes */
    atomic_int accepted;
} relay;

relay *relay_start(int target_port);
