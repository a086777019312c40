#include "worker/run/launcher.h"

#include <stdlib.h>

struct program_launcher {
    struct launcher base;
    struct process_spec spec;
    char **argv;
    struct forker *forker; /* or NULL */
    size_t own_arguments;
};

static struct process *start(struct launcher *base, struct guards *guards,
                             const struct process_listener *listener, void *owner,
                             struct error *error)
{
    struct program_launcher *launcher = (struct program_launcher *)base;

    if (!launcher->forker)
        return process_start(guards, &launcher->spec, listener, owner, error);
    return forker_start(launcher->forker, &launcher->spec, launcher->own_arguments, listener,
                        owner);
}

static void renew(struct launcher *base, int64_t begun_by_ms)
{
    struct program_launcher *launcher = (struct program_launcher *)base;

    if (launcher->forker)
        forker_renew(launcher->forker, begun_by_ms);
}

static void free_launcher(struct launcher *base)
{
    struct program_launcher *launcher = (struct program_launcher *)base;

    forker_release(launcher->forker);
    texts_free(launcher->argv);
    free(launcher);
}

struct launcher *fork_launcher_new(struct process_spec spec, struct forker *forker,
                                   size_t own_arguments)
{
    struct program_launcher *launcher = allocate(1, sizeof *launcher);
    char **argv = texts_copy(spec.argv);

    spec.argv = argv;
    spec.channel = CHANNEL_SOCKET;
    *launcher =
        (struct program_launcher){{start, free_launcher, renew}, spec, argv, forker, own_arguments};
    return &launcher->base;
}

struct launcher *exec_launcher_new(struct process_spec spec)
{
    return fork_launcher_new(spec, NULL, 0);
}
