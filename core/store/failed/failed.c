#include "core/store/failed/failed.h"

#include "base/clock.h"
#include "core/store/group/members.h"
#include "core/store/queue/queue_pipeline.h"
#include "lua/scripts.h"
#include "proto/job/lease.h"
#include "proto/json/json.h"
#include "proto/json/scan.h"

#include <stdlib.h>

enum {
    PAGE_SIZE = 250,
    ALL_PARTS = (1 << (PART_FAILED_AT + 1)) - 1,
};

/* The records that one call has read: at least the first that it was asked for. */
struct records {
    const struct store_queue *queue;
    const struct failure *failures;
    redisReply *reply;
    size_t count;
    int64_t now_ms; /* by the server's clock */
};

/* `parts` has a bit for each record_part. Release `reply` with freeReplyObject. */
static int read_records(struct records *records, const struct store_queue *queue,
                        const struct failure *failures, size_t count, unsigned parts,
                        struct error *error)
{
    struct redis_request *request = store_script(&script_failed_read, queue);

    count = (size_t)smaller((int64_t)count, PAGE_SIZE);
    failed_read_add_args(request, .parts = parts);
    for (size_t i = 0; i < count; i++)
        redis_add(request, failures[i].id);

    redisReply *reply = redis_call(queue->store->redis, request, error);
    int64_t covered = larger(1, smaller(reply_integer(reply_at(reply, 1)), (int64_t)count));
    *records = (struct records){queue, failures, reply, (size_t)covered,
                                reply_integer(reply_at(reply, 0))};
    return reply ? 0 : -1;
}

static const redisReply *part_of(const struct records *records, enum record_part part, size_t index)
{
    return reply_at(reply_at(records->reply, 2 + part), index);
}

static int64_t time_of(const redisReply *score)
{
    return larger(0, store_score_ms(score));
}

static struct failed_record record_at(const struct records *records, size_t index)
{
    struct span summary = reply_span(part_of(records, PART_SUMMARY, index));
    struct span attempts = reply_span(part_of(records, PART_ATTEMPTS, index));
    const struct failure *failure = &records->failures[index];

    return (struct failed_record){
        .queue = records->queue,
        .id = failure->id,
        .failed_at_ms = failure->failed_at_ms,
        .age_ms = larger(0, records->now_ms - failure->failed_at_ms),
        .summary = summary.data ? summary : SPAN("{}"),
        .attempts = attempts.data ? attempts : SPAN("[]"),
        .payload = reply_span(part_of(records, PART_PAYLOAD, index)),
    };
}

int failed_read(const struct store_queue *queue, struct span id,
                void (*visit)(void *owner, const struct failed_record *record), void *owner,
                struct error *error)
{
    struct failure failure = {.id = id};
    struct records records;

    if (read_records(&records, queue, &failure, 1, ALL_PARTS, error) < 0)
        return -1;
    failure.failed_at_ms = time_of(part_of(&records, PART_FAILED_AT, 0));

    struct failed_record record = record_at(&records, 0);
    bool is_found = record.payload.data;
    if (is_found)
        visit(owner, &record);
    freeReplyObject(records.reply);
    return is_found;
}

static void add_as_new_job(struct redis_request *request, struct span text)
{
    struct payload payload;
    struct buffer reset = {0};

    if (payload_parse(text, &payload)) {
        redis_add(request, text);
        return;
    }
    payload_add_reset(&reset, &payload, unix_ms());
    lease_mark_lost(&reset, 0, &payload, NO_SPAN);
    redis_add(request, buffer_span(&reset));
    buffer_free(&reset);
}

/* Returns how many of the failures one call has dealt with, or -1. */
static int64_t act_on_first(const struct store_queue *queue, enum failed_action action,
                            const struct failure *failures, size_t count, int64_t *acted_count,
                            struct error *error)
{
    struct records records = {.count = (size_t)smaller((int64_t)count, PAGE_SIZE)};
    bool is_retry = action == FAILED_RETRY;
    int64_t removed;

    if (is_retry && read_records(&records, queue, failures, count, 1 << PART_PAYLOAD, error) < 0)
        return -1;

