/* Laravel's decision table: whether a job may start, and what becomes of it afterwards. */
#pragma once

#include "core/config/options.h"
#include "core/store/lease/settle.h"
#include "proto/job/backoff.h"
#include "proto/job/payload.h"

/* The worker's flags, for jobs that do not bring their own. */
struct policy {
    int64_t tries;
    int64_t timeout_ms;
    struct backoff backoff;
};

enum ending {
    ENDING_DONE,
    ENDING_ERROR,
    ENDING_TIMEOUT,
    ENDING_FAIL,      /* the handler wants no more tries */
    ENDING_RELEASE,   /* not now; uses no try */
    ENDING_HOLD,      /* the same, and its group waits too */
    ENDING_RETRY,     /* like a release, but uses a try */
    ENDING_UNSTARTED, /* it could not start, or we had to stop it */
    ENDING_REFUSED,   /* it must not start: out of tries, or unreadable */
};

struct outcome {
    enum ending ending;
    int64_t delay_ms; /* asked for; after an error, on top of the backoff */
    struct span text; /* the cause, or the result */
    struct span output;
    struct span error;    /* the line of all its output that says what went wrong */
    bool is_judged;       /* the handler has applied the rules, and has recorded any failure */
    bool is_backoff;      /* of a judged one: the delay comes from those rules, not from the job */
    bool is_no_exception; /* an error that does not count towards maxExceptions */
};

struct verdict {
    enum settle_action action;
    bool uses_try;
    int64_t delay_ms;
    int64_t max_exceptions; /* 0 if this attempt does not count towards any */
    bool leaves_no_record;  /* of its failure */
};

enum admission {
    ADMITTED,
    OUT_OF_TRIES,
    OUT_OF_TIME,
};

/* Attempts count from 1, and times are Unix milliseconds. */
enum admission policy_admit(const struct policy *policy, const struct payload *payload,
                            int64_t attempt, int64_t now_ms);
struct verdict policy_judge(const struct policy *policy, const struct payload *payload,
                            int64_t attempt, const struct outcome *outcome, int64_t now_ms);

/* 0 for no limit, in both. */
int64_t policy_tries(const struct policy *policy, const struct payload *payload);
int64_t policy_timeout_ms(const struct policy *policy, const struct payload *payload);
