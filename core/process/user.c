#include "core/process/user.h"

#include "base/memory.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool switch_to(const char *name, int (*set_group)(gid_t), int (*set_user)(uid_t))
{
    const struct passwd *user = getpwnam(name);

    if (!user) {
        errno = ENOENT;
        return false;
    }
    return user->pw_uid == geteuid() ||
           (initgroups(name, user->pw_gid) == 0 && set_group(user->pw_gid) == 0 &&
            set_user(user->pw_uid) == 0);
}

bool user_become(const char *name)
{
    return switch_to(name, setgid, setuid);
}

bool user_act_as(const char *name, void (*act)(void *argument), void *argument)
{
    uid_t own_user = geteuid();
    gid_t own_group = getegid();
    int count = getgroups(0, NULL);
    gid_t *own_groups = allocate((size_t)count + 1, sizeof *own_groups);

    count = getgroups(count, own_groups);
    bool has_switched = switch_to(name, setegid, seteuid);
    int cause = errno;
    if (has_switched)
        act(argument);

    /* setgroups is refused only where initgroups was too. */
    if (seteuid(own_user) < 0 || setegid(own_group) < 0 ||
        (setgroups((size_t)count, own_groups) < 0 && errno != EPERM))
        abort();
    free(own_groups);
    errno = cause;
    return has_switched;
}

const char *user_problem(int cause)
{
    if (cause == ENOENT)
        return "there is no such user";
    return cause == EPERM ? "only root may, so run this program as root or as that user"
                          : strerror(cause);
}
