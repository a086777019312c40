#include "schedule/laravel/children.h"

#include "core/daemon/log.h"

#include <stdlib.h>

struct child {
    struct process *process;
    const struct process_listener *listener; /* NULL once it has no owner */
    void *owner;
    LIST_ENTRY(child) entry;
};

static void on_output(void *owner, int fd, struct span line, bool is_unfinished)
{
    const struct child *child = owner;

    if (child->listener)
        child->listener->on_output(child->owner, fd, line, is_unfinished);
    else
        log_info("the application printed: %.*s", SPAN_ARGS(line));
}

static void on_channel_line(void *owner, struct span line)
{
    const struct child *child = owner;

    if (child->listener)
        child->listener->on_channel_line(child->owner, line);
}

static void on_first_exit(void *owner, const struct process_end *end)
{
    struct child *child = owner;

    if (child->listener)
        child->listener->on_end(child->owner, end);
    child->listener = NULL;
}

static void on_end(void *owner, const struct process_end *end)
{
    struct child *child = owner;

    on_first_exit(child, end);
    LIST_REMOVE(child, entry);
    free(child);
}

struct child *child_start(struct children *children, struct process_spec spec,
                          const struct process_listener *listener, void *owner, struct error *error)
{
    static const struct process_listener own = {on_output, on_channel_line, on_end, on_first_exit};

    if (children->is_closed) {
        error_set(error, EX_TEMPFAIL, "this scheduler is stopping");
        return NULL;
    }

    struct child *child = allocate(1, sizeof *child);
    spec.awaits_descendants = spec.merges_output = true;
    *child = (struct child){.listener = listener, .owner = owner};
    child->process = process_start(children->guards, &spec, &own, child, error);
    if (!child->process) {
        free(child);
        return NULL;
    }
    LIST_INSERT_HEAD(&children->list, child, entry);
    return child;
}

struct process *child_process(const struct child *child)
{
    return child->process;
}

static void close_channel(const struct child *child)
{
    if (process_channel(child->process))
        stream_end_output(process_channel(child->process));
}

void child_disown(struct child *child)
{
    child->listener = NULL;
    close_channel(child);
}

void children_wait(struct children *children)
{
    const struct child *child;

    children->is_closed = true;
    LIST_FOREACH (child, &children->list, entry)
        close_channel(child);
    while (!LIST_EMPTY(&children->list))
        event_base_loop(guards_base(children->guards), EVLOOP_ONCE);
}

void children_stop(struct children *children)
{
    const struct child *child;

    LIST_FOREACH (child, &children->list, entry)
        process_stop(child->process);
}

void children_free(struct children *children)
{
    for (struct child *child = LIST_FIRST(&children->list), *next; child; child = next) {
        next = LIST_NEXT(child, entry);
        process_free(child->process);
        free(child);
    }
    LIST_INIT(&children->list);
}
