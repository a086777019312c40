/* A verb of queue-ctl is a `struct verb` under verbs/, and a line in verbs.def. */
#pragma once

#include "core/cli/table.h"
#include "core/config/verbs.h"
#include "core/store/queue/queues.h"

/* Flags that several verbs take. main.c reads them into the invocation. */
enum shared_flag {
    TAKES_QUEUE = 1 << 0,
    TAKES_JSON = 1 << 1,
    TAKES_FORCE = 1 << 2,
};

struct invocation {
    const char *queues; /* NULL if not given */
    bool is_json;
    bool is_forced;
    const void *settings;  /* the verb's own, with its flags applied */
    char *const *operands; /* ends in NULL */
    size_t operand_count;
    const struct command_line *line;
    struct event_base *base;
    struct store *store; /* connected; NULL for a verb that connects by itself */
};

typedef int verb_body(const struct invocation *call, struct error *error);

struct verb {
    struct verb_syntax syntax; /* its `tables` are the flags of this verb alone */
    unsigned shared_flags;
    void *settings; /* the struct that those tables fill, holding the defaults */
    bool connects_itself;
    verb_body *run;
};

/*
 * The queues of --queue. Without that: `fallback`, or for NULL all that exist. Release the names
 * with texts_free; NULL on failure.
 */
char **chosen_queues(const struct invocation *call, const char *fallback, struct error *error);

/* Runs the loop for this long. */
void verb_sleep(const struct invocation *call, int64_t ms);

/* Prints "queue-ctl: MESSAGE" on stderr. */
void verb_warn(const char *format, ...) PRINTF_LIKE(1);

/* Passes with --force, or if the person at the terminal answers yes to "QUESTION?". */
int confirm(const struct invocation *call, struct error *error, const char *question, ...)
    PRINTF_LIKE(3);

/* Prints "3 jobs retried", or {"retried":3}. */
void print_count(const struct invocation *call, int64_t count, const char *participle);
