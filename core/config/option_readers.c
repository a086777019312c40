#include "core/config/options.h"

#include "base/clock.h"
#include "base/moment.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/job/backoff.h"
#include "proto/keys.h"

#include <strings.h>

typedef int number_reader(struct span text, int64_t *number, struct error *error);

int option_any_text(const char *text, void *field, UNUSED struct error *error)
{
    *(const char **)field = text;
    return 0;
}

int option_text(const char *text, void *field, struct error *error)
{
    return *text ? option_any_text(text, field, error) : fail(error, EX_USAGE, "it is empty");
}

int option_switch(const char *text, void *field, struct error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *(bool *)field = i % 2;
            return 0;
        }
    }
    return fail(error, EX_USAGE, "\"%s\" is neither true nor false", text);
}

static int positive_parse(struct span text, int64_t *number, struct error *error)
{
    if (span_to_count(span_trim(text), number) && *number > 0)
        return 0;
    return fail(error, EX_USAGE, "\"%.*s\" is not a whole number of 1 or more", SPAN_ARGS(text));
}

int option_count(const char *text, void *field, struct error *error)
{
    if (span_to_count(span_trim(span_of(text)), field))
        return 0;
    return fail(error, EX_USAGE, "\"%s\" is not a whole number of 0 or more", text);
}

int option_positive(const char *text, void *field, struct error *error)
{
    return positive_parse(span_of(text), field, error);
}

int option_duration(const char *text, void *field, struct error *error)
{
    return duration_parse(span_of(text), field, error);
}

int option_size(const char *text, void *field, struct error *error)
{
    return size_parse(span_of(text), field, error);
}

int option_moment(const char *text, void *field, struct error *error)
{
    return moment_parse(text, unix_ms(), field, error);
}

static int list_parse(const char *text, number_reader *read, struct number_list *list,
                      struct error *error)
{
    struct span item;

    *list = (struct number_list){.text = text, .parse = read};
    for (struct span rest = span_of(text); span_split(&rest, ',', &item); list->count++)
        if (read(item, &(int64_t){0}, error) < 0)
            return -1;
    return 0;
}

int option_backoff(const char *text, void *field, struct error *error)
{
    struct backoff *backoff = field;
    const char *dots = strstr(text, "..");

    *backoff = (struct backoff){0};
    if (!dots)
        return list_parse(text, duration_parse, &backoff->list_ms, error);
    if (duration_parse(span_between(text, dots), &backoff->first_ms, error) < 0 ||
        duration_parse(span_of(dots + 2), &backoff->last_ms, error) < 0)
        return -1;
    if (backoff->first_ms == 0 || backoff->first_ms > backoff->last_ms)
        return fail(error, EX_USAGE, "\"%s\": a range starts above 0 and goes up, as in 1s..1h",
                    text);
    return 0;
}

int option_positives(const char *text, void *field, struct error *error)
{
    return list_parse(text, positive_parse, field, error);
}

int option_queue(const char *text, void *field, struct error *error)
{
    if (strchr(text, ',') || span_trim(span_of(text)).size != strlen(text))
        return fail(error, EX_USAGE, "\"%s\": give one queue, with no comma or outer space", text);
    return option_queues(text, field, error);
}

int option_queues(const char *text, void *field, struct error *error)
{
    struct span name;

    for (struct span rest = span_of(text); span_split(&rest, ',', &name);) {
        const char *problem = queue_name_problem(span_trim(name));
        if (problem)
            return fail(error, EX_USAGE, "\"%.*s\": %s", SPAN_ARGS(utf8_head(name, 80)), problem);
    }
    return option_any_text(text, field, error);
}
