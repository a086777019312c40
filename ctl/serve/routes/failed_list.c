/* Routes that list, group, retry and delete failed jobs, a slice of the store at a time. */
#include "base/clock.h"
#include "core/store/failed/failed.h"
#include "core/store/queue/queues.h"
#include "ctl/serve/exchange.h"
#include "ctl/serve/routes/cause.h"
#include "proto/value.h"

#include <stdlib.h>

enum {
    MAX_GROUPS_PER_SLICE = 200,
    MAX_IDS = 1000,
};

struct group {
    struct buffer job;
    struct buffer cause;
    int64_t count;
    int64_t newest_ms;
    int64_t oldest_ms;
};

/* The jobs that a request means, and the one that the walk has come to. */
struct search {
    struct failed_walk walk;
    const char *wanted_job;
    const char *wanted_cause;
    int64_t until_ms; /* later failures are not meant: nobody has seen them yet */
    bool is_past_until;

    struct buffer job;
    struct buffer reason;
    struct buffer cause;

    struct buffer *out;
    struct group *groups;
    size_t count; /* of rows or groups */
};

static int search_init(struct search *search, const struct exchange *exchange, struct error *error)
{
    *search = (struct search){
        .walk = {.owner = search,
                 .filter.text = exchange_text(exchange, "text"),
                 .filter.batch = exchange_text(exchange, "batch"),
                 .cursor.deadline_ms = monotonic_ms() + SLICE_MS},
        .wanted_job = exchange_text(exchange, "job"),
        .wanted_cause = exchange_text(exchange, "cause"),
        .until_ms = NEVER,
        .out = exchange->out,
    };
    return exchange_count(exchange, "until", &search->until_ms, error);
}

static void search_free(struct search *search)
{
    for (size_t i = 0; search->groups && i < search->count; i++) {
        buffer_free(&search->groups[i].job);
        buffer_free(&search->groups[i].cause);
    }
    free(search->groups);
    buffer_free(&search->job);
    buffer_free(&search->reason);
    buffer_free(&search->cause);
}

/* Neither is ever empty or holds a NUL, so that a parameter can name every group. */
static void make_nameable(struct buffer *text, struct span if_empty)
{
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == '\0')
            text->data[i] = ' ';
    if (text->size == 0)
        buffer_add(text, if_empty);
}

static bool is_wanted(const char *wanted, const struct buffer *text)
{
    return !wanted || span_equals(span_of(wanted), buffer_span(text));
}

static bool search_takes(struct search *search, const struct failed_record *record)
{
    buffer_clear(&search->cause);
    value_member_text(record->summary, "job", &search->job);
    cause_add(&search->cause, value_member_text(record->summary, "reason", &search->reason));
    make_nameable(&search->job, SPAN("(no name)"));
    make_nameable(&search->cause, SPAN("(no reason)"));
    search->is_past_until = record->failed_at_ms > search->until_ms;
    return !search->is_past_until && is_wanted(search->wanted_job, &search->job) &&
           is_wanted(search->wanted_cause, &search->cause);
}

static void add_group(struct buffer *out, const struct group *group)
{
    json_open(out, NULL, '{');
    json_add_text(out, "job", buffer_span(&group->job));
    json_add_text(out, "cause", buffer_span(&group->cause));
    json_add_count(out, "count", group->count);
    json_add_count(out, "newest_ms", group->newest_ms);
    json_add_count(out, "oldest_ms", group->oldest_ms);
    json_close(out, '}');
}

/* The cursor counts the older records that are left, a number that new failures do not change. */
static int search_backwards(struct search *search, const struct exchange *exchange,
                            struct error *error)
{
    struct job_cursor *cursor = &search->walk.cursor;
    struct queue_counts counts;
    int64_t left = NEVER;

    if (exchange_count(exchange, "cursor", &left, error) < 0 ||
        queue_count(exchange->queue, &counts, error) < 0)
        return -1;
    int64_t start = cursor->offset = larger(0, counts.failed - left);
    search->walk.is_newest_first = true;

    json_open(search->out, "items", '[');
    if (failed_walk(exchange->queue, &search->walk, error) < 0)
        return -1;
    for (size_t i = 0; search->groups && i < search->count; i++)
        add_group(search->out, &search->groups[i]);
    json_close(search->out, ']');

    left = counts.failed - cursor->offset;
    json_add_count(search->out, "read", cursor->offset - start);
    json_add_count(search->out, "cursor", cursor->is_at_end || left <= 0 ? -1 : left);
    return 0;
}

