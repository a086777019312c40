/*
 * Queues jobs in order and prints their ids. One request travels while the next fills, and none
 * follows a failure, so what is queued is always the first so many jobs.
 */
#pragma once

#include "core/store/queue/push/push.h"

enum sender_state {
    SENDER_IDLE,
    SENDER_WAITING, /* for the reply to a request */
    SENDER_FAILED,
};

/*
 * Fill in the first six and zero the rest; the first two are needed only once jobs are added.
 * Release with sender_free.
 */
struct sender {
    struct event_base *base;
    const struct store_queue *queue;
    const struct job_options *options;
    const char *job; /* the name */
    int64_t started_unix_ms;
    bool prints_ids;

    struct envelope envelope;
    struct push_request *filling;
    int64_t filling_since_ms;
    int64_t filling_line; /* of its last job, like the next two */
    int64_t sent_line;
    int64_t queued_line;
    int64_t added_count;
    int64_t queued_count;
    int64_t duplicate_count;        /* unique jobs that were queued already */
    char first_id[UUID_LENGTH + 1]; /* or of the job that it duplicates */
    enum sender_state state;
    struct error failure;
};

/* Call it before the first job, and again to change the jobs' tags, group or unique key. */
int sender_make_envelope(struct sender *sender, const struct job_options *options,
                         struct error *error);

/* `line` is the job's place in the input. */
int sender_add(struct sender *sender, struct span data, int64_t line, struct error *error);

/* Returns once Redis has every job added. */
int sender_flush(struct sender *sender, struct error *error);

void sender_free(struct sender *sender);
