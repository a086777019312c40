#include "proto/job/flow.h"

#include "proto/json/scan.h"
#include "proto/json/value.h"

#define CUT_MARK "\n[cut at 64 KiB]\n"

static const struct {
    const char *name;
    const char *starts; /* the bytes that a value of its type may start with */
} forms[FLOW_MEMBER_COUNT] = {
    [FLOW_UNIQUE] = {"unique", "\""},     [FLOW_BATCH] = {"batch", "\""},
    [FLOW_KEEP] = {"keep", "0123456789"}, [FLOW_ROOT] = {"root", "\""},
    [FLOW_THEN] = {"then", "["},          [FLOW_CATCH] = {"catch", "\""},
    [FLOW_FINALLY] = {"finally", "\""},   [FLOW_RESULT] = {"result", "\""},
    [FLOW_ERROR] = {"error", "\""},       [FLOW_DEBOUNCE] = {"debounce", "t"},
};

struct flow flow_parse(struct span value)
{
    struct flow flow = {0};
    struct json_member member;

    if (!value.data)
        return flow;
    for (struct scanner scanner = scan_object(value); scan_next(&scanner, &member);)
        for (size_t i = 0; i < FLOW_MEMBER_COUNT; i++)
            if (span_equals(member.name, span_of(forms[i].name)) &&
                strchr(forms[i].starts, *member.value.data))
                flow.members[i] = member.value;
    return flow;
}

void flow_add(struct buffer *out, const struct flow *flow)
{
    size_t start = out->size;

    for (size_t i = 0; i < FLOW_MEMBER_COUNT; i++) {
        if (!flow->members[i].data)
            continue;
        buffer_printf(out, "%s\"%s\":", out->size == start ? ",\"flow\":{" : ",", forms[i].name);
        buffer_add(out, flow->members[i]);
    }
    if (out->size > start)
        buffer_add_byte(out, '}');
}

bool flow_has_steps(const struct flow *flow)
{
    const struct span *members = flow->members;
    return members[FLOW_THEN].data || members[FLOW_CATCH].data || members[FLOW_FINALLY].data;
}

bool flow_is_step(const struct flow *flow)
{
    return flow->members[FLOW_RESULT].data || flow->members[FLOW_ERROR].data;
}

bool flow_wants_result(const struct flow *flow)
{
    /* The sender of a skipped duplicate may wait for this unique job's result. */
    return flow->members[FLOW_KEEP].data || flow->members[FLOW_UNIQUE].data || flow_has_steps(flow);
}

void flow_add_result(struct buffer *result, struct span bytes)
{
    if (result->size > FLOW_RESULT_BYTES)
        return;

    size_t room = FLOW_RESULT_BYTES - result->size;
    buffer_add(result, span_head(bytes, room));
    if (bytes.size > room)
        buffer_add(result, SPAN(CUT_MARK));
}

static struct span string_of(struct buffer *space, struct span text)
{
    value_add_string(space, text);
    return buffer_span(space);
}

/* Takes the first of the names, and leaves the others as an array in `space`, if there are any. */
static struct span take_first(struct span *names, struct buffer *space)
{
    struct scanner scanner = scan_array(*names);
    struct json_member first;
    struct json_member second;

    if (!scan_next(&scanner, &first))
        return NO_SPAN;
    if (scan_next(&scanner, &second)) {
        buffer_add_byte(space, '[');
        buffer_add(space, span_between(second.value.data, span_end(*names)));
    }
    *names = space->size > 0 ? buffer_span(space) : NO_SPAN;
    return first.value;
}

struct flow_step flow_next_step(const struct flow *flow, struct span id, bool is_done,
                                struct span text)
{
    struct flow_step step = {.flow = *flow};
    struct span *next = step.flow.members;

    if (is_done && next[FLOW_THEN].data)
        step.name = take_first(&next[FLOW_THEN], &step.texts[0]);
    step.is_link = step.name.data;
    if (step.is_link) {
        next[FLOW_ROOT] = next[FLOW_ROOT].data ? next[FLOW_ROOT] : string_of(&step.texts[1], id);
    } else {
        bool is_caught = !is_done && flow->members[FLOW_CATCH].data;
        step.name = flow->members[is_caught ? FLOW_CATCH : FLOW_FINALLY];
        step.flow = (struct flow){0};
        next[FLOW_FINALLY] = is_caught ? flow->members[FLOW_FINALLY] : NO_SPAN;
        next[FLOW_ERROR] = flow->members[FLOW_ERROR]; /* from a catch to its finally */
    }
    if (step.name.data) {
        text.size -= span_ends_with(text, SPAN("\n"));
        next[is_done ? FLOW_RESULT : FLOW_ERROR] = string_of(&step.texts[2], text);
    }
    return step;
}

void flow_step_free(struct flow_step *step)
{
    for (size_t i = 0; i < COUNT_OF(step->texts); i++)
        buffer_free(&step->texts[i]);
}