    struct redis_request *request = store_script(&script_failed_remove, queue);
    failed_remove_add_args(request, .is_retry = is_retry);
    for (size_t i = 0; i < records.count; i++) {
        struct span payload = reply_span(part_of(&records, PART_PAYLOAD, i));

        if (is_retry && !payload.data)
            continue;
        redis_add(request, failures[i].id);
        redis_add_integer(request, failures[i].failed_at_ms);
        if (is_retry)
            add_as_new_job(request, payload);
    }
    freeReplyObject(records.reply);
    if (store_call_for_integer(queue->store, request, &removed, error) < 0)
        return -1;
    *acted_count += removed;
    return (int64_t)records.count;
}

int failed_act(const struct store_queue *queue, enum failed_action action,
               const struct failure *failures, size_t count, int64_t *acted_count,
               struct error *error)
{
    for (size_t done = 0; done < count;) {
        int64_t step =
            act_on_first(queue, action, failures + done, count - done, acted_count, error);
        if (step < 0)
            return -1;
        done += (size_t)step;
    }
    return 0;
}

static bool has_text_in(const struct job_filter *filter, struct span object, struct span name)
{
    return filter_takes_values(filter, scan_member(object, name));
}

static bool has_text_in_attempts(const struct job_filter *filter, struct span attempts)
{
    struct json_member attempt;

    for (struct scanner scanner = scan_array(attempts); scan_next(&scanner, &attempt);)
        if (has_text_in(filter, attempt.value, SPAN("cause")) ||
            has_text_in(filter, attempt.value, SPAN("output")) ||
            has_text_in(filter, attempt.value, SPAN("error")) ||
            has_text_in(filter, attempt.value, SPAN("host")))
            return true;
    return false;
}

static bool has_name(const struct job_filter *filter, const struct failed_record *record)
{
    json_t *summary = filter->name ? json_parse(record->summary) : NULL;
    bool is_taken = filter_takes_name(filter, json_get_text(summary, "job"));

    json_decref(summary);
    return is_taken;
}

bool failed_filter_takes(const struct job_filter *filter, const struct failed_record *record)
{
    struct payload payload;

    if ((filter->group && !record->is_in_group) || !filter_takes_age(filter, record->age_ms) ||
        !has_name(filter, record))
        return false;
    if (!filter_needs_payload(filter))
        return true;
    payload_parse(record->payload, &payload);
    return filter_takes_members(filter, &payload) &&
           (filter_takes_id(filter, record->id) ||
            has_text_in(filter, record->summary, SPAN("reason")) ||
            filter_takes_text(filter, record->exception) ||
            filter_takes_payload_text(filter, &payload) ||
            has_text_in_attempts(filter, record->attempts));
}

/* Whether the filter's ages rule out a record of this age, and all that follow it. */
static bool is_past_ages(const struct failed_walk *walk, int64_t age_ms)
{
    const struct job_filter *filter = &walk->filter;

    return walk->is_newest_first ? filter->newer_than_ms && age_ms >= filter->newer_than_ms
                                 : age_ms < filter->older_than_ms;
}

struct progress {
    const struct store_queue *queue;
    struct failed_walk *walk;
    int64_t started_ms; /* by the server's clock */
    bool is_past_all;   /* no further record can be taken */
};

static unsigned parts_needed(const struct failed_walk *walk)
{
    const struct job_filter *filter = &walk->filter;
    bool needs_summary = walk->choose || filter->name || filter->text;

    return (unsigned)needs_summary << PART_SUMMARY |
           (unsigned)(walk->needs_attempts || filter->text) << PART_ATTEMPTS |
           (unsigned)(walk->needs_payload || filter_needs_payload(filter)) << PART_PAYLOAD;
}

static enum failed_choice choose(struct progress *progress, const struct records *records,
                                 size_t index, bool is_in_group)
{
    const struct failed_walk *walk = progress->walk;
    struct failed_record record = record_at(records, index);
    bool has_left = walk->choose && !reply_span(part_of(records, PART_SUMMARY, index)).data;

    /* A job that we retried may have failed again already. A time that is yet to come is older
     * than that: it is from before the server's clock was set back. */
    bool is_new = walk->acted_count > 0 && record.failed_at_ms > progress->started_ms &&
                  record.failed_at_ms <= records->now_ms + 1;

    record.is_in_group = is_in_group;
    progress->is_past_all = is_past_ages(walk, record.age_ms) || (is_new && !walk->is_newest_first);
    if (progress->is_past_all)
        return FAILED_STOP;
    if (is_new || has_left || !failed_filter_takes(&walk->filter, &record))
        return FAILED_KEEP;
    return walk->choose ? walk->choose(walk->owner, &record) : FAILED_PICK;
}

