#include "worker/job/job_log.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "core/cli/terminal.h"
#include "core/daemon/log.h"
#include "proto/record.h"
#include "proto/search/tags.h"

#include <stdlib.h>

enum {
    PROGRESS_INTERVAL_MS = 1000,
    MAX_NAME_BYTES = 256,
    MAX_QUOTE_BYTES = 200,
    NUMBER_SIZE = 32,
};

struct status {
    const char *name; /* in JSON; as `artisan queue:work --json` has it, where it has one */
    const char *word;
    const char *colour;
    enum log_level level;
};

static const struct status done = {"success", "done    ", COLOUR_GREEN, LOG_LEVEL_INFO};
static const struct status released = {"released", "released", NULL, LOG_LEVEL_INFO};
static const struct status retried = {"released_after_exception", "retry   ", COLOUR_YELLOW,
                                      LOG_LEVEL_WARNING};
static const struct status failed = {"failed", "failed  ", COLOUR_RED, LOG_LEVEL_WARNING};
static const struct status lost = {"lost", "lost    ", COLOUR_RED, LOG_LEVEL_WARNING};
static const struct status output = {"output", "output  ", NULL, LOG_LEVEL_INFO};
static const struct status progress = {"progress", "progress", NULL, LOG_LEVEL_INFO};

struct details {
    struct span attempt;
    struct span duration;
    struct span delay;
    struct span message;
};

static void log_job(const struct status *status, const struct job *job,
                    const struct details *details)
{
    bool has_labels = job && log_is_json();
    struct buffer tags = {0};
    bool has_tags = has_labels && tags_add_json(&tags, &job->payload) > 0;
    const struct log_field fields[] = {
        {.name = "status", .value = span_of(status->name)},
        {.value = span_of(status->word), .before = " ", .colour = status->colour},
        {.name = "queue", .value = job ? span_of(job->queue) : NO_SPAN, .before = " "},
        {.name = "job",
         .value = job ? utf8_head(job->name, MAX_NAME_BYTES) : NO_SPAN,
         .before = " "},
        {.name = "id", .value = job ? job->id : NO_SPAN, .before = " "},
        {.value = job ? NO_SPAN : SPAN("handler"), .before = " "},
        {.name = "attempts", .value = details->attempt, .before = " attempt ", .is_json = true},
        {.name = "duration",
         .value = details->duration,
         .before = " in ",
         .after = "s",
         .is_json = true},
        {.name = "delay",
         .value = details->delay,
         .before = ", again in ",
         .after = "s",
         .is_json = true},
        {.name = "tags", .value = has_tags ? buffer_span(&tags) : NO_SPAN, .is_json = true},
        {.name = "traceparent", .value = has_labels ? payload_traceparent(&job->payload) : NO_SPAN},
        {.name = "message", .value = details->message, .before = ": "},
    };
    log_fields(status->level, fields, COUNT_OF(fields));
    buffer_free(&tags);
}

static const struct status *status_of(const struct job *job, enum settle_result result)
{
    static const struct status *const statuses[] = {
        [STATS_DONE] = &done,
        [STATS_RETRIED] = &retried,
        [STATS_FAILED] = &failed,
        [STATS_RELEASED] = &released,
    };
    return result == SETTLED_NOTHING ? &lost : statuses[job_fate(job, result)];
}

/* A count of thousandths, spelt in `space`; absent if negative. */
static struct span decimal(char space[NUMBER_SIZE], int64_t thousandths)
{
    struct buffer text = {.capacity = NUMBER_SIZE};

    text.data = space;
    if (thousandths < 0)
        return NO_SPAN;
    buffer_add_thousandths(&text, thousandths);
    return buffer_span(&text);
}

void job_log_outcome(const struct job *job, enum settle_result result)
{
    const struct status *status = status_of(job, result);
    char numbers[3][NUMBER_SIZE];

    if (log_is_quiet() && status != &lost)
        return;

    bool is_delayed = (status == &retried || status == &released) && job->verdict.delay_ms > 0;
    struct details details = {
        .attempt =
            decimal(numbers[0], job->started_ms ? smaller(job->attempt, INT32_MAX) * 1000 : -1),
        .duration = decimal(numbers[1], job->duration_ms),
        .delay = decimal(numbers[2], is_delayed ? job->verdict.delay_ms : -1),
        .message = utf8_head(span_of(job->cause), RECORD_TEXT_BYTES),
    };
    if (status == &lost)
        details.message = SPAN("it had been reclaimed or removed, so this copy counts for nothing");
    log_job(status, job, &details);
}

void job_log_output(const struct job *job, struct span line)
{
    if (log_is_quiet())
        return;
    line.size -= span_ends_with(line, SPAN("\r"));
    log_job(&output, job, &(struct details){.message = line});
}

void job_log_progress(struct job *job, const struct answer *answer)
{
    int64_t now_ms = monotonic_ms();

    free(job->progress_note);
    job->progress_note = span_copy(utf8_head(answer->text, RECORD_TEXT_BYTES));
    job->progress_percent = answer->percent;
    if (log_is_quiet() || now_ms - job->progress_logged_ms < PROGRESS_INTERVAL_MS)
        return;

    struct buffer message = {0};
    buffer_printf(&message, "%g%%%s%.*s", answer->percent, answer->text.size ? " " : "",
                  SPAN_ARGS(utf8_head(answer->text, RECORD_TEXT_BYTES)));
    log_job(&progress, job, &(struct details){.message = buffer_span(&message)});
    buffer_free(&message);
    job->progress_logged_ms = now_ms;
}

void job_log_bad_answer(struct span line, const char *problem)
{
    log_warning("ignored \"%.*s\" from a handler on descriptor 3: %s",
                SPAN_ARGS(utf8_head(line, MAX_QUOTE_BYTES)), problem);
}
