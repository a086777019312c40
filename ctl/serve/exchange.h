/* One request that has passed the checks of access, and the reply that is being made for it. */
#pragma once

#include "core/report/overview.h"
#include "ctl/serve/backend.h"
#include "proto/json/json.h"

#include <event2/keyvalq_struct.h>

enum {
    /* The status of an error of the Laravel application or its database, and not of Redis. */
    EX_APP_FAILED = EX_NOHOST,
    /* A search stops after this long, and answers with a cursor to go on from. */
    SLICE_MS = 60,
    ROWS_PER_PAGE = 50,
    MAX_SHOWN_TEXT_BYTES = 256,
};

struct exchange {
    struct backend *backend;
    struct store *store;
    bool is_read_only;
    struct evkeyvalq parameters;
    struct store_queue *queue;          /* the one that the parameters name, or NULL */
    char *const *queue_names;           /* that one, or else all; ends in NULL */
    char *one_name[2];                  /* the list for that one */
    json_t *reply;                      /* the object that a JSON route fills */
    const struct app_store_status *app; /* during `show` below, if there is an application */
    struct buffer *out;                 /* the body that any other route fills */
};

/* Adds an empty array to the reply, and returns it to be filled. */
json_t *exchange_add_list(const struct exchange *exchange, const char *name);

/* The value of a parameter, or NULL if it is missing or empty. */
const char *exchange_text(const struct exchange *exchange, const char *name);

/* The same, but a missing parameter also sets the error. */
const char *exchange_needed_text(const struct exchange *exchange, const char *name,
                                 struct error *error);

/* Each leaves `value` alone if the parameter is missing. `choices` ends in NULL. */
int exchange_count(const struct exchange *exchange, const char *name, int64_t *value,
                   struct error *error);
int exchange_choice(const struct exchange *exchange, const char *name, const char *const *choices,
                    size_t *value, struct error *error);

/* Reads the overview of `queue_names`, and has `show` make the reply from it. */
int exchange_show_overview(struct exchange *exchange,
                           void (*show)(const struct exchange *, const struct overview *),
                           struct error *error);
