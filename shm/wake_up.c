#include "shm/wake_up.h"

#include <stddef.h>

static void on_nudge(int number)
{
    (void)number;
}

void nudge_accept(void)
{
    sigaction(NUDGE_SIGNAL, &(struct sigaction){ .sa_handler = on_nudge, .sa_flags = SA_RESTART },
              NULL);
    sigset_t nudge;
    sigemptyset(&nudge);
    sigaddset(&nudge, NUDGE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &nudge, NULL);
}
