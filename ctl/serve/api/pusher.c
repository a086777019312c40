#include "ctl/serve/api/pusher.h"

#include "base/text.h"
#include "core/store/queue/push/push.h"
#include "core/store/queue/push/request_key.h"
#include "core/store/queue/spelling.h"
#include "ctl/serve/api/new_jobs.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_KEY_BYTES = 255
};

/* One request. */
struct submission {
    struct pusher *pusher;
    struct evhttp_request *request;
    struct new_jobs jobs;
    struct buffer key; /* its Idempotency-Key in hex, or empty */
    char *digest;      /* of its body, if it has a key */
    json_t *results;   /* for each job an object, or null if it is not queued */
    bool is_shared;    /* its one job goes in a call with those of other requests */
    size_t unanswered; /* of its jobs */
    bool has_any_queued;
    struct error failure; /* its status is 0 if there is none */
};

struct entry {
    struct submission *submission;
    size_t index; /* of the job in it */
};

/* The jobs of one call to Redis. */
struct write {
    struct service *service;
    const char *name; /* of the queue, as its first job gave it */
    struct store_queue *queue;
    struct push_request *push;
    struct buffer entries; /* a struct entry for each job */
    TAILQ_ENTRY(write) next;
};

TAILQ_HEAD(writes, write);

struct pusher {
    struct service *service;
    const struct accept_list *accepted;
    int64_t key_life_ms;
    struct writes shared;
    struct writes shared_with_keys;
    struct timer *turn_end;
};

static void submission_free(struct submission *submission)
{
    new_jobs_free(&submission->jobs);
    buffer_free(&submission->key);
    free(submission->digest);
    json_decref(submission->results);
    free(submission);
}

/* For a request of which nothing was sent. */
static void refuse(struct submission *submission, const struct error *error)
{
    struct error shown = *error;

    if (error->status == EX_UNAVAILABLE || error->status == EX_TEMPFAIL)
        error_set(&shown, EX_UNAVAILABLE, "%s; this request queued nothing", error->message);
    service_fail(submission->pusher->service, submission->request, &shown, NULL);
    submission_free(submission);
}

static void report_unknown_outcome(struct submission *submission)
{
    bool has_key = submission->key.size > 0;
    struct error error;

    error_set(&error, EX_TEMPFAIL, "%s, so the outcome is unknown: %s", submission->failure.message,
              has_key ? "send the same request again"
                      : "look up the ids, or send an Idempotency-Key next time");
    /* Under a key, an earlier request may have queued the jobs with other ids. */
    service_fail(submission->pusher->service, submission->request, &error,
                 has_key ? NULL : JSON_OBJECT_OF({"jobs", json_incref(submission->results)}));
    submission_free(submission);
}

static void conclude(struct submission *submission)
{
    json_t *results = submission->results;

    if (submission->failure.status == 0) {
        service_reply(
            submission->pusher->service, submission->request, HTTP_CREATED,
            json_incref(submission->jobs.is_array ? results : json_array_get(results, 0)));
        submission_free(submission);
    } else if (submission->has_any_queued) {
        report_unknown_outcome(submission);
    } else {
        refuse(submission, &submission->failure);
    }
}

static void write_free(struct write *write)
{
    service_release_queue(write->service, write->queue);
    buffer_free(&write->entries);
    free(write);
}

static void on_written(void *owner, const struct push_request *push, const struct error *error)
{
    struct write *write = owner;

    for (size_t i = 0; i < push_request_count(push); i++) {
        struct span id = {push_request_ids(push).data + i * (UUID_LENGTH + 1), UUID_LENGTH};
        struct entry entry;

        memcpy(&entry, write->entries.data + i * sizeof entry, sizeof entry);
        struct submission *submission = entry.submission;
        if (error)
            submission->failure = *error;
        if (!error || error->status == EX_TEMPFAIL) {
            submission->has_any_queued = true;
            json_array_set_new(
                submission->results, entry.index,
                JSON_OBJECT_OF(
                    {"id", json_text(id)},
                    {"duplicate", push_request_is_duplicate(push, i) ? json_true() : NULL}));
        }
        if (--submission->unanswered == 0)
            conclude(submission);
    }
    write_free(write);
}

static void send_all(struct writes *writes)
{
    for (struct write *write; (write = TAILQ_FIRST(writes));) {
        TAILQ_REMOVE(writes, write, next);
        push_request_send(write->push, on_written, write);
    }
}

static void send_shared(void *owner)
{
    struct pusher *pusher = owner;

    send_all(&pusher->shared);
    send_all(&pusher->shared_with_keys);
}

