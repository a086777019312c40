#include "ctl/verbs/verb.h"

#include "base/text.h"
#include "proto/keys.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

char **chosen_queues(const struct invocation *call, const char *fallback, struct error *error)
{
    const char *list = call->queues ? call->queues : fallback;
    return list ? queue_names_split(list, &(size_t){0}) : queues_find(call->store, error);
}

void verb_sleep(const struct invocation *call, int64_t ms)
{
    event_base_loopexit(call->base, &(struct timeval){ms / 1000, ms % 1000 * 1000});
    event_base_dispatch(call->base);
}

void verb_warn(const char *format, ...)
{
    struct error warning = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    error_report(&warning);
}

int confirm(const struct invocation *call, struct error *error, const char *question, ...)
{
    char text[512];
    va_list arguments;

    if (call->is_forced)
        return 0;
    va_start(arguments, question);
    vsnprintf(text, sizeof text, question, arguments);
    va_end(arguments);
    if (!isatty(STDIN_FILENO))
        return fail(error, EX_USAGE, "%s? There is no terminal to ask on: add --force", text);

    struct buffer prompt = {0};
    text_add_printable(&prompt, span_of(text));
    fprintf(stderr, "%s? [y/N] ", buffer_text(&prompt));
    buffer_free(&prompt);
    if (fgets(text, sizeof text, stdin) && (*text == 'y' || *text == 'Y'))
        return 0;
    return fail(error, EX_CHECK_FAILED, "nothing was changed");
}

void print_count(const struct invocation *call, int64_t count, const char *participle)
{
    if (call->is_json)
        output_json(JSON_OBJECT_OF({participle, json_integer(count)}));
    else
        printf("%" PRId64 " job%s %s\n", count, count == 1 ? "" : "s", participle);
}
