/* The lines that a handler writes to descriptor 3. */
#pragma once

#include "base/span.h"

enum {
    ANSWER_MAX_BYTES = 1 << 20
};

enum answer_verb {
    ANSWER_READY,
    ANSWER_DONE,
    ANSWER_ERROR,
    ANSWER_FAIL,
    ANSWER_RELEASE,
    ANSWER_HOLD,
    ANSWER_RETRY,
    ANSWER_PROGRESS,
};

struct answer {
    enum answer_verb verb;
    int64_t tag;
    int64_t slots;    /* ready */
    int64_t delay_ms; /* release, hold, retry */
    double percent;   /* progress */
    struct span text; /* the result, reason or note; may be empty */
};

/* A resident handler's lines are tagged, a one-shot's are not. Returns NULL, or what is wrong. */
const char *answer_parse(struct span line, bool is_tagged, struct answer *answer);
