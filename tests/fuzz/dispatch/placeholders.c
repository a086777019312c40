/* Any text is filled or refused, and for a line it stays as it is unless it has a placeholder. */
#include "dispatch/placeholders.h"
#include "fuzz.h"

static bool is_parallels(const struct error *error)
{
    return strstr(error->message, " is GNU parallel's");
}

static void fuzz(struct span input)
{
    const struct span names[] = {SPAN("file"), SPAN("")}, cells[] = {SPAN("a/b.c"), SPAN("")};
    struct buffer out = {0};
    struct error error;

    int count =
        placeholders_fill(&out, input, IN_COMMAND, &(struct item){.text = cells[0]}, &error);
    require(count >= 0 || is_parallels(&error));
    require(count != 0 || span_equals(buffer_span(&out), input));
    if (placeholders_fill(&out, input, IN_VALUE, &(struct item){.row = {names, cells, 2}}, &error) <
        0)
        require(strstr(error.message, " is no column") || is_parallels(&error));
    buffer_free(&out);
}
