/* Writes Prometheus's text format. */
#pragma once

#include "core/store/queue/stats.h"

struct family {
    struct buffer *out;
    const char *name;
};

/* Its samples must follow before those of any other. */
struct family add_family(struct buffer *out, const char *name, const char *type, const char *help);

struct sample {
    const char *suffix;
    const char *queue;
    const char *label; /* one more, with its `text` */
    const char *text;
    struct span job; /* its name */
    struct span task;
    struct span host;
    int64_t value;
    bool is_ms; /* to be shown in seconds */
};

void add_sample(struct family family, struct sample sample);

/* A sample's members, by name. */
#define ADD(family, ...) add_sample(family, (struct sample){__VA_ARGS__})

/* A family with one sample, which has no labels. */
void add_gauge(struct buffer *out, const char *name, const char *help, int64_t value);

/* Each is for a whole queue if `job` is absent. */
void add_outcome_counts(struct family family, const char *queue, struct span job,
                        const int64_t counts[STATS_OUTCOME_COUNT]);
void add_histogram(struct family family, const char *queue, struct span job,
                   const struct stats_times *times);
