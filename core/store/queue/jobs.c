#include "core/store/queue/jobs.h"

#include "base/clock.h"
#include "lua/scripts.h"
#include "proto/lease.h"
#include "proto/value.h"

#include <float.h>

enum {
    LONGEST_PAGE = 1000
};

const char *const jobs_place_names[LAST_PLACE + 2] = {
    [KEY_DELAYED] = "delayed",
    [KEY_READY] = "ready",
    [KEY_RESERVED] = "reserved",
};

static int64_t age_of(const struct payload *payload, int64_t now_ms)
{
    int64_t created_ms;
    return payload_seconds(payload->created_at, &created_ms) ? larger(0, now_ms - created_ms) : -1;
}

void jobs_read(struct listed_job *job, struct span bytes, struct buffer *text)
{
    bool is_readable = !payload_parse(bytes, &job->payload);
    struct span id = payload_id(&job->payload);
    struct lease lease;

    buffer_clear(text);
    if (id.data)
        buffer_add(text, id);
    else
        payload_add_made_id(text, &job->payload, is_readable);
    size_t id_size = text->size;
    value_add_unescaped(text, payload_name(&job->payload));
    job->id = span_head(buffer_span(text), id_size);
    job->name = span_after(buffer_span(text), id_size);
    job->age_ms = age_of(&job->payload, unix_ms());
    if (job->place == KEY_RESERVED && is_readable &&
        lease_list_others(&job->payload, NO_SPAN, &lease, 1) == 1)
        job->worker = lease.worker;
}

void jobs_report_deleted(const struct deletion_listener *listener, const struct store_queue *queue,
                         enum queue_key place, struct span bytes)
{
    struct listed_job job = {.queue = queue, .place = place};
    struct buffer text = {0};

    jobs_read(&job, bytes, &text);
    if (place != KEY_RESERVED || job.worker.data)
        listener->on_deleted(listener->owner, &job);
    buffer_free(&text);
}

static bool is_taken(const struct job_filter *filter, const struct listed_job *job)
{
    return filter_takes_name(filter, job->name) && filter_takes_age(filter, job->age_ms) &&
           filter_takes_members(filter, &job->payload) &&
           (filter_takes_id(filter, job->id) || filter_takes_payload_text(filter, &job->payload));
}

/*
 * In a queue with groups, ready jobs also wait in the delayed set, at scores above this one. They
 * are older than those in the list.
 */
static const double PARKING_BORDER = (double)(INT64_C(1) << PARKED_SCORE_BITS) - 0.5;

struct visit {
    const struct store_queue *queue;
    struct jobs_walk *walk;
    enum queue_key key;
    bool has_crossed_border;
};

static bool is_parked(const struct page_entry *entry)
{
    double score;
    return span_to_real(reply_span(entry->score), &score) && score > PARKING_BORDER;
}

static int64_t visit_page(void *owner, const struct page *page, UNUSED struct error *error)
{
    struct visit *visit = owner;
    const struct jobs_walk *walk = visit->walk;
    struct buffer text = {0};
    size_t index = 0;

    for (; index < page->count; index++) {
        const struct page_entry *entry = &page->entries[index];
        struct listed_job job = {.queue = visit->queue,
                                 .place = walk->place,
                                 .until_ms = store_score_ms(entry->score),
                                 .page = page,
                                 .index = index};

        visit->has_crossed_border =
            visit->key == KEY_DELAYED && is_parked(entry) != (walk->place == KEY_READY);
        if (visit->has_crossed_border)
            break;
        jobs_read(&job, entry->member, &text);
        if (is_taken(&walk->filter, &job) && !walk->visit(walk->owner, &job))
            break;
    }
    buffer_free(&text);
    return (int64_t)index;
}

static int walk_key(const struct store_queue *queue, struct jobs_walk *walk, enum queue_key key,
                    struct error *error)
{
    struct visit visit = {queue, walk, key, false};
    const struct paged_key paged = {
        .redis = queue->store->redis,
        .key = queue->keys[key],
        .is_sorted_set = key != KEY_READY,
        .is_last_first = walk->is_last_first,
        .longest_page = LONGEST_PAGE,
        .visit = visit_page,
        .owner = &visit,
    };
    int status = cursor_walk(&paged, &walk->cursor, error);

    walk->cursor.is_at_end |= visit.has_crossed_border;
    return status;
}

