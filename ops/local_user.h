/* Who is behind a process of this machine, for the record. */
#pragma once

#include <sys/types.h>

#include "ops/ops.h"

/* By which a command passes its SUDO_USER on to the service. */
#define SUDO_USER_HEADER "Bursar-Sudo-User"

/* What the kernel says of a process. */
typedef struct {
    uid_t account; /* that it runs as */
    uid_t login;   /* that its session logged in as, which sudo and su leave alone; or `account` */
} local_user;

local_user local_user_of(pid_t process, uid_t account);

/* "alice", or "alice (as bursar)" if she logged in and then changed accounts. It reads files. */
actor_name local_user_name(local_user user);

/* Where the kernel knows of no other login, adds what sudo is said to have said, as in "root (for
 * alice)". Any process can set that, so it never takes the account's place. It may be NULL. */
void local_user_add_claim(local_user user, const char *sudo_user, actor_name *name);

/* Makes this process the call's actor, with the rights of the socket. */
void local_user_acts(op_call *call);
