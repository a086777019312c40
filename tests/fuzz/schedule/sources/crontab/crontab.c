/* Any bytes are an error, or tasks that each have a command and a name of their own. */
#include "schedule/sources/crontab/crontab.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    /* A seed ends in LF, after which CR would not end its lines. */
    input.size -= span_ends_with(input, SPAN("\n"));

    struct timetable *timetable = timetable_new(document_new("/tab"));
    struct crontab_set set = {.timetable = timetable, .is_for_display = true};
    struct error error = {0};

    if (crontab_read(&set, &(struct crontab_file){.path = "/tab", .text = input}, &error) < 0)
        require(span_starts_with(span_of(error.message), SPAN("/tab:")));
    for (size_t i = 0; i < timetable->count; i++) {
        const struct task *task = &timetable->tasks[i];
        require(task->commands[COMMAND_RUN][2] && timetable_find(timetable, task->name) == task);
        require(!task->mail_header || strstr(task->mail_header, "\n\n")[2] == '\0');
    }
    crontab_set_free(&set);
    timetable_release(timetable);
}
