#include "schedule/sources/timetable.h"

#include "base/identity.h"
#include "core/store/schedule/schedule_view.h"

#include <stdlib.h>

const char *const task_command_names[TASK_COMMAND_COUNT] = {
    [COMMAND_WHEN] = "when",
    [COMMAND_SKIP] = "skip",
    [COMMAND_BEFORE] = "before",
    [COMMAND_RUN] = "run",
    [COMMAND_ON_SUCCESS] = "on-success",
    [COMMAND_ON_FAILURE] = "on-failure",
    [COMMAND_AFTER] = "after",
    [COMMAND_ON_MISS] = "on-miss",
    [COMMAND_MAIL] = "sendmail",
};

const struct task task_defaults = {
    .is_on_one_server = true,
    .is_without_overlapping = true,
    .is_background = true,
    .hook_timeout_ms = 60000,
};

struct timetable *timetable_new(struct document *document)
{
    struct timetable *timetable = allocate(1, sizeof *timetable);
    *timetable = (struct timetable){.document = document, .references = 1};
    return timetable;
}

struct timetable *timetable_extend(struct timetable *base, struct document *document)
{
    struct timetable *timetable = timetable_new(document);

    timetable->base = base ? timetable_retain(base) : NULL;
    for (size_t i = 0; base && i < base->count; i++)
        timetable_add(timetable, &base->tasks[i]);
    return timetable;
}

struct timetable *timetable_retain(struct timetable *timetable)
{
    timetable->references++;
    return timetable;
}

void timetable_release(struct timetable *timetable)
{
    while (timetable && --timetable->references == 0) {
        struct timetable *base = timetable->base;

        php_pool_free(timetable->pool);
        document_free(timetable->document);
        zones_free(timetable->zones);
        free(timetable->tasks);
        free(timetable);
        timetable = base;
    }
}

void timetable_add(struct timetable *timetable, const struct task *task)
{
    char *scope = task_scope(task->name, task->is_per_host ? identity_host() : NULL);

    if (timetable->count == timetable->capacity) {
        timetable->capacity = 2 * timetable->capacity + 1;
        timetable->tasks = reallocate(timetable->tasks, timetable->capacity, sizeof *task);
    }
    timetable->tasks[timetable->count] = *task;
    timetable->tasks[timetable->count++].scope = document_keep(timetable->document, scope);
}

struct task *timetable_find(const struct timetable *timetable, const char *name)
{
    for (size_t i = 0; i < timetable->count; i++)
        if (strcmp(timetable->tasks[i].name, name) == 0)
            return &timetable->tasks[i];
    return NULL;
}

struct cron *timetable_set_cron(struct timetable *timetable, struct task *task, struct span text,
                                struct error *error)
{
    struct cron *cron = document_keep(timetable->document, allocate(1, sizeof *cron));

    task->timing.text = document_keep(timetable->document, span_copy(span_trim(text)));
    task->timing.crons = cron;
    task->timing.cron_count = 1;
    return cron_parse(text, cron, error) == 0 ? cron : NULL;
}
