#include "worker/laravel/bridge.h"

#include "worker/run/runner.h"

static struct span take_word(struct span *rest)
{
    struct span word = SPAN("");

    span_split(rest, ' ', &word);
    return word;
}

static bool parse_own_answer(struct span rest, struct bridge_line *parsed)
{
    struct outcome *outcome = &parsed->outcome;
    struct span verb = take_word(&rest);

    if (!span_to_count(take_word(&rest), &parsed->tag))
        return false;
    if (span_equals(verb, SPAN("return"))) {
        *outcome = (struct outcome){ENDING_UNSTARTED,
                                    .text = SPAN("the application is restarting or paused")};
        return true;
    }
    if (span_equals(verb, SPAN("logged"))) {
        *outcome = (struct outcome){ENDING_FAIL, .text = rest, .is_judged = true};
        return true;
    }
    outcome->is_backoff = span_equals(verb, SPAN("backoff"));
    if (!(outcome->is_backoff || span_equals(verb, SPAN("again"))) ||
        !payload_seconds(take_word(&rest), &outcome->delay_ms))
        return false;
    outcome->ending = rest.size > 0 ? ENDING_ERROR : ENDING_RETRY;
    outcome->text = rest.size > 0 ? rest : SPAN("the job was released");
    outcome->is_judged = true;
    return true;
}

static bool parse_fallback(struct span rest, struct bridge_line *parsed)
{
    struct answer answer;

    if (answer_parse(rest, true, &answer))
        return parse_own_answer(rest, parsed);
    if (answer.verb == ANSWER_READY || answer.verb == ANSWER_PROGRESS)
        return false;
    parsed->tag = answer.tag;
    parsed->outcome = outcome_of_answer(&answer);
    return true;
}

static enum bridge_verb verb_named(struct span word)
{
    static const char *const names[] = {
        [BRIDGE_WAIT] = "wait",           [BRIDGE_SKIP] = "skip",
        [BRIDGE_FALLBACK] = "will",       [BRIDGE_CONFIRM] = "confirm",
        [BRIDGE_INTERRUPT] = "interrupt", [BRIDGE_UNTIMED] = "untimed",
        [BRIDGE_LOCKED] = "locked",       [BRIDGE_UNLOCKED] = "unlocked",
        [BRIDGE_STALE] = "stale",         [BRIDGE_RESTART] = "restart",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && span_equals(word, span_of(names[i])))
            return (enum bridge_verb)i;
    return BRIDGE_ANSWER;
}

bool bridge_line_parse(struct span line, struct bridge_line *parsed)
{
    struct span rest = span_trim(line);
    enum bridge_verb verb = verb_named(take_word(&rest));

    *parsed = (struct bridge_line){.verb = verb, .queues = rest};
    switch (verb) {
    case BRIDGE_ANSWER:
        return parse_own_answer(span_trim(line), parsed);
    case BRIDGE_FALLBACK:
        return parse_fallback(rest, parsed);
    case BRIDGE_CONFIRM:
    case BRIDGE_INTERRUPT:
    case BRIDGE_UNTIMED:
    case BRIDGE_UNLOCKED:
        return span_to_count(rest, &parsed->tag);
    case BRIDGE_LOCKED:
        return span_to_count(take_word(&rest), &parsed->tag) &&
               payload_seconds(rest, &parsed->outcome.delay_ms);
    case BRIDGE_WAIT:
    case BRIDGE_SKIP:
    case BRIDGE_STALE:
    case BRIDGE_RESTART:
        break;
    }
    return true;
}
