/* What is kept about a failure, as JSON. Every text in it is bounded. */
#pragma once

#include "base/buffer.h"

enum {
    RECORD_TEXT_BYTES = 1024,
    RECORD_PREVIEW_BYTES = 160,
    RECORD_BRIEF_BYTES = 100,
};

struct attempt_record {
    int64_t number;
    struct span cause;
    struct span host;
    int64_t duration_ms; /* negative if unknown */
    int64_t ended_ms;    /* Unix time */
    struct span output;
    struct span error; /* the line of the whole output that says what went wrong */
};

/*
 * Adds {"attempt":N,"cause":...,"host":...,"duration":...,"ended_at":...,"output":...} and LF. It
 * has "is_output_cut":true if that is only the output's end, and then also "error".
 */
void record_add_attempt(struct buffer *out, const struct attempt_record *attempt);

/*
 * Adds what tells a job from others of its name, as a short line for people: its command, or its
 * data. Nothing for no data, or for a serialized object of Laravel's.
 */
void record_add_preview(struct buffer *out, struct span job, struct span data);

/* Adds {"job":...,"reason":...,"data":...}, the last as record_add_preview has it. */
void record_add_summary(struct buffer *out, struct span job, struct span data, struct span reason);

/* Adds {"job":...,"reason":...} for a full Redis. The reason is short, and says why. */
void record_add_brief_summary(struct buffer *out, struct span job, struct span reason);
