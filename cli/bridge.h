/* `bursar bridge`, which a supervisor starts: the bridge, calling it as any command does. */
#pragma once

/* Returns the exit status. */
int bridge_main(void);
