#include "schedule/sources/task_times.h"

#include "base/moment.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>

#define FIELD(name) offsetof(struct task_times, name)

const struct option_table task_time_options = {
    NULL,
    (const struct option_spec[]){
        {"cron", "EXPRESSION", option_text, FIELD(cron), NULL, 0},
        {"every", "DURATION", option_text, FIELD(every), NULL, 0},
        {"at", "TIME,...", option_text, FIELD(at), NULL, 0},
        {"days", "DAY,...", option_text, FIELD(days), NULL, 0},
        {"timezone", "ZONE", option_text, FIELD(zone), NULL, 0},
        {"between", "TIME,TIME", option_text, FIELD(between), NULL, 0},
        {"unless-between", "TIME,TIME", option_text, FIELD(unless_between), NULL, 0},
        {0},
    },
};

static int read_every(const char *text, struct timing *timing, struct error *error)
{
    int64_t ms;

    if (duration_parse(span_of(text), &ms, error) < 0)
        return -1;
    if (ms == 0 || ms % 1000 != 0)
        return fail(error, EX_USAGE, "\"%s\" is not a whole number of seconds, 1 or more", text);
    timing->every = ms / 1000;
    return 0;
}

static void add_day(struct buffer *days, struct buffer *weekdays, struct span day)
{
    static const char *const words[][2] = {
        {"weekdays", "mon-fri"}, {"weekends", "sat,sun"}, {"last", "L"}};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equals_any_case(day, span_of(words[i][0])))
            day = span_of(words[i][1]);

    bool is_of_month = day.size > 0 && (isdigit((unsigned char)*day.data) || *day.data == 'L');
    struct buffer *field = is_of_month ? days : weekdays;
    buffer_printf(field, "%s%.*s", field->size ? "," : "", SPAN_ARGS(day));
}

/* Names are days of the week and numbers are days of the month. Any one of them will do. */
static int read_days(const char *list, struct cron *cron, struct error *error)
{
    struct buffer days = {0}, weekdays = {0};
    bool is_list = true;
    struct span day;

    for (struct span rest = span_of(list); span_split(&rest, ',', &day);) {
        day = span_trim(day);
        is_list &= day.size > 0 && strcspn(day.data, " \t\n") >= day.size;
        add_day(&days, &weekdays, day);
    }
    char *text = text_format("0 0 %s * %s", days.size ? buffer_text(&days) : "*",
                             weekdays.size ? buffer_text(&weekdays) : "*");
    int status = is_list ? cron_parse(span_of(text), cron, error) : -1;

    buffer_free(&days);
    buffer_free(&weekdays);
    free(text);
    if (status == 0)
        return 0;
    return fail(error, EX_USAGE,
                "\"%s\" is no list of days such as [mon, thu], mon-fri, weekdays, weekends or "
                "[1, 15, last]",
                list);
}

static int read_at(const char *list, const struct cron *days, struct document *document,
                   struct timing *timing, struct error *error)
{
    struct cron *crons = document_keep(document, allocate(strlen(list) / 4 + 1, sizeof *crons));
    struct span item;
    int64_t second;

    timing->crons = crons;
    for (struct span rest = span_of(list); span_split(&rest, ',', &item);) {
        if (time_of_day_parse(item, &second, error) < 0)
            return -1;

        struct cron *cron = &crons[timing->cron_count++];
        *cron = *days;
        cron->hours = UINT64_C(1) << second / HOUR;
        cron->minutes = UINT64_C(1) << second / MINUTE % 60;
        cron->seconds = UINT64_C(1) << second % MINUTE;
    }
    return 0;
}

static int read_window(const char *text, struct window *window, struct error *error)
{
    struct span last = span_of(text), first;

    if (!text)
        return 0;
    span_split(&last, strchr(text, ',') ? ',' : '-', &first);
    if (!last.data)
        return fail(error, EX_USAGE, "\"%s\" is not two times, as in 08:00-17:00", text);
    if (time_of_day_parse(first, &window->first, error) < 0 ||
        time_of_day_parse(last, &window->last, error) < 0)
        return -1;
    if (window->first % MINUTE != 0 || window->last % MINUTE != 0)
        return fail(error, EX_USAGE, "\"%s\": give whole minutes", text);
    *window = (struct window){true, window->first / MINUTE, window->last / MINUTE};
    return 0;
}

static const char *describe(const struct task_times *times, struct document *document)
{
    const char *const parts[][2] = {
        {"", times->cron},
        {"every ", times->every},
        {"at ", times->at},
        {" on ", times->days},
        {" between ", times->between},
        {" unless between ", times->unless_between},
    };
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i][1])
            buffer_printf(&text, "%s%s", parts[i][0], parts[i][1]);
    buffer_text(&text);
    return document_keep(document, text.data);
}

/* Returns NULL, or the key whose value is wrong. */
static const char *read_times(const struct task_times *times, struct timetable *timetable,
                              struct task *task, struct error *error)
{
    struct timing *timing = &task->timing;
    struct cron *days = NULL;

    timing->zone = zone_find(&timetable->zones, times->zone ? times->zone : UTC_ZONE, error);
    if (!timing->zone)
        return "timezone";
    if (times->every && read_every(times->every, timing, error) < 0)
        return "every";
    if (times->cron && !timetable_set_cron(timetable, task, span_of(times->cron), error))
        return "cron";
    if (times->days || times->at) {
        days = document_keep(timetable->document, allocate(1, sizeof *days));
        if (read_days(times->days ? times->days : "*", days, error) < 0)
            return "days";
    }
    if (!times->at)
        timing->days = days;
    else if (read_at(times->at, days, timetable->document, timing, error) < 0)
        return "at";
    if (read_window(times->between, &timing->between, error) < 0)
        return "between";
    if (read_window(times->unless_between, &timing->unless_between, error) < 0)
        return "unless-between";
    return NULL;
}

int task_times_apply(const struct task_times *times, const struct node *node,
                     struct timetable *timetable, struct task *task, struct error *error)
{
    if (!!times->cron + !!times->every + !!times->at != 1)
        return config_fail(node, error, "say when it is due with one of cron:, every: and at:");

    const char *wrong_key = read_times(times, timetable, task, error);
    if (wrong_key) {
        config_prefix_error(node_member(node, wrong_key), error);
        return -1;
    }
    task->timing.text = describe(times, timetable->document);
    if (timing_next(&task->timing, unix_ms() / 1000) == NEVER)
        return config_fail(node, error, "\"%s\" never comes", task->timing.text);
    return 0;
}
