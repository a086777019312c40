#include "worker/run/resident.h"

#include "base/clock.h"
#include "base/units.h"
#include "core/daemon/log.h"

#include <stdlib.h>

enum {
    IDLE_RETIREMENT_MS = 5000,
    IDLE_CHECK_MS = 1000,
    FIRST_BOOT_RETRY_MS = 100,
    MAX_BOOT_RETRY_MS = 5000,
    /* A start takes time, and leases must be renewed meanwhile. */
    MAX_STARTS_AT_ONCE = 32,
};

static void renew(struct runner *base)
{
    struct launcher *launcher = ((struct resident *)base)->settings.launcher;

    launcher->renew(launcher, monotonic_ms());
}

static void note_failed_boot(struct resident *runner, const char *failure)
{
    if (timer_is_running(runner->boot_pause))
        return;
    int64_t pause_ms =
        smaller(MAX_BOOT_RETRY_MS,
                (int64_t)FIRST_BOOT_RETRY_MS << smaller((int64_t)runner->base.failed_boots, 8));
    runner->base.failed_boots++;
    runner->usual_slots = 0;
    renew(&runner->base);
    log_error("%s; trying again in %s", failure, duration_text(pause_ms).text);
    timer_start(runner->boot_pause, pause_ms);
}

static void on_handler_end(struct handler *handler, const char *failure)
{
    struct resident *runner = (struct resident *)handler->runner;

    TAILQ_REMOVE(&runner->handlers, handler, entry);
    runner->base.process_count--;
    if (failure)
        note_failed_boot(runner, failure);
    else if (handler->last_tag > 0)
        runner->base.failed_boots = 0;
}

static size_t count_serving(const struct resident *runner)
{
    const struct handler *handler;
    size_t count = 0;

    TAILQ_FOREACH (handler, &runner->handlers, entry)
        count += handler->state == HANDLER_ACTIVE;
    return count;
}

static void retire_idle(void *owner)
{
    struct resident *runner = owner;
    size_t serving = count_serving(runner);
    size_t supply = resident_type.room(&runner->base);
    struct handler *handler;

    TAILQ_FOREACH_REVERSE (handler, &runner->handlers, handler_list, entry) {
        if (serving > runner->min_handlers && handler_has_booted(handler) &&
            handler->state == HANDLER_ACTIVE && handler->job_count == 0 &&
            monotonic_ms() - handler->idle_since_ms >= IDLE_RETIREMENT_MS &&
            (runner->demand == 0 || supply >= runner->demand + handler_room(handler))) {
            supply -= handler_is_waiting(handler) ? 0 : handler_room(handler);
            handler_retire(handler);
            serving--;
        }
    }
    if (serving > runner->min_handlers)
        timer_start(runner->idle_check, IDLE_CHECK_MS);
}

static size_t room(const struct runner *base)
{
    const struct handler *handler;
    size_t total = 0;

    TAILQ_FOREACH (handler, &((const struct resident *)base)->handlers, entry)
        total += handler_is_waiting(handler) ? 0 : handler_room(handler);
    return total;
}

static int64_t memory(const struct runner *base)
{
    const struct handler *handler;
    int64_t bytes = 0;

    TAILQ_FOREACH (handler, &((const struct resident *)base)->handlers, entry)
        bytes += process_memory(handler->process, INT64_MAX);
    return bytes;
}

static size_t handlers_to_add(struct resident *runner, size_t demand)
{
    const struct handler *handler;
    size_t booting = 0;

    TAILQ_FOREACH (handler, &runner->handlers, entry) {
        booting += handler_is_waiting(handler)
                       ? handler_room(handler)
                       : !handler_has_booted(handler) && handler->state == HANDLER_ACTIVE;
        if (handler->slots > 0)
            runner->usual_slots = handler->slots;
    }

    size_t serving = count_serving(runner);
    size_t for_minimum = serving < runner->min_handlers ? runner->min_handlers - serving : 0;
    size_t supply = room(&runner->base) + booting * runner->usual_slots;
    size_t for_demand = 0;
    if (demand > supply)
        for_demand =
            runner->usual_slots ? (demand - supply - 1) / runner->usual_slots + 1 : !booting;
    return for_demand > for_minimum ? for_demand : for_minimum;
}

static void scale(struct runner *base, size_t demand)
{
    struct resident *runner = (struct resident *)base;
    size_t count = handlers_to_add(runner, demand);
    struct error error;

    runner->demand = demand;
    for (size_t i = 0; i < count && i < MAX_STARTS_AT_ONCE && !timer_is_running(runner->boot_pause);
         i++) {
        struct handler *handler = handler_start(base, &runner->settings, on_handler_end, &error);
        if (!handler) {
            note_failed_boot(runner, error.message);
            return;
        }
        TAILQ_INSERT_TAIL(&runner->handlers, handler, entry);
        base->process_count++;
        if (!timer_is_running(runner->idle_check))
            timer_start(runner->idle_check, IDLE_CHECK_MS);
    }
}

/* A handler that began to wait while the job was on its way is the last choice. */
static void start(struct runner *base, struct job *job)
{
    struct handler *handler, *chosen = NULL;

    TAILQ_FOREACH (handler, &((struct resident *)base)->handlers, entry) {
        if (handler_room(handler) > 0 && (!chosen || handler_is_waiting(chosen)))
            chosen = handler;
        if (chosen && !handler_is_waiting(chosen))
            break;
    }
    if (chosen)
        handler_give(chosen, job);
    else
        runner_report(base, job,
                      (struct outcome){ENDING_UNSTARTED, .text = SPAN("its handler left")});
}

static void for_each_handler(struct runner *base, void (*act)(struct handler *handler))
{
    struct handler *next = TAILQ_FIRST(&((struct resident *)base)->handlers);

    for (struct handler *handler; (handler = next);) {
        next = TAILQ_NEXT(handler, entry);
        act(handler);
    }
}

static void kill_all(struct runner *base)
{
    for_each_handler(base, handler_kill);
}

static void retire_all(struct runner *base)
{
    for_each_handler(base, handler_retire);
}

static void free_runner(struct runner *base)
{
    struct resident *runner = (struct resident *)base;

    for_each_handler(base, handler_free);
    runner->settings.launcher->free(runner->settings.launcher);
    timer_free(runner->boot_pause);
    timer_free(runner->idle_check);
    free(runner);
}

const struct runner_type resident_type = {
    .room = room,
    .start = start,
    .abort = handler_abort,
    .allow = handler_allow,
    .kill = kill_all,
    .memory = memory,
    .free = free_runner,
    .scale = scale,
    .retire = retire_all,
    .renew = renew,
};

struct runner *resident_init(struct resident *runner, const struct runner *base,
                             const struct handler_settings *settings, size_t min_handlers)
{
    struct event_base *loop = guards_base(base->guards);

    *runner = (struct resident){.base = *base, .settings = *settings, .min_handlers = min_handlers};
    runner->base.type = &resident_type;
    TAILQ_INIT(&runner->handlers);
    runner->boot_pause = timer_new(loop, base->listener->on_change, base->owner);
    runner->idle_check = timer_new(loop, retire_idle, runner);
    return &runner->base;
}
