#include "core/report/job_search.h"

#include "base/clock.h"
#include "core/store/fleet/fleet.h"
#include "core/store/queue/jobs/lookup.h"
#include "core/store/queue/queue_pipeline.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    /* How long after a job's end its worker has recorded it, if Redis answers. */
    RECORDING_MS = DONE_FLUSH_INTERVAL_MS + 500
};

/* One call of job_search_run. */
struct run {
    struct store *store;
    char *const *names;
    struct job_search *search;
    struct job_search_cursor *cursor;
    int64_t first_place;   /* of a scan */
    int64_t newer_than_ms; /* of the done jobs to read */
    enum job_search_result result;
};

/* Leaves the result as JOB_SEARCH_NOT_FOUND once it has seen all. Returns 0 or -1. */
typedef int stage(struct run *run, struct error *error);

static bool is_out_of_time(const struct run *run)
{
    return run->search->deadline_ms > 0 && monotonic_ms() >= run->search->deadline_ms;
}

/* The first queue of a stage that goes on has a position already. No other has. */
static void enter_queue(const struct run *run, const struct store_queue *queue)
{
    struct job_search_cursor *cursor = run->cursor;

    while (strcmp(run->names[cursor->queue], queue->name) != 0) {
        cursor->queue++;
        cursor->chunk = 0;
        cursor->position = (struct scan_position){0};
    }
}

static void pass_on_payload(void *owner, const struct job_status *status)
{
    struct run *run = owner;
    const struct job_query *query = &run->search->query;

    if (!run->search->needs_payload || status->unfinished || status->state >= JOB_STATUS_DONE) {
        query->visit(query->owner, status);
        run->result = JOB_SEARCH_FOUND;
    }
}

static int look_up(struct run *run, struct error *error)
{
    struct job_query query = run->search->query;

    query.visit = pass_on_payload;
    query.owner = run;
    return job_status_look_up(run->store, run->names, &query, error) < 0 ? -1 : 0;
}

static int scan_queue(void *owner, const struct store_queue *queue, struct sought_id *sought,
                      UNUSED size_t count, struct error *error)
{
    struct run *run = owner;
    struct scan_position *position = &run->cursor->position;

    enter_queue(run, queue);
    if (position->place == PLACE_NONE)
        *position = (struct scan_position){.place = run->first_place};
    while (run->result == JOB_SEARCH_NOT_FOUND) {
        int found = job_status_find_unfinished(queue, &run->search->query, position, error);
        if (found < 0)
            return -1;
        if (found > 0)
            run->result = JOB_SEARCH_FOUND;
        else if (position->place == PLACE_NONE || run->first_place == PLACE_MOVING)
            break;
        else if (is_out_of_time(run))
            run->result = JOB_SEARCH_OUT_OF_TIME;
    }
    sought->is_found = run->result != JOB_SEARCH_NOT_FOUND;
    return 0;
}

static int scan_from(struct run *run, int64_t first_place, struct error *error)
{
    struct sought_id sought = {.id = run->search->query.id};
    const struct lookup lookup = {ID_UNFINISHED, &sought, 1, scan_queue, run};

    run->first_place = first_place;
    return lookup_run(run->store, run->names + run->cursor->queue, &lookup, error);
}

static int scan_moving(struct run *run, struct error *error)
{
    return scan_from(run, PLACE_MOVING, error);
}

static int scan_unfinished(struct run *run, struct error *error)
{
    return scan_from(run, FIRST_PLACE, error);
}

static int walk_done(void *owner, const struct store_queue *queue, const struct done_extent *extent,
                     struct error *error)
{
    struct run *run = owner;

    if (extent->since_ms < 0)
        return 0;
    enter_queue(run, queue);

    struct done_walk walk = {.filter.newer_than_ms = run->newer_than_ms,
                             .cursor.chunk = run->cursor->chunk,
                             .deadline_ms = run->search->deadline_ms};
    int found = job_status_find_done(queue, &run->search->query, &walk, error);
    if (found < 0)
        return -1;
    if (found == 0 && walk.is_at_end)
        return 0;
    run->cursor->chunk = walk.cursor.chunk;
    run->result = found > 0 ? JOB_SEARCH_FOUND : JOB_SEARCH_OUT_OF_TIME;
    return QUEUE_PIPELINE_STOP;
}

