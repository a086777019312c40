#include "schedule/run/runs.h"

#include <stdlib.h>

struct runs_member {
    struct run *run;
    int64_t instant;
    bool is_background;
    bool is_ahead;                /* a task that is added after it would have to wait */
    struct runs_member *follower; /* the next that was due with it, until that has started */
    LIST_ENTRY(runs_member) entry;
};

static void start_from(struct runs_member *member)
{
    for (struct runs_member *next; member; member = next) {
        bool is_awaited = !member->is_background && member->follower;

        run_start(member->run, is_awaited);
        member->is_ahead = !member->is_background;
        if (is_awaited)
            return;
        next = member->follower;
        member->follower = NULL;
    }
}

static void start_followers(void *owner)
{
    struct runs_member *member = owner;

    start_from(member->follower);
    member->follower = NULL;
    member->is_ahead = false;
}

static void on_run_end(void *owner, UNUSED enum task_status outcome)
{
    struct runs_member *member = owner;

    start_followers(member);
    LIST_REMOVE(member, entry);
    free(member);
}

static struct runs_member *last_in_line(const struct runs *runs, int64_t instant)
{
    struct runs_member *member;

    LIST_FOREACH (member, &runs->members, entry)
        if (member->instant == instant && member->is_ahead && !member->follower)
            return member;
    return NULL;
}

void runs_add(struct runs *runs, const struct run_spec *spec)
{
    static const struct run_listener listener = {on_run_end, start_followers};
    struct runs_member *member = allocate(1, sizeof *member);
    bool is_alone = spec->is_repeat || spec->miss_reason;

    /* Laravel's events are known only once PHP has booted, when their line may have started. */
    if (spec->task->event && !spec->is_repeat && !runs->last_added)
        runs->last_added = last_in_line(runs, spec->timetable->minute);

    *member = (struct runs_member){.run = run_new(runs->context, spec, &listener, member),
                                   .instant = spec->instant,
                                   .is_background = spec->task->is_background,
                                   .is_ahead = !is_alone};
    LIST_INSERT_HEAD(&runs->members, member, entry);
    if (is_alone) {
        run_start(member->run, false);
        return;
    }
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
