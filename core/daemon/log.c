#include "core/daemon/log.h"

#include "base/clock.h"
#include "base/text.h"
#include "core/cli/terminal.h"
#include "core/daemon/log_sink.h"
#include "proto/json/value.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

const struct option_table log_options = {
    "The log:",
    (const struct option_spec[]){
        {"log", "FILE", option_text, offsetof(struct log_settings, path),
         "Append to FILE, not stdout. Follows rotation, and takes strftime fields", 0},
        {"json", NULL, option_switch, offsetof(struct log_settings, is_json), "Log JSON Lines", 0},
        {"quiet", NULL, option_switch, offsetof(struct log_settings, is_quiet),
         "Log only the program's own warnings and errors", 'q'},
        {0},
    },
};

static const char *const level_names[] = {
    [LOG_LEVEL_INFO] = "info",
    [LOG_LEVEL_WARNING] = "warning",
    [LOG_LEVEL_ERROR] = "error",
};

static struct {
    struct log_sink *sink;
    struct log_settings settings;
    bool has_colour;
} the_log;

static void report_dropped_lines(size_t dropped)
{
    log_warning("%zu lines were dropped, because the log could not be written", dropped);
}

int log_open(struct event_base *base, const struct log_settings *settings, struct error *error)
{
    the_log.settings = *settings;
    the_log.has_colour = !settings->path && terminal_wants_colour(STDOUT_FILENO);
    the_log.sink = log_sink_open(base, settings->path, report_dropped_lines, error);
    return the_log.sink ? 0 : -1;
}

void log_close(void)
{
    log_sink_close(the_log.sink);
    the_log.sink = NULL;
}

bool log_is_quiet(void)
{
    return the_log.settings.is_quiet;
}

bool log_is_json(void)
{
    return the_log.settings.is_json;
}

bool log_is_congested(void)
{
    return the_log.sink && log_sink_is_congested(the_log.sink);
}

/* A line is written for every job, so this goes straight to the buffer and not through jansson. */
static void add_json(struct buffer *out, enum log_level level, const struct log_field *fields,
                     size_t count)
{
    buffer_add(out, SPAN("{\"timestamp\":\""));
    clock_add_timestamp(out, unix_ms());
    buffer_add(out, SPAN("\",\"level\":"));
    value_add_string(out, span_of(level_names[level]));

    for (const struct log_field *field = fields; field < fields + count; field++) {
        if (!field->name || !field->value.data)
            continue;
        buffer_add(out, SPAN(",\""));
        buffer_add(out, span_of(field->name));
        buffer_add(out, SPAN("\":"));
        if (field->is_json)
            buffer_add(out, field->value);
        else
            value_add_string(out, field->value);
    }
    buffer_add(out, SPAN("}\n"));
}

static void add_text(struct buffer *out, const struct log_field *fields, size_t count)
{
    clock_add_timestamp(out, unix_ms());
    for (const struct log_field *field = fields; field < fields + count; field++) {
        if (!field->before || !field->value.data)
            continue;
        bool is_coloured = the_log.has_colour && field->colour;
        buffer_add(out, span_of(field->before));
        if (is_coloured)
            buffer_add(out, span_of(field->colour));
        text_add_printable(out, field->value);
        if (is_coloured)
            buffer_add(out, SPAN(COLOUR_OFF));
        buffer_add(out, span_of(field->after));
    }
    buffer_add_byte(out, '\n');
}

void log_fields(enum log_level level, const struct log_field *fields, size_t count)
{
    if (!the_log.sink || (level == LOG_LEVEL_INFO && log_is_quiet()))
        return;

    struct buffer *out = log_sink_next_line(the_log.sink);
    if (out && log_is_json())
        add_json(out, level, fields, count);
    else if (out)
        add_text(out, fields, count);
}

void log_message(enum log_level level, const char *format, ...)
{
    char message[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    const struct log_field fields[] = {
        {.value = level == LOG_LEVEL_INFO ? NO_SPAN : span_of(level_names[level]),
         .before = " ",
         .after = ":",
         .colour = level == LOG_LEVEL_ERROR ? COLOUR_RED : COLOUR_YELLOW},
        {.name = "message", .value = span_of(message), .before = " "},
    };
    log_fields(level, fields, COUNT_OF(fields));
}
