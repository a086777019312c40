#include "schedule/run/runs.h"

#include <stdlib.h>

struct member {
    struct run *run;
    bool is_background;
    struct member *follower; /* the next that was due with it, until that has started */
    LIST_ENTRY(member) entry;
};

struct runs {
    struct context *context;
    LIST_HEAD(, member) members;
    struct member *first_added;
    struct member *last_added;
};

static void start_from(struct member *member)
{
    for (struct member *next; member; member = next) {
        bool is_awaited = !member->is_background && member->follower;

        run_start(member->run, is_awaited);
        if (is_awaited)
            return;
        next = member->follower;
        member->follower = NULL;
    }
}

static void on_run_end(void *owner, UNUSED enum task_status outcome)
{
    struct member *member = owner;

    start_from(member->follower);
    LIST_REMOVE(member, entry);
    free(member);
}

struct runs *runs_new(struct context *context)
{
    struct runs *runs = allocate(1, sizeof *runs);
    runs->context = context;
    return runs;
}

void runs_free(struct runs *runs)
{
    free(runs);
}

void runs_add(struct runs *runs, const struct run_spec *spec)
{
    struct member *member = allocate(1, sizeof *member);

    member->run = run_new(runs->context, spec, on_run_end, member);
    member->is_background = spec->task->is_background;
    LIST_INSERT_HEAD(&runs->members, member, entry);
    *(runs->last_added ? &runs->last_added->follower : &runs->first_added) = member;
    runs->last_added = member;
}

void runs_start_added(struct runs *runs)
{
    start_from(runs->first_added);
    runs->first_added = runs->last_added = NULL;
}

bool runs_are_over(const struct runs *runs)
{
    return LIST_EMPTY(&runs->members);
}

void runs_each(struct runs *runs, void (*act)(struct run *run))
{
    struct member *member;

    LIST_FOREACH (member, &runs->members, entry)
        act(member->run);
}