static enum failed_choice list_record(void *owner, const struct failed_record *record)
{
    struct search *search = owner;

    if (!search_takes(search, record))
        return FAILED_KEEP;
    if (search->count++ == ROWS_PER_PAGE)
        return FAILED_STOP;
    json_open(search->out, NULL, '{');
    json_add_text(search->out, "id", record->id);
    json_add_text(search->out, "job", buffer_span(&search->job));
    json_add_text(search->out, "reason", buffer_span(&search->reason));
    json_add_count(search->out, "failed_at_ms", record->failed_at_ms);
    json_close(search->out, '}');
    return FAILED_KEEP;
}

int answer_failed(struct exchange *exchange, struct error *error)
{
    struct search search;
    if (search_init(&search, exchange, error) < 0)
        return -1;

    search.walk.choose = list_record;
    int status = search_backwards(&search, exchange, error);
    search_free(&search);
    return status;
}

static enum failed_choice group_record(void *owner, const struct failed_record *record)
{
    struct search *search = owner;
    struct group *group = search->groups, *end = search->groups + search->count;

    if (!search_takes(search, record))
        return FAILED_KEEP;
    while (group < end && !(span_equals(buffer_span(&group->cause), buffer_span(&search->cause)) &&
                            span_equals(buffer_span(&group->job), buffer_span(&search->job))))
        group++;
    if (group == end) {
        if (search->count == MAX_GROUPS_PER_SLICE)
            return FAILED_STOP;
        search->count++;
        buffer_add(&group->job, buffer_span(&search->job));
        buffer_add(&group->cause, buffer_span(&search->cause));
        group->newest_ms = record->failed_at_ms;
    }
    group->count++;
    group->oldest_ms = record->failed_at_ms;
    return FAILED_KEEP;
}

int answer_causes(struct exchange *exchange, struct error *error)
{
    struct search search;
    if (search_init(&search, exchange, error) < 0)
        return -1;

    search.walk.choose = group_record;
    search.groups = allocate(MAX_GROUPS_PER_SLICE, sizeof *search.groups);
    int status = search_backwards(&search, exchange, error);
    search_free(&search);
    return status;
}

static enum failed_choice pick_record(void *owner, const struct failed_record *record)
{
    struct search *search = owner;

    if (search_takes(search, record))
        return FAILED_PICK;
    return search->is_past_until ? FAILED_STOP : FAILED_KEEP;
}

/* Oldest first, so that retried jobs keep their order. The cursor counts those that stay. */
static int act_on_matches(struct exchange *exchange, enum failed_action action, struct error *error)
{
    struct search search;
    struct job_cursor *cursor = &search.walk.cursor;

    if (search_init(&search, exchange, error) < 0 ||
        exchange_count(exchange, "cursor", &cursor->offset, error) < 0)
        return -1;
    if (search.until_ms == NEVER)
        return fail(error, EX_USAGE, "say which jobs, with \"id\" or \"until\"");

    search.walk.choose = pick_record;
    search.walk.action = action;
    int status = failed_walk(exchange->queue, &search.walk, error);
    json_add_count(exchange->out, "count", search.walk.acted_count);
    json_add_count(exchange->out, "cursor",
                   cursor->is_at_end || search.is_past_until ? -1 : cursor->offset);
    search_free(&search);
    return status;
}

static int act(struct exchange *exchange, enum failed_action action, struct error *error)
{
    struct span ids[MAX_IDS];
    size_t count = 0;
    int64_t acted_count = 0;
    const struct evkeyval *parameter;

    TAILQ_FOREACH (parameter, &exchange->parameters, next) {
        if (strcmp(parameter->key, "id") != 0)
            continue;
        if (count == MAX_IDS)
            return fail(error, EX_USAGE, "name %d jobs at most", MAX_IDS);
        ids[count++] = span_of(parameter->value);
    }
    if (count == 0)
        return act_on_matches(exchange, action, error);
    if (failed_act(exchange->queue, action, ids, count, &acted_count, error) < 0)
        return -1;
    json_add_count(exchange->out, "count", acted_count);
    return 0;
}

int answer_retry(struct exchange *exchange, struct error *error)
{
    return act(exchange, FAILED_RETRY, error);
}

int answer_forget(struct exchange *exchange, struct error *error)
{
    return act(exchange, FAILED_FORGET, error);
}
