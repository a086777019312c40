#include "ctl/views/error_line.h"

#include <ctype.h>

/* Of the lines with the highest rank, the last is the error. */
enum rank {
    RANK_TEXT,
    RANK_ERROR,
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
    return !has_word || is_php_frame || starts_with_any(line, starts) ||
           (isspace((unsigned char)line.data[0]) &&
            span_starts_with(span_trim(line), SPAN("at "))) ||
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

    if (span_starts_with(line, SPAN("Next ")) && span_find(line, SPAN(".php:")))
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
    bool is_first = method.size > 0 && !isspace((unsigned char)line.data[0]);

    return is_first && (*method.data == '`' || *method.data == '\'') ? after_mark(method, "': ")
                                                                     : NO_SPAN;
}

/* The error, if this line is one by its own look. */
static struct span stated_error(struct span line)
{
    static const char *const go_starts[] = {"panic: ", "fatal error: ", NULL};

    if (span_starts_with(line, SPAN("Exception in thread \"")))
        return after_mark(line, "\" ");
    if (span_starts_with(line, SPAN("Caused by: ")))
        return after_mark(line, "Caused by: ");
    if (starts_with_any(line, go_starts) || starts_with_error_class(line))
        return line;

    struct span error = php_error(line);
    return error.size > 0 ? error : ruby_error(line);
}

/* Python and Rust state an error in any form, in the next line that is not indented. */
static bool announces_error(struct span line)
{
    return span_starts_with(line, SPAN("  File \"")) ||
           (span_starts_with(line, SPAN("thread '")) && span_ends_with(line, SPAN(":")));
}

struct span error_line_in(struct span output)
{
    struct span best = SPAN("");
    enum rank best_rank = RANK_TEXT;
    bool is_announced = false;

    for (struct span line; span_split(&output, '\n', &line);) {
        if (is_surrounding(line))
            continue;

        bool is_awaited = is_announced && !isspace((unsigned char)line.data[0]);
        struct span error = is_awaited ? line : stated_error(line);
        enum rank rank = error.size > 0 ? RANK_ERROR : RANK_TEXT;
        if (rank >= best_rank) {
            best = span_trim(rank == RANK_ERROR ? error : line);
            best_rank = rank;
        }
        is_announced = (is_announced && !is_awaited) || announces_error(line);
    }
    return best;
}
