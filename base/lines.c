#include "base/lines.h"

static void drop_spent(struct lines *lines)
{
    if (lines->is_spent)
        buffer_clear(&lines->partial);
    lines->is_spent = false;
}

bool lines_next(struct lines *lines, struct span *input, struct span *line)
{
    drop_spent(lines);
    if (input->size == 0)
        return false;

    size_t room = lines->limit - lines->partial.size;
    const char *stop = memchr(input->data, lines->separator, span_head(*input, room + 1).size);
    if (!stop && input->size <= room) {
        buffer_add(&lines->partial, *input);
        input->size = 0;
        return false;
    }

    *line = stop ? span_between(input->data, stop) : span_head(*input, room);
    *input = span_after(*input, line->size + (stop != NULL));
    lines->is_cut = !stop;
    if (lines->partial.size > 0) {
        buffer_add(&lines->partial, *line);
        *line = buffer_span(&lines->partial);
        lines->is_spent = true;
    }
    return true;
}

bool lines_last(struct lines *lines, struct span *line)
{
    drop_spent(lines);
    *line = buffer_span(&lines->partial);
    lines->is_cut = false;
    lines->is_spent = true;
    return line->size > 0;
}

void lines_free(struct lines *lines)
{
    buffer_free(&lines->partial);
}
