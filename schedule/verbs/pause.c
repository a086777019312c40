/* pause, resume, interrupt and unlock. */
#include "base/identity.h"
#include "base/text.h"
#include "core/cli/table.h"
#include "schedule/verbs/verb.h"

#include <stdlib.h>

/* Takes over `text`. */
static void say(char *text)
{
    struct buffer line = {0};

    text_add_printable(&line, span_of(text));
    buffer_add_byte(&line, '\n');
    output_write(buffer_span(&line));
    buffer_free(&line);
    free(text);
}

struct search {
    struct span name;
    bool is_found;
    bool has_ended;
};

static void on_task(void *owner, const struct task_view *task)
{
    struct search *search = owner;
    search->is_found |= span_equals(task->name, search->name);
}

static void on_end(void *owner, UNUSED size_t total, UNUSED const struct error *error)
{
    ((struct search *)owner)->has_ended = true;
}

static bool is_published(const struct context *context, const char *name)
{
    static const struct schedule_listener listener = {.on_task = on_task, .on_end = on_end};
    struct search search = {.name = span_of(name)};

    schedule_read_timetable(context->store, 0, SIZE_MAX, &listener, &search);
    loop_run_until(context->base, &search.has_ended);
    return search.is_found;
}

static int set_paused(struct invocation *call, bool is_paused, struct error *error)
{
    struct store *store = call->context.store;
    int64_t changed;

    if ((is_paused && call->operand && call->timetable && !invocation_task(call, error)) ||
        invocation_connect(call, error) < 0 ||
        store_call_for_integer(store, schedule_pausing(store, call->operand, is_paused), &changed,
                               error) < 0)
        return -1;
    say(text_format("%s %s", call->operand ? call->operand : "The schedule",
                    is_paused ? "is paused."
                    : changed ? "is resumed."
                              : "had no pause of its own."));
    return 0;
}

int verb_pause(struct invocation *call, struct error *error)
{
    if (set_paused(call, true, error) < 0)
        return -1;
    if (call->operand && !call->timetable && !is_published(&call->context, call->operand))
        say(text_copy("But no scheduler has had a task of that name lately: `queue-schedule list` "
                      "shows the names."));
    return 0;
}

int verb_resume(struct invocation *call, struct error *error)
{
    return set_paused(call, false, error);
}

int verb_interrupt(struct invocation *call, struct error *error)
{
    struct store *store = call->context.store;

    if (invocation_connect(call, error) < 0 ||
        store_call_for_integer(store, schedule_interruption(store), &(int64_t){0}, error) < 0)
        return -1;
    say(text_copy("Each `queue-schedule run` that is under way starts no more repeats."));
    return 0;
}

/* Counts the lock if it had a holder. */
static int break_lock(struct invocation *call, const char *host, int *count, struct error *error)
{
    struct store *store = call->context.store;
    char *scope = task_scope(call->operand, host);
    struct lock_request request = {.action = LOCK_BREAK, .owner = ""};
    redisReply *reply = redis_call(store->redis, schedule_ops_lock(store, scope, &request), error);

    free(scope);
    if (!reply)
        return -1;

    struct span holder = holder_process(schedule_ops_read_lock(reply).holder);
    if (holder.size > 0) {
        say(text_format("%s is unlocked, and %.*s will stop its run.", call->operand,
                        SPAN_ARGS(holder)));
        ++*count;
    }
    freeReplyObject(reply);
    return 0;
}

int verb_unlock(struct invocation *call, struct error *error)
{
    int count = 0;

    if (invocation_connect(call, error) < 0 || break_lock(call, NULL, &count, error) < 0 ||
        break_lock(call, identity_host(), &count, error) < 0)
        return -1;
    if (count == 0)
        say(text_format("%s was not locked.", call->operand));
    return 0;
}