static void discard_all(struct writes *writes)
{
    for (struct write *write; (write = TAILQ_FIRST(writes));) {
        TAILQ_REMOVE(writes, write, next);
        push_request_free(write->push);
        write_free(write);
    }
}

/* Two names may lead to one queue, whose jobs must share a call, as they share a receipt. */
static struct write *latest_write(const struct writes *writes, const struct store_queue *queue)
{
    struct write *write;

    TAILQ_FOREACH_REVERSE (write, writes, writes, next)
        if (strcmp(write->queue->keys[KEY_FLOWS], queue->keys[KEY_FLOWS]) == 0)
            return write;
    return NULL;
}

/* The same body always gives the same writes, and so the same receipts. Release with free. */
static char *receipt_name(const struct submission *submission, size_t index)
{
    return text_format("%s-%s-%zu", submission->key.data, submission->digest, index);
}

static struct push_request *begin_push(const struct submission *submission, size_t index,
                                       const struct store_queue *queue)
{
    const struct job_options *options = &submission->jobs.each[index].options;
    int64_t life_ms = submission->pusher->key_life_ms;

    if (!submission->digest)
        return push_request_new_mixed(queue, options, NULL);
    if (submission->is_shared)
        return push_request_new_with_receipts(queue, life_ms);

    char *name = receipt_name(submission, index);
    struct push_request *push =
        push_request_new_mixed(queue, options, &(struct push_receipt){name, life_ms});
    free(name);
    return push;
}

/* Takes over the queue. */
static struct write *begin_write(const struct submission *submission, size_t index,
                                 struct store_queue *queue)
{
    struct write *write = allocate(1, sizeof *write);

    write->name = submission->jobs.each[index].options.queue;
    write->service = submission->pusher->service;
    write->queue = queue;
    write->push = begin_push(submission, index, queue);
    return write;
}

static struct write *write_for(const struct submission *submission, size_t index,
                               struct writes *writes, struct store *store, struct error *error)
{
    const char *name = submission->jobs.each[index].options.queue;
    struct write *write = TAILQ_LAST(writes, writes);

    /* The usual case, which is spared the making of the queue's keys. */
    if (write && span_equals(span_of(write->name), span_of(name)) &&
        !push_request_is_costly(write->push))
        return write;

    struct store_queue *queue = service_queue(submission->pusher->service, store, name, error);
    if (!queue)
        return NULL;
    write = latest_write(writes, queue);
    if (write && !push_request_is_costly(write->push)) {
        store_queue_free(queue);
        return write;
    }
    write = begin_write(submission, index, queue);
    TAILQ_INSERT_TAIL(writes, write, next);
    return write;
}

static struct write *add_job(struct submission *submission, size_t index, struct writes *writes,
                             struct store *store, struct error *error)
{
    const struct new_job *job = &submission->jobs.each[index];
    struct write *write = write_for(submission, index, writes, store, error);
    struct entry entry = {submission, index};

    if (!write)
        return NULL;
    if (submission->digest && submission->is_shared) {
        char *name = receipt_name(submission, index);
        push_request_use_receipt(write->push, name);
        free(name);
    }
    push_request_use(write->push, &job->options);
    /* It cannot fail, as a body is far smaller than the largest payload. */
    push_request_add(write->push, &job->envelope, job->data, error);
    buffer_add(&write->entries, (struct span){(const char *)&entry, sizeof entry});
    return write;
}

static void push_shared(void *owner, struct store *store, const struct error *outage)
{
    struct submission *submission = owner;
    struct pusher *pusher = submission->pusher;
    struct writes *writes = submission->digest ? &pusher->shared_with_keys : &pusher->shared;
    struct error error;
    struct write *write = outage ? NULL : add_job(submission, 0, writes, store, &error);

    if (!write)
        refuse(submission, outage ? outage : &error);
    else if (push_request_is_full(write->push))
        send_shared(pusher);
    else
        timer_start_soon(pusher->turn_end);
}

/* As in `dispatch`, a unique job must go where an earlier job with its key would be. */
static bool needs_merge(const struct write *write, const struct submission *submission)
{
    for (size_t i = 0; write->queue->has_two_spellings && i < submission->jobs.count; i++)
        if (job_options_are_unique(&submission->jobs.each[i].options))
            return true;
    return false;
}

