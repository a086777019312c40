/* One request that has been let in, and its answer. routes.c lists the functions that answer. */
#pragma once

#include "core/report/overview.h"
#include "ctl/serve/backend.h"
#include "proto/json.h"

#include <event2/keyvalq_struct.h>

enum {
    /* A search stops after this long, and answers with a cursor to go on from. */
    SLICE_MS = 60,
    ROWS_PER_PAGE = 50,
    LONGEST_SHOWN_TEXT = 256,
};

struct exchange {
    struct backend *backend;
    struct store *store;
    bool is_read_only;
    struct evkeyvalq parameters;
    struct store_queue *queue; /* the one that the parameters name, or NULL */
    char *const *queue_names;  /* that one, or else all; ends in NULL */
    json_t *reply;             /* the object that a JSON route fills */
    struct buffer *out;        /* the body that any other route fills */
};

/* An error of EX_USAGE is a bad request, and one of EX_CHECK_FAILED is "not found". */
typedef int responder(struct exchange *exchange, struct error *error);

/* Adds an empty array to the reply, and returns it to be filled. */
json_t *exchange_add_list(const struct exchange *exchange, const char *name);

/* The value of a parameter, or NULL if it is missing or empty. */
const char *exchange_text(const struct exchange *exchange, const char *name);

/* The same, but then it is an error. */
const char *exchange_needed_text(const struct exchange *exchange, const char *name,
                                 struct error *error);

/* Each leaves `value` alone if the parameter is missing. `choices` ends in NULL. */
int exchange_count(const struct exchange *exchange, const char *name, int64_t *value,
                   struct error *error);
int exchange_choice(const struct exchange *exchange, const char *name, const char *const *choices,
                    size_t *value, struct error *error);

/* At its `queue_names`. Whether or not it fails, release the glance with glance_free. */
int exchange_glance(const struct exchange *exchange, struct glance *glance, struct error *error);

responder answer_overview, answer_history, answer_pause, answer_resume;     /* queues.c */
responder answer_jobs, answer_cancel;                                       /* jobs.c */
responder answer_failed, answer_causes, answer_retry, answer_forget;        /* failed.c */
responder answer_failure, answer_payload;                                   /* failure.c */
responder answer_workers, answer_restart, answer_down, answer_up;           /* workers.c */
responder answer_tasks, answer_runs, answer_pause_task, answer_resume_task; /* tasks.c */
responder answer_batches, answer_cancel_batch;                              /* batches.c */
responder answer_metrics;                                                   /* metrics.c */