static int count_parked(const struct store_queue *queue, int64_t *count, struct error *error)
{
    struct redis_request *request = redis_command("ZCOUNT");

    redis_add_key(request, queue->keys[KEY_DELAYED]);
    redis_add_integer(request, (int64_t)PARKING_BORDER + 1);
    redis_add(request, SPAN("(+inf"));
    return store_call_for_integer(queue->store, request, count, error);
}

static void move_cursor(struct job_cursor *cursor, struct job_cursor place)
{
    place.deadline_ms = cursor->deadline_ms;
    place.read_count = cursor->read_count;
    *cursor = place;
}

/* A cursor's score tells which of the two keys it is in. */
static int walk_ready(const struct store_queue *queue, struct jobs_walk *walk, bool has_parked,
                      struct error *error)
{
    struct job_cursor *cursor = &walk->cursor;
    bool is_first_key = (cursor->score >= PARKING_BORDER) != walk->is_last_first;
    enum queue_key key = cursor->score >= PARKING_BORDER ? KEY_DELAYED : KEY_READY;

    if (walk_key(queue, walk, key, error) < 0)
        return -1;
    if (!cursor->is_at_end || !is_first_key || (key == KEY_READY && !has_parked))
        return 0;
    move_cursor(cursor, key == KEY_READY ? cursor_beyond(DBL_MAX) : (struct job_cursor){0});
    return walk_key(queue, walk, key == KEY_READY ? KEY_DELAYED : KEY_READY, error);
}

int jobs_walk(const struct store_queue *queue, struct jobs_walk *walk, struct error *error)
{
    bool is_new = walk->cursor.next_mark == 0 && walk->cursor.offset == 0;
    int64_t parked = 0;

    if (walk->place != KEY_RESERVED && count_parked(queue, &parked, error) < 0)
        return -1;
    if (is_new && parked > 0 && (walk->place == KEY_READY) != walk->is_last_first)
        move_cursor(&walk->cursor, cursor_beyond(PARKING_BORDER));
    return walk->place == KEY_READY ? walk_ready(queue, walk, parked > 0, error)
                                    : walk_key(queue, walk, walk->place, error);
}

struct sought_job {
    struct span id;
    struct buffer *payload;
    bool is_found;
};

static bool keep_if_sought(void *owner, const struct listed_job *job)
{
    struct sought_job *sought = owner;

    sought->is_found = span_equals(job->id, sought->id);
    if (sought->is_found)
        buffer_add(sought->payload, job->payload.text);
    return !sought->is_found;
}

int jobs_find_near(const struct store_queue *queue, enum queue_key place, struct job_cursor *cursor,
                   struct span id, struct buffer *payload, struct error *error)
{
    struct sought_job sought = {id, payload, false};
    struct jobs_walk walk = {place, .cursor = *cursor, .visit = keep_if_sought, .owner = &sought};
    int status = jobs_walk(queue, &walk, error);

    *cursor = walk.cursor;
    return status < 0 ? -1 : sought.is_found;
}

struct redis_request *jobs_lapsed_request(const struct store_queue *queue, int64_t now_ms)
{
    struct redis_request *request = redis_command("ZCOUNT");

    redis_add_key(request, queue->keys[KEY_RESERVED]);
    redis_add(request, SPAN("-inf"));
    redis_add_integer(request, now_ms / 1000);
    return request;
}

int64_t jobs_wait_of(struct span bytes, int64_t now_ms)
{
    struct payload payload;
    int64_t due_ms;

    if (bytes.size == 0)
        return 0;
    payload_parse(bytes, &payload);
    return payload_first_due_ms(&payload, &due_ms) ? larger(0, now_ms - due_ms) : -1;
}

struct redis_request *jobs_oldest_wait_request(const struct store_queue *queue)
{
    return store_script(&script_oldest, queue);
}

int64_t jobs_oldest_wait_read(const redisReply *reply)
{
    int64_t now_ms = reply_integer(reply_at(reply, 0));
    int64_t ms = jobs_wait_of(reply_span(reply_at(reply, 1)), now_ms);
    struct span parked = reply_span(reply_at(reply, 3));

    if (parked.size > 0)
        ms = ms > 0 ? larger(ms, jobs_wait_of(parked, now_ms)) : jobs_wait_of(parked, now_ms);
    return larger(ms, reply_integer(reply_at(reply, 2)));
}
