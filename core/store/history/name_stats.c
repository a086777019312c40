#include "core/store/history/name_stats.h"

#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"

#include <inttypes.h>
#include <stdlib.h>

/* Coarser than a queue's, as every name has its own. */
static const struct ring {
    int64_t step_s;
    int64_t size;
} rings[STATS_RANGE_COUNT] = {{30, 20}, {300, 24}, {3600, 24}, {21600, NAME_STATS_MAX_POINTS}};

enum {
    /* When a step ends, each name takes Redis up to 2 ms, and so does their sum. */
    NAMES_PER_CALL = 2,
    MAX_ARGUMENTS = 3 + 3 + 3 * NAMES_PER_CALL, /* with the keys */
};

static struct redis_request *new_recording(const struct store_queue *queue)
{
    struct redis_request *request = redis_script(&script_names_add);
    struct buffer text = {0};

    for (enum stats_range range = 0; range < STATS_RANGE_COUNT; range++)
        buffer_printf(&text, "%" PRId64 ":%" PRId64 " ", rings[range].step_s, rings[range].size);
    names_add_add_keys(request, .figures = store_key_beside(queue, "figures"),
                       .names = store_key_beside(queue, "names"),
                       .candidates = store_key_beside(queue, "candidates"));
    names_add_add_args(request, .max_names = NAME_STATS_MAX_NAMES,
                       .kept_seconds = STATS_KEPT_DAYS * INT64_C(86400),
                       .rings = buffer_span(&text));
    buffer_free(&text);
    return request;
}

void name_stats_add(struct request_list *requests, const struct store_queue *queue,
                    struct span name, const struct figures *figures)
{
    struct redis_request *request = STAILQ_FIRST(requests);
    struct buffer row = {0};

    if (!request || request->script != &script_names_add ||
        request->argument_count >= MAX_ARGUMENTS) {
        request = new_recording(queue);
        STAILQ_INSERT_HEAD(requests, request, next);
    }
    figures_write_row(&row, figures);
    names_add_add_repeated(request, .name = span_equals(name, SPAN(OTHER_NAMES)) ? SPAN("") : name,
                           .count = figures_attempt_count(figures), .row = buffer_span(&row));
    buffer_free(&row);
}

struct reading {
    const struct ring *ring; /* NULL for the totals, which are read as one endless step */
    int64_t first_step;      /* counted from the Unix epoch */
    size_t step_count;
    name_stats_visitor *visit;
    void *owner;
};

/* A field for each step, then that of the present. */
static void add_fields(struct redis_request *request, const struct reading *reading,
                       struct span name)
{
    const struct ring *ring = reading->ring;
    struct buffer field = {0};

    for (size_t i = 0; i <= reading->step_count; i++) {
        buffer_clear(&field);
        if (i < reading->step_count && ring)
            buffer_printf(&field, "%" PRId64 ":%" PRId64 ":", ring->step_s,
                          (reading->first_step + (int64_t)i) % ring->size);
        else
            buffer_add(&field, i < reading->step_count ? SPAN("total:") : SPAN("now:"));
        buffer_add(&field, name);
        redis_add(request, buffer_span(&field));
    }
    buffer_free(&field);
}

/* For the name at that index of the request. A field may be left from another turn of the ring. */
static void read_points(const struct reading *reading, const redisReply *fields, size_t index,
                        struct figures *points)
{
    size_t field_count = reading->step_count + 1;

    memset(points, 0, reading->step_count * sizeof *points);
    for (size_t i = index * field_count; i < (index + 1) * field_count; i++) {
        struct span row = reply_span(reply_at(fields, i)), word;
        int64_t time;

        if (!span_split(&row, ' ', &word) || !span_to_count(word, &time))
            continue;
        int64_t step = reading->ring ? time / reading->ring->step_s - reading->first_step : 0;
        if (step >= 0 && step < (int64_t)reading->step_count)
            figures_read_row(&points[step], row);
    }
}

static void visit_name(const struct reading *reading, const struct store_queue *queue,
                       struct span name, const struct figures *points)
{
    struct name_stats stats = {queue, name, .points = points};

    for (size_t i = 0; i < reading->step_count; i++)
        figures_merge(&stats.sum, &points[i], 1);
    if (figures_attempt_count(&stats.sum) > 0)
        reading->visit(reading->owner, &stats);
}

/* The other names' figures are what is left of those of all jobs, which come last. */
static void visit_names(const struct reading *reading, const struct store_queue *queue,
                        const redisReply *names, const redisReply *fields)
{
    struct figures *points = allocate(reading->step_count, sizeof *points);
    struct figures *rest = allocate(reading->step_count, sizeof *rest);

    read_points(reading, fields, reply_count(names), rest);
    for (size_t i = 0; i < reply_count(names); i++) {
        read_points(reading, fields, i, points);
        visit_name(reading, queue, reply_span(reply_at(names, i)), points);
        for (size_t step = 0; step < reading->step_count; step++)
            figures_merge(&rest[step], &points[step], -1);
    }
    visit_name(reading, queue, SPAN(OTHER_NAMES), rest);
    free(points);
    free(rest);
}

static void ask_for_names(UNUSED void *owner, const struct store_queue *queue,
                          struct redis_request **requests)
{
    *requests = redis_command("ZREVRANGE");
    store_add_own_key(*requests, store_key_beside(queue, "names"));
    redis_add_words(*requests, "0 -1");
}

static int hear_names(void *reading, const struct store_queue *queue, redisReply *const *replies,
                      struct error *error)
{
    const redisReply *names = *replies;
    if (reply_count(names) == 0)
        return 0;

    struct redis_request *request = redis_command("HMGET");
    store_add_own_key(request, store_key_beside(queue, "figures"));
    for (size_t i = 0; i < reply_count(names); i++)
        add_fields(request, reading, reply_span(reply_at(names, i)));
    add_fields(request, reading, SPAN(""));

    redisReply *fields = redis_call(queue->store->redis, request, error);
    if (!fields)
        return -1;
    visit_names(reading, queue, names, fields);
    freeReplyObject(fields);
    return 0;
}

static int read_queues(struct store *store, char *const *names, struct reading *reading,
                       struct error *error)
{
    const struct queue_pipeline pipeline = {ask_for_names, 1, hear_names, .owner = reading};
    return queue_pipeline_run(store, names, &pipeline, error);
}

int name_stats_read_range(struct store *store, char *const *names, enum stats_range range,
                          struct name_stats_steps *steps, name_stats_visitor *visit, void *owner,
                          struct error *error)
{
    const struct ring *ring = &rings[range];

    *steps = (struct name_stats_steps){.step_ms = ring->step_s * 1000, .count = (size_t)ring->size};
    if (stats_read_clock(store, names, &steps->now_ms, error) < 0)
        return -1;

    struct reading reading = {ring, steps->now_ms / steps->step_ms - ring->size + 1, steps->count,
                              visit, owner};
    steps->first_ms = reading.first_step * steps->step_ms;
    return read_queues(store, names, &reading, error);
}

int name_stats_read_totals(struct store *store, char *const *names, name_stats_visitor *visit,
                           void *owner, struct error *error)
{
    return read_queues(store, names, &(struct reading){NULL, 0, 1, visit, owner}, error);
}
