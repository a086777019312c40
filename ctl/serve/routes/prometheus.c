#include "ctl/serve/routes/prometheus.h"

struct family add_family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP queue_work_%s %s\n# TYPE queue_work_%s %s\n", name, help, name,
                  type);
    return (struct family){out, name};
}

/* The first label of a sample follows a brace. */
static void add_label(struct buffer *out, size_t *count, const char *name, struct span value)
{
    if (!value.data)
        return;
    buffer_printf(out, "%c%s=\"", (*count)++ == 0 ? '{' : ',', name);
    for (const char *at = value.data; at < span_end(value); at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            buffer_add_byte(out, '\\');
        buffer_add(out, *at == '\n' ? SPAN("n") : (struct span){at, 1});
    }
    buffer_add_byte(out, '"');
}

void add_sample(struct family family, struct sample sample)
{
    struct buffer *out = family.out;
    size_t label_count = 0;

    buffer_printf(out, "queue_work_%s%s", family.name, sample.suffix ? sample.suffix : "");
    add_label(out, &label_count, "queue", span_of(sample.queue));
    add_label(out, &label_count, "name", sample.job); /* Prometheus has a "job" of its own. */
    add_label(out, &label_count, "task", sample.task);
    add_label(out, &label_count, "host", sample.host);
    add_label(out, &label_count, sample.label, span_of(sample.text));
    buffer_add(out, label_count > 0 ? SPAN("} ") : SPAN(" "));
    (sample.is_ms ? buffer_add_thousandths : buffer_add_integer)(out, sample.value);
    buffer_add_byte(out, '\n');
}

void add_gauge(struct buffer *out, const char *name, const char *help, int64_t value)
{
    ADD(add_family(out, name, "gauge", help), .value = value);
}

void add_outcome_counts(struct family family, const char *queue, struct span job,
                        const int64_t counts[STATS_OUTCOME_COUNT])
{
    static const char *const names[STATS_OUTCOME_COUNT] = {
        [STATS_DONE] = "done",
        [STATS_RETRIED] = "retried",
        [STATS_FAILED] = "failed",
        [STATS_RELEASED] = "released",
    };

    for (size_t i = 0; i < STATS_OUTCOME_COUNT; i++)
        ADD(family, NULL, queue, "outcome", names[i], job, .value = counts[i]);
}

void add_histogram(struct family family, const char *queue, struct span job,
                   const struct stats_times *times)
{
    struct buffer bound = {0};
    int64_t count = 0;

    for (size_t i = 0; i < STATS_BOUND_COUNT; i++) {
        count += times->bounded[i];
        buffer_clear(&bound);
        buffer_add_thousandths(&bound, stats_bounds_ms[i]);
        ADD(family, "_bucket", queue, "le", buffer_text(&bound), job, .value = count);
    }
    ADD(family, "_bucket", queue, "le", "+Inf", job, .value = times->count);
    ADD(family, "_sum", queue, .job = job, .value = times->sum_ms, .is_ms = true);
    ADD(family, "_count", queue, .job = job, .value = times->count);
    buffer_free(&bound);
}
