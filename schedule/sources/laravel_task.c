#include "schedule/sources/laravel_task.h"

#include "base/identity.h"
#include "core/store/schedule/schedule_view.h"

static const char *kept_text(struct timetable *timetable, const json_t *object, const char *name)
{
    return document_keep(timetable->document, span_copy(json_get_text(object, name)));
}

static bool is_true(const json_t *row, const char *name)
{
    return json_is_true(json_object_get(row, name));
}

/* Times that we cannot read stop nothing: the event then only has no next run to show. */
static void read_timing(struct timetable *timetable, const json_t *row, struct task *task)
{
    struct timing *timing = &task->timing;
    struct error ignored;
    struct cron *cron = timetable_set_cron(timetable, task, json_get_text(row, "cron"), &ignored);

    timing->text = kept_text(timetable, row, "when");
    timing->zone = zone_find(&timetable->zones, kept_text(timetable, row, "zone"), &ignored);
    if (cron && timing->zone) {
        cron->takes_either_day = is_true(row, "takes_either_day");
        cron->follows_real_time = is_true(row, "follows_real_time");
    } else {
        timing->cron_count = 0;
        timing->zone = zone_find(&timetable->zones, UTC_ZONE, &ignored);
    }
}

/* A task in queue.yaml keeps its name, and the event gives way. */
static const char *task_name(struct timetable *timetable, const char *event_name)
{
    if (!timetable->base || !timetable_find(timetable->base, event_name))
        return event_name;
    return document_keep(timetable->document, text_format("%s (Laravel)", event_name));
}

void laravel_task_add(struct timetable *timetable, const json_t *row)
{
    struct laravel_event *event = document_keep(timetable->document, allocate(1, sizeof *event));
    const char *lock = kept_text(timetable, row, "lock");

    *event = (struct laravel_event){
        .name = kept_text(timetable, json_object_get(row, "identity"), "name"),
        .is_due = is_true(row, "is_due"),
        .is_command = is_true(row, "is_command"),
        .repeats = is_true(row, "repeats"),
        .has_mutex = *lock,
    };
    struct task task = {
        .name = task_name(timetable, event->name),
        .action = kept_text(timetable, row, "action"),
        .event = event,
        .is_on_one_server = is_true(row, "is_on_one_server"),
        .is_without_overlapping = is_true(row, "is_without_overlapping"),
        .is_per_host = is_true(row, "is_per_host"),
        .runs_in_maintenance = is_true(row, "runs_in_maintenance"),
        .runs_when_paused = is_true(row, "runs_when_paused"),
        .is_for_other_environment = is_true(row, "is_for_other_environment"),
    };

    if (event->has_mutex) {
        const char *host = is_true(row, "is_lock_per_host") ? identity_host() : NULL;
        task.lock_scope =
            document_keep(timetable->document, task_scope(task_name(timetable, lock), host));
    }
    read_timing(timetable, row, &task);
    timetable_add(timetable, &task);
}
