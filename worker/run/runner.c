#include "worker/run/runner.h"

struct outcome outcome_of_answer(const struct answer *answer)
{
    static const struct {
        enum ending ending;
        const char *default_text;
    } meanings[] = {
        [ANSWER_DONE] = {ENDING_DONE, ""},
        [ANSWER_ERROR] = {ENDING_ERROR, "the handler reported an error"},
        [ANSWER_FAIL] = {ENDING_FAIL, "the handler failed the job"},
        [ANSWER_RELEASE] = {ENDING_RELEASE, ""},
        [ANSWER_HOLD] = {ENDING_HOLD, ""},
        [ANSWER_RETRY] = {ENDING_RETRY, "the handler asked for a retry"},
    };

    return (struct outcome){
        .ending = meanings[answer->verb].ending,
        .delay_ms = answer->delay_ms,
        .text = answer->text.size > 0 ? answer->text : span_of(meanings[answer->verb].default_text),
    };
}

struct outcome outcome_of_end(const struct process_end *end)
{
    struct outcome outcome = {.ending = ENDING_ERROR, .text = span_of(end->description)};

    if (end->cause == PROCESS_TIMED_OUT)
        outcome.ending = ENDING_TIMEOUT;
    if (end->cause == PROCESS_STOPPED)
        outcome.text = SPAN("the worker had to stop it");
    if (end->cause == PROCESS_STOPPED || end->cause == PROCESS_NOT_STARTED)
        outcome.ending = ENDING_UNSTARTED;
    return outcome;
}
