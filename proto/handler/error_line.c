#include "proto/handler/error_line.h"

#include "base/text.h"

#include <ctype.h>

enum {
    MAX_LINE_BYTES = 4096, /* that are looked at */
    /* A program that says more than this after an error has got over it. */
    MAX_LATER_LINES = 50,
};

static bool starts_with_any(struct span line, const char *const *starts)
{
    while (*starts && !span_starts_with(line, span_of(*starts)))
        starts++;
    return *starts;
}

static struct span after_mark(struct span line, const char *mark)
{
    const char *at = span_find(line, span_of(mark));
    return at ? span_between(at + strlen(mark), span_end(line)) : NO_SPAN;
}

static bool is_indented(struct span line)
{
    return line.size > 0 && isspace((unsigned char)line.data[0]);
}

/* Python draws a line down the left of an exception group. */
static struct span without_margin(struct span line)
{
    return span_starts_with(line, SPAN("  ")) && span_starts_with(span_trim(line), SPAN("| "))
               ? after_mark(line, "| ")
               : line;
}

/* As Node and Java write them, right below the error. */
static bool is_call_frame(struct span line)
{
    return is_indented(line) && span_starts_with(span_trim(line), SPAN("at "));
}

/* An empty line, a frame of a stack trace, or its heading or footer. */
static bool is_surrounding(struct span line)
{
    static const char *const starts[] = {"Stack trace:",  "PHP Stack trace:", "Node.js v",
                                         "goroutine ",    "exit status ",     "note: run with",
                                         "Did you mean?", "Traceback (most",  NULL};
    bool is_php_frame =
        line.size > 1 && line.data[0] == '#' && isdigit((unsigned char)line.data[1]);
    bool has_word = false;

    for (size_t i = 0; i < line.size && !has_word; i++)
        has_word = isalnum((unsigned char)line.data[i]) || line.data[i] & 0x80;
    return !has_word || is_php_frame || starts_with_any(line, starts) || is_call_frame(line) ||
           line.data[0] == '\t';
}

/* As in "TypeError: ...", "Error [ERR_X]: ..." or "java.io.IOException". */
static bool starts_with_error_class(struct span line)
{
    size_t size = 0;

    while (size < line.size && line.data[size] != ':' && line.data[size] != ' ')
        size++;
    struct span word = span_head(line, size), rest = span_after(line, size);
    return (span_ends_with(word, SPAN("Error")) || span_ends_with(word, SPAN("Exception"))) &&
           (rest.size == 0 || *rest.data == ':' || span_starts_with(rest, SPAN(" [")));
}

/* From "PHP Fatal error:  Uncaught Class: message in /file.php:12", without the file. */
static struct span php_error(struct span line)
{
    struct span error = span_trim(after_mark(line, "Fatal error: "));

    if (span_starts_with(line, SPAN("PHP Parse error: ")) ||
        span_starts_with(line, SPAN("Parse error: ")))
        error = span_trim(after_mark(line, "Parse error: "));
    else if (span_starts_with(line, SPAN("Next ")) && span_find(line, SPAN(".php:")))
        error = after_mark(line, "Next ");
    else if (span_starts_with(error, SPAN("Uncaught ")))
        error = after_mark(error, "Uncaught ");

    const char *place = NULL;
    for (struct span rest = error; (rest = after_mark(rest, " in /")).data;)
        place = rest.data - strlen(" in /");
    return place ? span_between(error.data, place) : error;
}

/* From "job.rb:3:in `run': message (Class)". The frames below it are indented. */
static struct span ruby_error(struct span line)
{
    struct span method = after_mark(line, ":in ");
    bool is_first = method.size > 0 && !is_indented(line);

    return is_first && (*method.data == '`' || *method.data == '\'') ? after_mark(method, "': ")
                                                                     : NO_SPAN;
}

/* The error, if this line is one by its own look. */
static struct span stated_error(struct span line)
{
    static const char *const starts[] = {
        "panic: ", "fatal error: ", "FATAL ERROR: ", "Fatal Python error: ", NULL};

    if (span_starts_with(line, SPAN("Exception in thread \"")))
        return after_mark(line, "\" ");
    if (span_starts_with(line, SPAN("Caused by: ")))
        return after_mark(line, "Caused by: ");
    if (span_starts_with(span_trim(line), SPAN("[cause]: ")))
        return after_mark(line, "[cause]: ");
    if (starts_with_any(line, starts) || starts_with_error_class(line))
        return line;

    struct span error = php_error(line);
    return error.size > 0 ? error : ruby_error(line);
}

/* Python and Rust state an error in any form, in the next line that is not indented. */
static bool announces_error(struct span line)
{
    return (span_starts_with(line, SPAN("  File \"")) && span_find(line, SPAN(", in "))) ||
           (span_starts_with(line, SPAN("thread '")) && span_ends_with(line, SPAN(":")));
}

static bool take(struct error_finder *finder, int fd, struct span line, bool is_stated)
{
    buffer_clear(&finder->line);
    buffer_add(&finder->line, span_trim(line));
    finder->is_stated = is_stated;
    finder->fd = fd;
    finder->later_lines = 0;
    return true;
}

/* Buffered output comes after the error that ended its program, but on another descriptor. */
static bool read_text(struct error_finder *finder, int fd, struct span line)
{
    finder->later_lines += fd == finder->fd && !is_indented(line);
    return (!finder->is_stated || finder->later_lines > MAX_LATER_LINES) &&
           take(finder, fd, line, false);
}

bool error_finder_read(struct error_finder *finder, int fd, struct span line)
{
    enum error_forecast forecast = finder->forecast;

    line = without_margin(utf8_head(line, MAX_LINE_BYTES));
    if (is_surrounding(line)) {
        finder->is_stated |= fd == finder->fd && is_call_frame(line);
        return false;
    }
    /* Python reports so what goes wrong as it cleans up, often after the real error. */
    if (span_starts_with(line, SPAN("Exception ignored "))) {
        finder->forecast = FORECAST_IGNORED_ERROR;
        return false;
    }
    if (forecast != FORECAST_NOTHING && !is_indented(line)) {
        finder->forecast = FORECAST_NOTHING;
        return forecast == FORECAST_ERROR && take(finder, fd, line, true);
    }
    if (forecast == FORECAST_IGNORED_ERROR)
        return false;
    if (announces_error(line))
        finder->forecast = FORECAST_ERROR;

    struct span error = stated_error(line);
    return error.size > 0 ? take(finder, fd, error, true) : read_text(finder, fd, line);
}

void error_finder_free(struct error_finder *finder)
{
    buffer_free(&finder->line);
}

void error_line_add(struct buffer *out, struct span output)
{
    struct error_finder finder = {0};

    for (struct span line; span_split(&output, '\n', &line);)
        error_finder_read(&finder, 0, line);
    buffer_add(out, buffer_span(&finder.line));
    error_finder_free(&finder);
}
