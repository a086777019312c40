#include "core/startup/job_flags.h"

static int option_job(const char *text, void *field, struct error *error)
{
    return job_name_check(span_of(text), error) < 0 ? -1 : option_text(text, field, error);
}

/* Adds to the list, so that the flag may be repeated. */
static int option_jobs(const char *text, void *field, struct error *error)
{
    struct name_list *list = field;
    struct span name;

    for (struct span rest = span_of(text); span_split(&rest, ',', &name);) {
        if (list->count == MAX_LISTED_NAMES)
            return fail(error, EX_USAGE, "it can name %d jobs at most", MAX_LISTED_NAMES);
        if (job_name_check(span_trim(name), error) < 0)
            return -1;
        list->names[list->count++] = span_trim(name);
    }
    return 0;
}

static int option_tag(const char *text, void *field, struct error *error)
{
    struct name_list *list = field;

    if (list->count == MAX_LISTED_NAMES)
        return fail(error, EX_USAGE, "a job can have %d tags at most", MAX_LISTED_NAMES);
    list->names[list->count++] = span_of(text);
    return 0;
}

#define FIELD(name) offsetof(struct job_options, name)

const struct option_table job_option_table = {
    "Each job:",
    (const struct option_spec[]){
        {"queue", "NAME", option_queue, FIELD(queue), "The queue (default: default)", 0},
        {"group", "NAME", option_text, FIELD(group), "Its group in the queue, such as a tenant", 0},
        {"tag", "TAG", option_tag, FIELD(tags), "A tag to find it by; may be repeated", 0},
        {"delay", "DURATION", option_duration, FIELD(delay_ms), "Start no sooner than this", 0},
        {"at", "TIME", option_moment, FIELD(at_ms),
         "Start no sooner than TIME: \"2027-03-27 14:30\", 14:30 or Unix seconds", 0},
        {"front", NULL, option_switch, FIELD(is_front), "Go ahead of the jobs that wait", 0},
        {"expires", "DURATION", option_duration, FIELD(expires_ms),
         "Fail it if it has not started this long after its push", 0},
        {"tries", "N", option_count, FIELD(tries), "Attempts before it fails; 0 is no limit", 0},
        {"backoff", "DURATION,...", option_backoff, FIELD(backoff),
         "Waits before the second attempt, the third and so on; 1s..1h doubles, with jitter", 0},
        {"timeout", "DURATION", option_duration, FIELD(timeout_ms),
         "The longest that an attempt may run; 0 is no limit", 0},
        {"retry-until", "TIME", option_text, FIELD(retry_until),
         "Retry until TIME, or for a DURATION from its push, in place of --tries", 0},
        {"replicas", "N", option_count, FIELD(replicas),
         "Succeed only once N replicas hold the job", 0},
        {"unique", NULL, option_switch, FIELD(is_unique),
         "Queue nothing while a job with this name and data waits or runs", 0},
        {"unique-key", "KEY", option_text, FIELD(unique_key),
         "Queue nothing while a job with this key waits or runs", 0},
        {"debounce", "DURATION", option_duration, FIELD(debounce_ms),
         "With --unique or --unique-key: replace the job that waits, and start this long after "
         "the last push",
         0},
        {"keep-result", "DURATION", option_duration, FIELD(keep_result_ms),
         "Keep its result this long, for `queue-ctl wait`", 0},
        {"then", "JOB,...", option_jobs, FIELD(then),
         "Run these in turn once it, or its whole batch, is done. All use its queue", 0},
        {"catch", "JOB", option_job, FIELD(catch_job),
         "Run this if it, its batch or a --then job fails for good", 0},
        {"finally", "JOB", option_job, FIELD(finally_job), "Run this last, after --then or --catch",
         0},
        {0},
    },
};
