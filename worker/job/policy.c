#include "worker/job/policy.h"

#include "base/clock.h"
#include "proto/json/value.h"

enum {
    FIRST_PAUSE_MS = 500,
    MAX_PAUSE_MS = 60000,
};

static int64_t count_or(struct span value, int64_t fallback)
{
    int64_t thousandths;
    return payload_seconds(value, &thousandths) ? thousandths / 1000 : fallback;
}

int64_t policy_tries(const struct policy *policy, const struct payload *payload)
{
    return count_or(payload->max_tries, policy->tries);
}

int64_t policy_timeout_ms(const struct policy *policy, const struct payload *payload)
{
    int64_t ms;
    return payload_seconds(payload->timeout, &ms) ? ms : policy->timeout_ms;
}

static struct span own_backoff(const struct payload *payload)
{
    return value_is_set(payload->backoff) ? payload->backoff : payload->delay;
}

/* The item for this attempt, or the last one. */
static int64_t listed_backoff_ms(const struct policy *policy, const struct payload *payload,
                                 int64_t attempt)
{
    struct span own = own_backoff(payload);
    int64_t ms = 0;

    if (!value_is_set(own))
        return backoff_at(&policy->backoff, (size_t)attempt - 1);

    struct span items = value_unquoted(own);
    if (value_is_container(own))
        items = (struct span){own.data + 1, own.size - 2};
    for (struct span item; attempt-- > 0 && span_split(&items, ',', &item);)
        payload_seconds(span_trim(item), &ms);
    return ms;
}

static bool has_jitter(const struct policy *policy, const struct payload *payload)
{
    return value_is_set(own_backoff(payload)) ? span_equals(payload->jitter, SPAN("true"))
                                              : backoff_is_range(&policy->backoff);
}

static int64_t backoff_ms(const struct policy *policy, const struct payload *payload,
                          int64_t attempt)
{
    int64_t ms = listed_backoff_ms(policy, payload, attempt);

    if (!has_jitter(policy, payload))
        return ms;
    return backoff_jitter(ms, listed_backoff_ms(policy, payload, 1),
                          listed_backoff_ms(policy, payload, INT64_MAX));
}

/* Laravel writes null for none. Beside a `backoff`, a `delay` of 0 means "dispatched at once". */
static bool has_backoff(const struct policy *policy, const struct payload *payload)
{
    return backoff_count(&policy->backoff) > 0 || value_is_set(payload->backoff) ||
           (value_is_set(payload->delay) &&
            (!payload->backoff.data || !span_equals(payload->delay, SPAN("0"))));
}

/* Stands in for the backoff of a job that has none and that no count of tries will stop. */
static int64_t default_pause_ms(const struct policy *policy, const struct payload *payload,
                                int64_t attempt, int64_t max_exceptions, int64_t now_ms)
{
    int64_t until_ms = payload_retry_until_ms(payload);
    bool is_counted = max_exceptions > 0 || (until_ms == 0 && policy_tries(policy, payload) > 0);
    if (is_counted || has_backoff(policy, payload))
        return 0;

    int64_t ms = FIRST_PAUSE_MS;
    while (--attempt > 0 && ms < MAX_PAUSE_MS)
        ms = smaller(2 * ms, MAX_PAUSE_MS);
    /* A job that runs out of time fails then, not a pause later. */
    return until_ms > 0 ? smaller(ms, larger(0, until_ms + 1 - now_ms)) : ms;
}

enum admission policy_admit(const struct policy *policy, const struct payload *payload,
                            int64_t attempt, int64_t now_ms)
{
    int64_t until_ms = payload_retry_until_ms(payload);
    if (until_ms > 0)
        return now_ms > until_ms ? OUT_OF_TIME : ADMITTED;

    int64_t tries = policy_tries(policy, payload);
    return tries > 0 && attempt > tries ? OUT_OF_TRIES : ADMITTED;
}

struct verdict policy_judge(const struct policy *policy, const struct payload *payload,
                            int64_t attempt, const struct outcome *outcome, int64_t now_ms)
{
    const struct verdict failure = {
        .action = SETTLE_FAIL, .uses_try = true, .leaves_no_record = outcome->is_judged};
    struct verdict retry = {
        .action = SETTLE_RETRY, .uses_try = true, .delay_ms = outcome->delay_ms};
    int64_t max_exceptions = outcome->is_no_exception ? 0 : count_or(payload->max_exceptions, 0);

    /* PHP's wait is in whole seconds, and has no jitter. */
    if (outcome->is_backoff && has_jitter(policy, payload))
        retry.delay_ms = backoff_ms(policy, payload, attempt);
    else if (outcome->is_backoff)
        retry.delay_ms += default_pause_ms(policy, payload, attempt, max_exceptions, now_ms);
    if (outcome->is_judged && outcome->ending != ENDING_FAIL)
        return retry;
    switch (outcome->ending) {
    case ENDING_DONE:
        return (struct verdict){.action = SETTLE_DONE, .uses_try = true};
    case ENDING_UNSTARTED:
        return (struct verdict){.action = SETTLE_RETURN};
    case ENDING_RELEASE:
    case ENDING_HOLD:
        return (struct verdict){.action = SETTLE_RETRY, .delay_ms = outcome->delay_ms};
    case ENDING_REFUSED:
        return (struct verdict){.action = SETTLE_FAIL};
    case ENDING_FAIL:
        return failure;
    case ENDING_RETRY:
        break;
    case ENDING_TIMEOUT:
    case ENDING_ERROR:
        if (outcome->ending == ENDING_TIMEOUT &&
            span_equals(payload->fail_on_timeout, SPAN("true")))
            return failure;
        retry.delay_ms += backoff_ms(policy, payload, attempt) +
                          default_pause_ms(policy, payload, attempt, max_exceptions, now_ms);
        retry.max_exceptions = max_exceptions;
        break;
    }
    return policy_admit(policy, payload, attempt + 1, now_ms + 1) == ADMITTED ? retry : failure;
}
