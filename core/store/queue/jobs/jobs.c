#include "core/store/queue/jobs/jobs.h"

#include "base/clock.h"
#include "core/store/group/members.h"
#include "lua/scripts.h"
#include "proto/job/lease.h"
#include "proto/json/value.h"

#include <stdlib.h>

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

/* The walk through one key, or through a range of its scores. */
struct visit {
    const struct store_queue *queue;
    struct jobs_walk *walk;
    enum queue_key key;
    struct score_range scores;
    const char *group; /* that each job must be tested for, or NULL */
    bool is_past_scores;
};

static bool is_past_scores(const struct visit *visit, const struct page_entry *entry)
{
    double score = entry->score ? strtod(reply_span(entry->score).data, NULL) : 0;

    return visit->key == KEY_DELAYED &&
           (visit->walk->is_last_first ? score < visit->scores.lowest
                                       : score > visit->scores.highest);
}

static int64_t visit_entries(struct visit *visit, const struct page *page, const bool *is_member)
{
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

        visit->is_past_scores = is_past_scores(visit, entry);
        if (visit->is_past_scores)
            break;
        if (visit->group && !is_member[index])
            continue;
        jobs_read(&job, entry->member, &text);
        if (is_taken(&walk->filter, &job) && !walk->visit(walk->owner, &job))
            break;
    }
    buffer_free(&text);
    return (int64_t)index;
}

static int64_t visit_page(void *owner, const struct page *page, struct error *error)
{
    struct visit *visit = owner;

    if (!visit->group)
        return visit_entries(visit, page, NULL);

    struct span *payloads = allocate(page->count, sizeof *payloads);
    bool *is_member = allocate(page->count, sizeof *is_member);
    for (size_t i = 0; i < page->count; i++)
        payloads[i] = page->entries[i].member;
    int64_t passed =
        group_match(visit->queue, visit->group, payloads, page->count, is_member, error) < 0
            ? -1
            : visit_entries(visit, page, is_member);
    free(payloads);
    free(is_member);
    return passed;
}

static int walk_key(struct visit visit, struct error *error)
{
    const struct paged_key key = {
        .redis = visit.queue->store->redis,
        .key = visit.queue->keys[visit.key],
        .is_sorted_set = visit.key != KEY_READY,
        .is_last_first = visit.walk->is_last_first,
        .longest_page = LONGEST_PAGE,
        .visit = visit_page,
        .owner = &visit,
    };
    int status = cursor_walk(&key, &visit.walk->cursor, error);

    visit.walk->cursor.is_at_end |= visit.is_past_scores;
    return status;
}

static bool is_at_start(const struct job_cursor *cursor)
{
    return cursor->offset == 0 && !cursor->next_mark;
}

static void move_cursor(struct job_cursor *cursor, struct job_cursor place)
{
    place.deadline_ms = cursor->deadline_ms;
    place.read_count = cursor->read_count;
    *cursor = place;
}

static int walk_list(const struct store_queue *queue, struct jobs_walk *walk, struct error *error)
{
    struct job_cursor *cursor = &walk->cursor;

    if (score_is_parked(cursor->score))
        move_cursor(cursor, (struct job_cursor){0});
    return walk_key((struct visit){queue, walk, KEY_READY, .group = walk->filter.group}, error);
}

static int walk_parked(const struct store_queue *queue, struct jobs_walk *walk, struct error *error)
{
    struct visit visit = {queue, walk, .key = KEY_DELAYED};

    if (group_read_scores(queue, walk->filter.group, &visit.scores, error) < 0)
        return -1;
    if (visit.scores.lowest > visit.scores.highest) {
        walk->cursor.is_at_end = true;
        return 0;
    }
    if (walk->cursor.score < visit.scores.lowest || walk->cursor.score > visit.scores.highest)
        move_cursor(&walk->cursor, cursor_beyond(walk->is_last_first ? visit.scores.highest
                                                                     : visit.scores.lowest));
    return walk_key(visit, error);
}

/* Ready jobs are parked, or else in the list. A cursor's score tells which part it is in. */
static int walk_ready(const struct store_queue *queue, struct jobs_walk *walk, struct error *error)
{
    struct job_cursor *cursor = &walk->cursor;
    bool is_in_first_part =
        is_at_start(cursor) || score_is_parked(cursor->score) != walk->is_last_first;

    if (is_in_first_part) {
        if ((walk->is_last_first ? walk_list : walk_parked)(queue, walk, error) < 0)
            return -1;
        if (!cursor->is_at_end)
            return 0;
    }
    return (walk->is_last_first ? walk_parked : walk_list)(queue, walk, error);
}

int jobs_walk(const struct store_queue *queue, struct jobs_walk *walk, struct error *error)
{
    struct visit visit = {queue, walk, walk->place, delayed_scores(), .group = walk->filter.group};

    if (walk->place == KEY_READY)
        return walk_ready(queue, walk, error);
    if (walk->place == KEY_DELAYED && walk->is_last_first && is_at_start(&walk->cursor))
        move_cursor(&walk->cursor, cursor_beyond(visit.scores.highest));
    return walk_key(visit, error);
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

struct redis_request *jobs_lapsed_request(const struct store_queue *queue, enum queue_key key,
                                          int64_t now_ms)
{
    struct redis_request *request = redis_command("ZCOUNT");

    redis_add_key(request, queue->keys[key]);
    redis_add(request, key == KEY_RENEWALS ? SPAN("0") : SPAN("-inf"));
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
