#include "schedule/run/runs.h"

#include <stdlib.h>

struct runs_member {
    struct run *run;
    bool is_background;
    struct runs_member *follower; /* the next that was due with it, until that has started */
    LIST_ENTRY(runs_member) entry;
};

static void start_from(struct runs_member *member)
{
    for (struct runs_member *next; member; member = next) {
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
    struct runs_member *member = owner;

    start_from(member->follower);
    LIST_REMOVE(member, entry);
    free(member);
}

void runs_add(struct runs *runs, const struct run_spec *spec)
{
    struct runs_member *member = allocate(1, sizeof *member);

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

void runs_each(struct runs *runs, void (*act)(struct run *run))
{
    struct runs_member *member;

    LIST_FOREACH (member, &runs->members, entry)
        act(member->run);
}
