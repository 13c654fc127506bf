/* Wake-ups: a signal that does nothing but make a thread that waits for a lock try it again.
 *
 * A waiter that is frozen or killed just as it is woken takes the wake-up with it. The others then
 * sleep on although the ledger's write lock is free, so the watchdog signals whoever waits long. */
#pragma once

#include <signal.h>

/* It is ignored by default, so one that comes too early does no harm. */
enum { WAKE_UP_SIGNAL = SIGURG };

/* For the one thread of a process that writes to the ledger. The others must block the signal. */
void wake_up_accept(void);