/* A merge runs the loop, so a request that needs one starts again with the background's store. */
static void push_alone(void *owner, struct store *store, const struct error *outage)
{
    struct submission *submission = owner;
    struct writes writes = TAILQ_HEAD_INITIALIZER(writes);
    struct error error = outage ? *outage : (struct error){0};
    int status = outage ? -1 : 0;
    struct write *write;

    for (size_t i = 0; status == 0 && i < submission->jobs.count; i++)
        status = add_job(submission, i, &writes, store, &error) ? 0 : -1;
    TAILQ_FOREACH (write, &writes, next) {
        if (status < 0 || !needs_merge(write, submission))
            continue;
        if (store->choose_spelling) {
            status = spelling_merge_all(write->queue, 0, &error);
            continue;
        }
        status = backend_call_later(submission->pusher->service->backend, push_alone, submission,
                                    &error);
        if (status == 0) {
            discard_all(&writes);
            return;
        }
    }
    if (status == 0) {
        send_all(&writes);
        return;
    }
    discard_all(&writes);
    refuse(submission, &error);
}

static void push(struct submission *submission)
{
    const struct new_jobs *jobs = &submission->jobs;
    bool needs_replicas = false;

    for (size_t i = 0; i < jobs->count; i++)
        needs_replicas |= jobs->each[i].options.replicas > 0;

    /* The search for a duplicate can take many calls, which others must not wait for. */
    submission->is_shared =
        jobs->count == 1 && !needs_replicas && !job_options_are_unique(&jobs->each->options) &&
        (!submission->digest || push_can_have_own_receipt(&jobs->each->options));
    service_connect(submission->pusher->service,
                    needs_replicas ? FOR_REPLICATED_PUSHES : FOR_PUSHES,
                    submission->is_shared ? push_shared : push_alone, submission);
}

static void on_key_claimed(void *owner, bool is_own, const struct error *error)
{
    struct submission *submission = owner;

    if (error) {
        refuse(submission, error);
    } else if (is_own) {
        push(submission);
    } else {
        service_reply(submission->pusher->service, submission->request, HTTP_UNPROCESSABLE,
                      JSON_OBJECT_OF({"error", json_c_text("this Idempotency-Key was first sent "
                                                           "with another body")}));
        submission_free(submission);
    }
}

/* A receipt must lie beside its queue, so it cannot tell of a body that names another queue. */
static void claim_key(struct submission *submission, struct span key, struct span body)
{
    const struct pusher *pusher = submission->pusher;

    text_add_hex(&submission->key, key);
    submission->digest = text_format("%016" PRIx64, span_hash(SPAN_HASH_START, body));
    request_key_claim(pusher->service->stores[FOR_PUSHES],
                      &(struct request_key){buffer_text(&submission->key), submission->digest,
                                            pusher->key_life_ms},
                      on_key_claimed, submission);
}

static int read_request(struct submission *submission, struct span key, struct span body,
                        struct error *error)
{
    if (key.data && (key.size == 0 || key.size > MAX_KEY_BYTES))
        return fail(error, EX_USAGE, "an Idempotency-Key must have 1 to %d bytes", MAX_KEY_BYTES);
    if (new_jobs_read(body, submission->pusher->accepted,
                      http_header(submission->request, "traceparent"), &submission->jobs,
                      error) < 0)
        return -1;
    for (; submission->unanswered < submission->jobs.count; submission->unanswered++)
        json_array_append_new(submission->results, json_null());
    return 0;
}

void pusher_answer(struct pusher *pusher, struct evhttp_request *request)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    struct span body = {(const char *)evbuffer_pullup(input, -1), evbuffer_get_length(input)};
    struct span key = span_of(http_header(request, "Idempotency-Key"));
    struct submission *submission = allocate(1, sizeof *submission);
    struct error error;

    submission->pusher = pusher;
    submission->request = request;
    submission->results = json_array();
    if (read_request(submission, key, body.data ? body : SPAN(""), &error) < 0)
        refuse(submission, &error);
    else if (submission->jobs.count == 0)
        conclude(submission);
    else if (key.data)
        claim_key(submission, key, body);
    else
        push(submission);
}

struct pusher *pusher_new(struct service *service, const struct accept_list *accepted,
                          int64_t key_life_ms)
{
    struct pusher *pusher = allocate(1, sizeof *pusher);

    *pusher =
        (struct pusher){service, accepted, key_life_ms,
                        .turn_end = timer_new(backend_loop(service->backend), send_shared, pusher)};
    TAILQ_INIT(&pusher->shared);
    TAILQ_INIT(&pusher->shared_with_keys);
    return pusher;
}

void pusher_free(struct pusher *pusher)
{
    if (pusher)
        timer_free(pusher->turn_end);
    free(pusher);
}
