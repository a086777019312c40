#include "proto/handler/answer.h"

#include "proto/job/payload.h"

static const char *const verbs[] = {
    [ANSWER_READY] = "ready", [ANSWER_DONE] = "done",         [ANSWER_ERROR] = "error",
    [ANSWER_FAIL] = "fail",   [ANSWER_RELEASE] = "release",   [ANSWER_RETRY] = "retry",
    [ANSWER_HOLD] = "hold",   [ANSWER_PROGRESS] = "progress",
};

static struct span take_word(struct span *rest)
{
    struct span word = SPAN("");
    span_split(rest, ' ', &word);
    *rest = span_trim(*rest);
    return word;
}

const char *answer_parse(struct span line, bool is_tagged, struct answer *answer)
{
    struct span rest = span_trim(line);
    struct span verb = take_word(&rest);

    *answer = (struct answer){.slots = 1};
    while (!span_equals(verb, span_of(verbs[answer->verb])))
        if (++answer->verb == COUNT_OF(verbs))
            return "it starts with none of ready, done, error, fail, release, hold, retry and "
                   "progress";

    if (answer->verb == ANSWER_READY) {
        if (!is_tagged)
            return "only a resident handler says ready: start the worker with --resident";
        return rest.size == 0 || span_to_count(rest, &answer->slots) ? NULL
                                                                     : "N is not a whole number";
    }
    if (is_tagged && !span_to_count(take_word(&rest), &answer->tag))
        return "the job's tag must follow the first word";

    if (answer->verb == ANSWER_RELEASE || answer->verb == ANSWER_HOLD ||
        answer->verb == ANSWER_RETRY) {
        if (rest.size > 0 && !payload_seconds(take_word(&rest), &answer->delay_ms))
            return "SECONDS is not a number";
    } else if (answer->verb == ANSWER_PROGRESS) {
        if (!span_to_real(take_word(&rest), &answer->percent) || answer->percent < 0 ||
            answer->percent > 100)
            return "PERCENT is not a number from 0 to 100";
    }
    answer->text = rest;
    return NULL;
}