static int scan_done_within(struct run *run, int64_t ms, struct error *error)
{
    run->newer_than_ms = ms;
    return done_jobs_read_extents(run->store, run->names + run->cursor->queue, walk_done, run,
                                  error);
}

static int scan_done(struct run *run, struct error *error)
{
    return scan_done_within(run, 0, error);
}

static int scan_newly_done(struct run *run, struct error *error)
{
    int64_t searched_ms = larger(0, unix_ms() - run->cursor->started_ms);
    return scan_done_within(run, searched_ms + INT64_C(2) * RECORDING_MS, error);
}

static void note_worker(void *is_any_alive, const struct fleet_worker *worker)
{
    *(bool *)is_any_alive |= !worker->is_silent;
}

/* A worker that stops records its jobs first, so with none alive there is nothing to wait for. */
static int plan_wait(struct run *run, struct error *error)
{
    bool is_any_alive = false;

    if (fleet_walk(run->store, note_worker, &is_any_alive, error) < 0)
        return -1;
    run->cursor->recorded_by_ms = is_any_alive ? unix_ms() + RECORDING_MS : 0;
    return 0;
}

static void rewind_stage(struct job_search_cursor *cursor)
{
    cursor->queue = cursor->chunk = 0;
    cursor->position = (struct scan_position){0};
}

static int await_done(struct run *run, struct error *error)
{
    int64_t left_ms = run->cursor->recorded_by_ms - unix_ms();

    if (scan_newly_done(run, error) < 0)
        return -1;
    if (run->result == JOB_SEARCH_NOT_FOUND && left_ms > 0 && left_ms <= RECORDING_MS) {
        run->result = JOB_SEARCH_WAITING;
        rewind_stage(run->cursor);
    }
    return 0;
}

/*
 * What costs the same for any queue comes first. A scan misses only a job that goes back from
 * reserved, or is retried by hand, while it runs, and the second finds that one. A job that neither
 * sees has ended, so the places for those come again at the end.
 */
static stage *const stages[] = {
    look_up,     scan_moving,     scan_done, scan_unfinished, look_up,    scan_newly_done,
    scan_moving, scan_unfinished, look_up,   plan_wait,       await_done,
};

enum job_search_result job_search_run(struct store *store, char *const *names,
                                      struct job_search *search, struct error *error)
{
    struct job_search_cursor *cursor = &search->cursor;
    struct run run = {store, names, search, cursor, .result = JOB_SEARCH_NOT_FOUND};
    int64_t name_count = 0;

    while (names[name_count])
        name_count++;
    cursor->queue = smaller(cursor->queue, name_count);
    if (cursor->started_ms == 0)
        cursor->started_ms = unix_ms();

    while (cursor->stage < (int64_t)COUNT_OF(stages)) {
        if (stages[cursor->stage](&run, error) < 0)
            return JOB_SEARCH_FAILED;
        if (run.result != JOB_SEARCH_NOT_FOUND)
            return run.result;
        cursor->stage++;
        rewind_stage(cursor);
        if (is_out_of_time(&run))
            return JOB_SEARCH_OUT_OF_TIME;
    }
    return JOB_SEARCH_NOT_FOUND;
}

void job_search_cursor_add(struct buffer *out, const struct job_search_cursor *cursor)
{
    buffer_printf(out, "%" PRId64 ".%" PRId64 ".%" PRId64 ".%" PRId64 ".%" PRId64 ".%" PRId64 ".%s",
                  cursor->started_ms, cursor->recorded_by_ms, cursor->stage, cursor->queue,
                  cursor->chunk, cursor->position.place, cursor->position.cursor);
}

bool job_search_cursor_parse(struct span text, struct job_search_cursor *cursor)
{
    struct scan_position *position = &cursor->position;
    int64_t *numbers[] = {&cursor->started_ms, &cursor->recorded_by_ms, &cursor->stage,
                          &cursor->queue,      &cursor->chunk,          &position->place};
    struct span word;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!span_split(&text, '.', &word) || !span_to_count(word, numbers[i]))
            return false;
    snprintf(position->cursor, sizeof position->cursor, "%.*s", SPAN_ARGS(text));
    return position->place <= LAST_PLACE &&
           strspn(position->cursor, "0123456789 >.e+") == text.size;
}
