#include "core/client/job_options.h"

#include "base/clock.h"
#include "base/moment.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/value.h"

#include <stdlib.h>

/* A bare number of seconds from here on is a Unix time, as Laravel writes `retryUntil`. */
static const int64_t LONGEST_RETRY_SPAN_MS = INT64_C(100000000000);

const struct job_options job_option_defaults = {
    .queue = "default",
    .delay_ms = -1,
    .at_ms = -1,
    .tries = -1,
    .timeout_ms = -1,
    .keep_result_ms = -1,
};

static int check_name(struct span name, struct error *error)
{
    if (name.size == 0)
        return fail(error, EX_USAGE, "the job's name is empty");
    if (!utf8_is_valid(name))
        return fail(error, EX_DATAERR, "the job's name is not valid UTF-8");
    return 0;
}

static int option_job(const char *text, void *field, struct error *error)
{
    return check_name(span_of(text), error) < 0 ? -1 : option_text(text, field, error);
}

/* Adds to the list, so that the flag may be repeated. */
static int option_jobs(const char *text, void *field, struct error *error)
{
    struct name_list *list = field;
    struct span name;

    for (struct span rest = span_of(text); span_split(&rest, ',', &name);) {
        if (list->count == MAX_CHAINED_JOBS)
            return fail(error, EX_USAGE, "it can name %d jobs at most", MAX_CHAINED_JOBS);
        if (check_name(span_trim(name), error) < 0)
            return -1;
        list->names[list->count++] = span_trim(name);
    }
    return 0;
}

#define FIELD(name) offsetof(struct job_options, name)

const struct option_table job_option_table = {
    "Each job:",
    (const struct option_spec[]){
        {"queue", "NAME", option_queue, FIELD(queue), "The queue (default: default)", 0},
        {"delay", "DURATION", option_duration, FIELD(delay_ms), "Start no sooner than this", 0},
        {"at", "TIME", option_moment, FIELD(at_ms),
         "Start no sooner than TIME: \"2027-03-27 14:30\", 14:30 or Unix seconds", 0},
        {"tries", "N", option_count, FIELD(tries), "Attempts before it fails; 0 is no limit", 0},
        {"backoff", "DURATION,...", option_durations, FIELD(backoff_ms),
         "Waits before the second attempt, the third and so on", 0},
        {"timeout", "DURATION", option_duration, FIELD(timeout_ms),
         "The longest that an attempt may run; 0 is no limit", 0},
        {"retry-until", "TIME", option_text, FIELD(retry_until),
         "Retry until TIME, or for a DURATION from its push, in place of --tries", 0},
        {"replicas", "N", option_count, FIELD(replicas),
         "Succeed only once N replicas hold the job", 0},
        {"unique", NULL, option_switch, FIELD(is_unique),
         "Queue nothing while a job with this name and data waits or runs", 0},
        {"unique-key", "KEY", option_text, FIELD(unique_key),
         "The same, while any job with this key does", 0},
        {"keep-result", "DURATION", option_duration, FIELD(keep_result_ms),
         "Keep its result this long, for `queue-ctl wait`", 0},
        {"then", "JOB,...", option_jobs, FIELD(then),
         "Run these in turn once it, or its whole batch, is done. All use its queue", 0},
        {"catch", "JOB", option_job, FIELD(catch_job), "Run this if any of it fails for good", 0},
        {"finally", "JOB", option_job, FIELD(finally_job), "Run this last, either way", 0},
        {0},
    },
};

static int read_retry_until(const char *text, int64_t now_ms, struct job_settings *settings,
                            struct error *error)
{
    int64_t ms;

    if (duration_parse(span_of(text), &ms, error) == 0 && ms < LONGEST_RETRY_SPAN_MS) {
        settings->timing.retry_for_ms = larger(ms, 1);
        return 0;
    }
    if (moment_parse(text, now_ms, &settings->retry_until_ms, error) == 0)
        return 0;
    error_prefix(error, "--retry-until");
    return -1;
}

static int check_unique_key(struct span key, struct error *error)
{
    if (key.size > LONGEST_UNIQUE_KEY)
        return fail(error, EX_DATAERR,
                    "the unique key is longer than the limit of %d bytes: use a hash of it",
                    LONGEST_UNIQUE_KEY);
    return utf8_is_valid(key) ? 0 : fail(error, EX_DATAERR, "the unique key is not valid UTF-8");
}

static void add_if_given(struct buffer *out, const char *text)
{
    if (text)
        value_add_string(out, span_of(text));
}

/* Writes each member of the jobs' flow to its own buffer. */
static void write_flow(const struct job_options *options, struct buffer texts[FLOW_MEMBER_COUNT])
{
    add_if_given(&texts[FLOW_UNIQUE], options->unique_key  ? options->unique_key
                                      : options->is_unique ? ""
                                                           : NULL);
    add_if_given(&texts[FLOW_BATCH], options->batch);
    if (options->keep_result_ms >= 0)
        buffer_add_integer(&texts[FLOW_KEEP], options->keep_result_ms);
    if (options->batch)
        return;

    for (size_t i = 0; i < options->then.count; i++) {
        buffer_add_byte(&texts[FLOW_THEN], i == 0 ? '[' : ',');
        value_add_string(&texts[FLOW_THEN], options->then.names[i]);
    }
    if (options->then.count > 0)
        buffer_add_byte(&texts[FLOW_THEN], ']');
    add_if_given(&texts[FLOW_CATCH], options->catch_job);
    add_if_given(&texts[FLOW_FINALLY], options->finally_job);
}

int job_options_make_envelope(const struct job_options *options, const char *name, int64_t now_ms,
                              struct envelope *envelope, struct error *error)
{
    struct job_settings settings = {
        .tries = options->tries,
        .timeout_ms = options->timeout_ms,
        .retry_until_ms = -1,
        .delay_ms = options->delay_ms,
        .timing.due_ms = larger(0, options->at_ms),
        .backoff_count = options->backoff_ms.count,
    };

    if (check_name(span_of(name), error) < 0 ||
        check_unique_key(span_of(options->unique_key), error) < 0)
        return -1;
    if (options->delay_ms >= 0 && options->at_ms >= 0)
        return fail(error, EX_USAGE, "give --delay or --at, not both");
    if (options->retry_until &&
        read_retry_until(options->retry_until, now_ms, &settings, error) < 0)
        return -1;

    int64_t *backoff_ms = allocate(settings.backoff_count, sizeof *backoff_ms);
    for (size_t i = 0; i < settings.backoff_count; i++)
        backoff_ms[i] = number_list_at(&options->backoff_ms, i);
    settings.backoff_ms = backoff_ms;

    struct buffer texts[FLOW_MEMBER_COUNT] = {0};
    write_flow(options, texts);
    for (size_t i = 0; i < FLOW_MEMBER_COUNT; i++)
        settings.flow.members[i] = (struct span){texts[i].data, texts[i].size};
    envelope_init(envelope, span_of(name), &settings);
    for (size_t i = 0; i < FLOW_MEMBER_COUNT; i++)
        buffer_free(&texts[i]);
    free(backoff_ms);
    return 0;
}
