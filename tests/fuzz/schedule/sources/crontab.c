/* Any bytes are an error, or tasks that each have a command and a name of their own. */
#include "schedule/sources/crontab.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    struct timetable *timetable = timetable_new(document_new("/tab"));
    struct error error = {0};

    if (crontab_read(timetable, input, (struct crontab_user){"app", "/srv"}, false, &error) < 0)
        require(span_starts_with(span_of(error.message), SPAN("/tab:")));
    for (size_t i = 0; i < timetable->count; i++) {
        const struct task *task = &timetable->tasks[i];
        require(task->commands[COMMAND_RUN][2] && timetable_find(timetable, task->name) == task);
    }
    timetable_release(timetable);
}
