#include "core/startup/limit_flags.h"

#include "base/text.h"

#define FIELD(name) offsetof(struct limit_settings, name)

enum {
    MAX_ALLOWED = 1000000000,
    MAX_PERIOD_DAYS = 366,
    MIN_KB = 16, /* of done jobs: a few chunks */
    MAX_GB = 64,
};

static bool is_none(const char *text)
{
    return strcmp(text, "none") == 0;
}

static int check_count(int64_t count, struct error *error)
{
    if (count == 0)
        return fail(error, EX_USAGE, "say \"none\" for no limit, or use `queue-ctl pause`");
    return count <= MAX_ALLOWED ? 0 : fail(error, EX_USAGE, "it can be %d at most", MAX_ALLOWED);
}

static int read_concurrency(const char *text, void *field, struct error *error)
{
    int64_t *count = field;

    *count = 0;
    if (is_none(text))
        return 0;
    return option_count(text, count, error) < 0 ? -1 : check_count(*count, error);
}

static int read_rate(const char *text, void *field, struct error *error)
{
    struct queue_limits *limits = field;
    struct span period = span_of(text);
    struct span count;

    limits->rate = 0;
    if (is_none(text))
        return 0;
    span_split(&period, '/', &count);
    if (period.size == 0 || !span_to_count(span_trim(count), &limits->rate))
        return fail(error, EX_USAGE, "\"%s\" is not N/DURATION, as in 100/1m or 5/s", text);

    struct buffer duration = {0};
    period = span_trim(period);
    buffer_add(&duration, period.size > 0 && *period.data > '9' ? SPAN("1") : NO_SPAN);
    buffer_add(&duration, period);
    int status = duration_parse(buffer_span(&duration), &limits->period_ms, error);
    buffer_free(&duration);
    if (status < 0 || check_count(limits->rate, error) < 0)
        return -1;
    if (limits->period_ms < 1 || limits->period_ms > MAX_PERIOD_DAYS * INT64_C(86400000))
        return fail(error, EX_USAGE, "the period must be from 1ms to %dd", MAX_PERIOD_DAYS);
    return 0;
}

static bool is_path(struct span path)
{
    return path.size > 0 && !span_starts_with(path, SPAN(".")) &&
           !span_ends_with(path, SPAN(".")) && !span_find(path, SPAN(".."));
}

/* lua/lib/group/group_name.lua reads what this lets through. */
static bool is_source(struct span text)
{
    static const struct {
        const char *start;
        enum {
            NOTHING,
            ANY_TEXT,
            A_PATH
        } rest;
    } sources[] = {
        {BY_NONE, NOTHING},   {BY_GROUP, NOTHING},    {"job", NOTHING},   {"data.", A_PATH},
        {"payload.", A_PATH}, {"context.", ANY_TEXT}, {"tag:", ANY_TEXT},
    };

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        struct span start = span_of(sources[i].start);
        if (!span_starts_with(text, start))
            continue;
        struct span rest = span_after(text, start.size);
        return sources[i].rest == A_PATH ? is_path(rest)
                                         : (rest.size > 0) == (sources[i].rest == ANY_TEXT);
    }
    return false;
}

static int read_by(const char *text, void *field, struct error *error)
{
    if (!is_source(span_of(text)))
        return fail(error, EX_USAGE,
                    "\"%s\" is none of group, job, data.PATH, context.KEY, tag:PREFIX, "
                    "payload.PATH and none",
                    text);
    return option_group(text, field, error);
}

int option_group(const char *text, void *field, struct error *error)
{
    if (strlen(text) > MAX_GROUP_BYTES)
        return fail(error, EX_USAGE, "it can be %d bytes long at most", MAX_GROUP_BYTES);
    return option_any_text(text, field, error);
}

static int read_order(const char *text, enum order_setting *order, bool is_inverted,
                      struct error *error)
{
    bool is_on;

    if (option_switch(text, &is_on, error) < 0)
        return -1;
    *order = is_on != is_inverted ? ORDER_ON : ORDER_OFF;
    return 0;
}

static int read_ordered(const char *text, void *field, struct error *error)
{
    return read_order(text, field, false, error);
}

static int read_unordered(const char *text, void *field, struct error *error)
{
    return read_order(text, field, true, error);
}

static int read_keep_done(const char *text, void *field, struct error *error)
{
    int64_t *ms = field;

    *ms = 0;
    if (is_none(text))
        return 0;
    if (option_duration(text, ms, error) < 0)
        return -1;
    if (*ms < 1000 || *ms > MAX_PERIOD_DAYS * INT64_C(86400000))
        return fail(error, EX_USAGE, "it must be from 1s to %dd, or none", MAX_PERIOD_DAYS);
    return 0;
}

static int read_keep_size(const char *text, void *field, struct error *error)
{
    int64_t *bytes = field;

    *bytes = 0;
    if (is_none(text))
        return 0;
    if (option_size(text, bytes, error) < 0)
        return -1;
    if (*bytes < MIN_KB << 10 || *bytes > (int64_t)MAX_GB << 30)
        return fail(error, EX_USAGE, "it must be from %dKB to %dGB, or none", MIN_KB, MAX_GB);
    return 0;
}

const struct option_table limit_option_table = {
    "Across all workers:",
    (const struct option_spec[]){
        {"rate", "N/DURATION", read_rate, FIELD(queue),
         "Start N jobs at most in any DURATION, as in 100/1m; or none", 0},
        {"concurrency", "N", read_concurrency, FIELD(queue.concurrency),
         "Run N jobs at most at once; or none", 0},
        {"by", "VALUE", read_by, FIELD(by),
         "Put jobs in groups that take turns, by group, job, data.PATH, context.KEY, tag:PREFIX "
         "or payload.PATH; or none",
         0},
        {"group-rate", "N/DURATION", read_rate, FIELD(group), "Like --rate, for each group", 0},
        {"group-concurrency", "N", read_concurrency, FIELD(group.concurrency),
         "Like --concurrency, for each group", 0},
        {"ordered", NULL, read_ordered, FIELD(order),
         "Run each group's jobs one at a time, in order, even when they are retried", 0},
        {"unordered", NULL, read_unordered, FIELD(order), "Undo --ordered", 0},
        {"group", "NAME", option_group, FIELD(group_name),
         "Set the limits of this group alone, or show them", 0},
        {"keep-done", "DURATION", read_keep_done, FIELD(retention.keep_ms),
         "Keep done jobs this long (at first: 24h); or none", 0},
        {"keep-size", "SIZE", read_keep_size, FIELD(retention.keep_bytes),
         "Keep done jobs in this much memory at most (at first: 4MB); or none", 0},
        {0},
    },
};
