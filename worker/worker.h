/* A worker process: leases calls, makes them, and reports through its ring. */
#pragma once

/* The whole of `bursar worker`, which only a supervisor can start. Returns the exit status. */
int worker_main(void);
