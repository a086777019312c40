/* A handler's bytes, cut anywhere, give bounded lines and sane answers. */
#include "proto/handler/answer.h"
#include "base/lines.h"
#include "fuzz.h"

enum {
    LIMIT = 40
};

static void check_line(struct span line)
{
    struct answer answer;

    require(line.size <= LIMIT && !span_find(line, SPAN("\n")));
    for (int is_tagged = 0; is_tagged < 2; is_tagged++)
        if (!answer_parse(line, is_tagged, &answer))
            require(answer.delay_ms >= 0 && answer.tag >= 0 && answer.slots >= 0 &&
                    answer.percent >= 0 && answer.percent <= 100 && answer.text.size < line.size);
}

static void fuzz(struct span input)
{
    struct lines lines = {.limit = LIMIT, .separator = '\n'};
    size_t step = 1 + input.size % 7;
    size_t seen = 0;
    struct span line;

    for (size_t at = 0; at < input.size; at += step) {
        for (struct span read = span_head(span_after(input, at), step);
             lines_next(&lines, &read, &line); seen += line.size + !lines.is_cut)
            check_line(line);
    }
    if (lines_last(&lines, &line))
        check_line(line);
    require(seen + line.size == input.size);
    lines_free(&lines);
}
