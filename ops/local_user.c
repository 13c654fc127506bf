#include "ops/local_user.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

local_user local_user_of(pid_t process, uid_t account)
{
    local_user user = { account, account };
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/loginuid", (int)process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return user;
    char digits[16];
    ssize_t length = read(file, digits, sizeof digits);
    struct stat about;
    int64_t login = 0;
    /* The process may have ended, and left its number to one of another account. The highest
     * value stands for no login. */
    if (length > 0 && fstat(file, &about) == 0 && about.st_uid == account &&
        span_to_integer((span){ digits, (size_t)length }, 0, UINT32_MAX - 1, &login))
        user.login = (uid_t)login;
    close(file);
    return user;
}

typedef struct {
    char text[56];
} account_name;

static account_name name_of(uid_t user)
{
    account_name name;
    struct passwd entry;
    struct passwd *found = NULL;
    char storage[4096];
    if (getpwuid_r(user, &entry, storage, sizeof storage, &found) != 0 || found == NULL ||
        !text_is_printable(span_of(found->pw_name)) ||
        !TEXT_COPY(name.text, span_of(found->pw_name)))
        snprintf(name.text, sizeof name.text, "uid %u", user);
    return name;
}

actor_name local_user_name(local_user user)
{
    actor_name name;
    if (user.login == user.account)
        snprintf(name.text, sizeof name.text, "%s", name_of(user.account).text);
    else
        snprintf(name.text, sizeof name.text, "%s (as %s)", name_of(user.login).text,
                 name_of(user.account).text);
    return name;
}

void local_user_add_claim(local_user user, const char *sudo_user, actor_name *name)
{
    user_name claimed;
    if (user.login != user.account || !user_name_parse(span_of(sudo_user), &claimed) ||
        strcmp(claimed.text, name->text) == 0)
        return;
    size_t length = strlen(name->text);
    snprintf(name->text + length, sizeof name->text - length, " (for %s)", claimed.text);
}

void local_user_acts(op_call *call)
{
    local_user user = local_user_of(getpid(), geteuid());
    actor_name name = local_user_name(user);
    local_user_add_claim(user, getenv("SUDO_USER"), &name);
    memcpy(call->actor, name.text, sizeof call->actor);
    call->role = ROLE_APPROVER;
}
