#include "worker/run/launcher.h"

#include <stdlib.h>

struct exec_launcher {
    struct launcher base;
    struct process_spec spec;
    char **argv;
};

static struct process *start(struct launcher *base, struct guards *guards,
                             const struct process_listener *listener, void *owner,
                             struct error *error)
{
    return process_start(guards, &((struct exec_launcher *)base)->spec, listener, owner, error);
}

static void free_launcher(struct launcher *base)
{
    texts_free(((struct exec_launcher *)base)->argv);
    free(base);
}

struct launcher *exec_launcher_new(struct process_spec spec)
{
    struct exec_launcher *launcher = allocate(1, sizeof *launcher);
    size_t count = 0;

    while (spec.argv[count])
        count++;
    char **argv = allocate(count + 1, sizeof *argv);
    while (count-- > 0)
        argv[count] = text_copy(spec.argv[count]);
    spec.argv = argv;
    spec.channel = CHANNEL_SOCKET;
    *launcher = (struct exec_launcher){{start, free_launcher}, spec, argv};
    return &launcher->base;
}
