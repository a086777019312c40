#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *error, int status, const char *format, ...)
{
    va_list arguments;

    error->status = status;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    char context[sizeof error->message / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(error, cause.status, "%s: %s", context, cause.message);
}

int error_report(const struct error *error)
{
    struct buffer text = {0};
    struct span line;

    for (struct span rest = span_of(error->message); span_split(&rest, '\n', &line);) {
        text_add_printable(&text, line);
        buffer_add_byte(&text, '\n');
    }
    fflush(stdout);
    fprintf(stderr, "%s: %s", program_invocation_short_name, buffer_text(&text));
    buffer_free(&text);
    return error->status;
}
