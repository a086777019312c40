#include "proto/job/job_options.h"

#include "base/clock.h"
#include "base/moment.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/job/api_job.h"
#include "proto/json/value.h"

#include <stdlib.h>

/* A bare number of seconds from here on is a Unix time, as Laravel writes `retryUntil`. */
static const int64_t MAX_RETRY_SPAN_MS = INT64_C(100000000000);

const struct job_options job_option_defaults = {
    .delay_ms = -1,
    .at_ms = -1,
    .tries = -1,
    .timeout_ms = -1,
    .keep_result_ms = -1,
    .debounce_ms = -1,
    .expires_ms = -1,
};

int job_name_check(struct span name, struct error *error)
{
    if (name.size == 0)
        return fail(error, EX_USAGE, "the job's name is empty");
    if (!utf8_is_valid(name))
        return fail(error, EX_DATAERR, "the job's name is not valid UTF-8");
    return 0;
}

static int read_retry_until(const char *text, int64_t now_ms, struct job_settings *settings,
                            struct error *error)
{
    int64_t ms;

    if (duration_parse(span_of(text), &ms, error) == 0 && ms < MAX_RETRY_SPAN_MS) {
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
    if (key.size > MAX_UNIQUE_KEY_BYTES)
        return fail(error, EX_DATAERR,
                    "the unique key is longer than the limit of %d bytes: use a hash of it",
                    MAX_UNIQUE_KEY_BYTES);
    if (span_starts_with(key, SPAN(API_KEY_SCOPE)))
        return fail(error, EX_DATAERR, "a unique key cannot start with " API_KEY_SCOPE);
    return utf8_is_valid(key) ? 0 : fail(error, EX_DATAERR, "the unique key is not valid UTF-8");
}

static int check_label(const char *what, struct span label, struct error *error)
{
    if (label.size == 0)
        return fail(error, EX_DATAERR, "%s is empty", what);
    if (label.size > MAX_LABEL_BYTES)
        return fail(error, EX_DATAERR, "%s is longer than the limit of %d bytes", what,
                    MAX_LABEL_BYTES);
    return utf8_is_valid(label) ? 0 : fail(error, EX_DATAERR, "%s is not valid UTF-8", what);
}

static int check_labels(const struct job_options *options, struct error *error)
{
    for (size_t i = 0; i < options->tags.count; i++)
        if (check_label("a tag", options->tags.names[i], error) < 0)
            return -1;
    return options->group ? check_label("the group", span_of(options->group), error) : 0;
}

static const char *conflict_in(const struct job_options *options, int64_t now_ms)
{
    bool is_debounced = options->debounce_ms >= 0;
    bool is_timed = options->delay_ms >= 0 || options->at_ms >= 0;
    int64_t wait_ms =
        larger(larger(options->delay_ms, options->debounce_ms), options->at_ms - now_ms);

    if (options->delay_ms >= 0 && options->at_ms >= 0)
        return "give --delay or --at, not both";
    if (is_debounced + is_timed + options->is_front > 1)
        return "give only one of --delay, --at, --debounce and --front";
    if (options->debounce_ms == 0)
        return "--debounce must be above 0";
    if (is_debounced && !options->is_unique && !options->unique_key)
        return "--debounce needs --unique-key or --unique, to tell which job it replaces";
    if (is_debounced && options->batch)
        return "the jobs of a batch cannot be debounced";
    if (options->expires_ms >= 0 && options->expires_ms <= larger(wait_ms, 0))
        return "the job would expire before it may start: --expires counts from the push";
    return NULL;
}

static void add_if_given(struct buffer *out, const char *text)
{
    if (text)
        value_add_string(out, span_of(text));
}

/* Writes each member of the jobs' flow to its own buffer. */
static void write_flow(const struct job_options *options, struct buffer texts[FLOW_MEMBER_COUNT])
{
    if (options->is_unique || options->unique_key) {
        char *key = text_format("%s%s", options->is_from_api ? API_KEY_SCOPE : "",
                                options->unique_key ? options->unique_key : "");
        add_if_given(&texts[FLOW_UNIQUE], key);
        free(key);
    }
    if (options->debounce_ms > 0)
        buffer_add(&texts[FLOW_DEBOUNCE], SPAN("true"));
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
        .delay_ms = larger(options->delay_ms, options->debounce_ms),
        .timing.expires_ms = larger(0, options->expires_ms),
        .timing.due_ms = larger(0, options->at_ms),
        .backoff = options->backoff,
        .tags = options->tags.names,
        .tag_count = options->tags.count,
        .group = span_of(options->group),
        .is_by_wildcard = options->is_by_wildcard,
    };

    if (traceparent_is_valid(span_of(options->traceparent)))
        settings.traceparent = span_of(options->traceparent);
    if (job_name_check(span_of(name), error) < 0 || check_labels(options, error) < 0 ||
        check_unique_key(span_of(options->unique_key), error) < 0)
        return -1;

    const char *conflict = conflict_in(options, now_ms);
    if (conflict)
        return fail(error, EX_USAGE, "%s", conflict);
    if (options->retry_until &&
        read_retry_until(options->retry_until, now_ms, &settings, error) < 0)
        return -1;

    struct buffer texts[FLOW_MEMBER_COUNT] = {0};
    write_flow(options, texts);
    for (size_t i = 0; i < FLOW_MEMBER_COUNT; i++)
        settings.flow.members[i] = (struct span){texts[i].data, texts[i].size};
    envelope_init(envelope, span_of(name), &settings);
    for (size_t i = 0; i < FLOW_MEMBER_COUNT; i++)
        buffer_free(&texts[i]);
    return 0;
}
