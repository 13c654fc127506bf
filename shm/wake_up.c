#include "shm/wake_up.h"

#include <stddef.h>

static void on_wake_up(int number)
{
    (void)number;
}

void wake_up_accept(void)
{
    sigaction(WAKE_UP_SIGNAL,
              &(struct sigaction){ .sa_handler = on_wake_up, .sa_flags = SA_RESTART }, NULL);
    sigset_t wake_up;
    sigemptyset(&wake_up);
    sigaddset(&wake_up, WAKE_UP_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &wake_up, NULL);
}