/* For each record, whether it is in the filter's group. Release with free; NULL on failure. */
static bool *match_group(const struct progress *progress, const struct records *records,
                         struct error *error)
{
    const char *group = progress->walk->filter.group;
    bool *is_member = allocate(records->count + 1, sizeof *is_member);
    struct span *payloads = allocate(records->count + 1, sizeof *payloads);

    for (size_t i = 0; group && i < records->count; i++)
        payloads[i] = reply_span(part_of(records, PART_PAYLOAD, i));
    if (group &&
        group_match(progress->queue, group, payloads, records->count, is_member, error) < 0) {
        free(is_member);
        is_member = NULL;
    }
    free(payloads);
    return is_member;
}

/* Moves those that are picked to the front. Returns how many it has passed, or -1. */
static int64_t choose_among(struct progress *progress, struct failure *failures, size_t count,
                            size_t *picked_count, struct error *error)
{
    enum failed_choice choice = FAILED_KEEP;
    size_t passed = 0;

    while (passed < count && choice != FAILED_STOP) {
        struct records records;
        if (read_records(&records, progress->queue, failures + passed, count - passed,
                         parts_needed(progress->walk), error) < 0)
            return -1;
        progress->started_ms = smaller(progress->started_ms, records.now_ms);
        bool *is_in_group = match_group(progress, &records, error);
        for (size_t i = 0; is_in_group && i < records.count && choice != FAILED_STOP; i++) {
            choice = choose(progress, &records, i, is_in_group[i]);
            if (choice == FAILED_PICK)
                failures[(*picked_count)++] = failures[passed];
            passed += choice != FAILED_STOP;
        }
        freeReplyObject(records.reply);
        if (!is_in_group)
            return -1;
        free(is_in_group);
    }
    return (int64_t)passed;
}

static int64_t visit_page(void *owner, const struct page *page, struct error *error)
{
    struct progress *progress = owner;
    struct failed_walk *walk = progress->walk;
    struct failure *failures = allocate(page->count, sizeof *failures);
    size_t picked_count = 0;

    for (size_t i = 0; i < page->count; i++)
        failures[i] = (struct failure){page->entries[i].member, time_of(page->entries[i].score)};

    int64_t passed = choose_among(progress, failures, page->count, &picked_count, error);
    if (passed > 0 && failed_act(progress->queue, walk->action, failures, picked_count,
                                 &walk->acted_count, error) < 0)
        passed = -1;
    free(failures);
    return passed;
}

int failed_walk(const struct store_queue *queue, struct failed_walk *walk, struct error *error)
{
    struct progress progress = {queue, walk, .started_ms = NEVER};
    const struct paged_key key = {
        .redis = queue->store->redis,
        .key = queue->keys[KEY_FAILED],
        .is_sorted_set = true,
        .is_last_first = walk->is_newest_first,
        .longest_page = PAGE_SIZE,
        .visit = visit_page,
        .owner = &progress,
    };
    int status = cursor_walk(&key, &walk->cursor, error);

    walk->cursor.is_at_end |= progress.is_past_all;
    return status;
}

static void ask_for_first(void *owner, const struct store_queue *queue,
                          struct redis_request **requests)
{
    const struct failed_walk *walk = owner;

    *requests = store_script(&script_failed_first, queue);
    failed_first_add_args(*requests, .is_newest = walk->is_newest_first);
}

static int walk_if_worthwhile(void *owner, const struct store_queue *queue,
                              redisReply *const *replies, struct error *error)
{
    struct failed_walk *walk = owner;
    const redisReply *score = reply_at(*replies, 1);
    int64_t age_ms = larger(0, reply_integer(reply_at(*replies, 0)) - time_of(score));

    if (!reply_span(score).data || is_past_ages(walk, age_ms))
        return 0;
    walk->cursor = (struct job_cursor){0};
    if (failed_walk(queue, walk, error) < 0)
        return -1;
    return walk->cursor.is_at_end ? 0 : QUEUE_PIPELINE_STOP;
}

int failed_walk_queues(struct store *store, char *const *names, struct failed_walk *walk,
                       struct error *error)
{
    const struct queue_pipeline pipeline = {ask_for_first, 1, walk_if_worthwhile, .owner = walk};

    walk->cursor.is_at_end = true;
    return queue_pipeline_run(store, names, &pipeline, error);
}
