#include "ctl/serve/routes/filters.h"

#include "base/clock.h"

struct job_filter exchange_filter(const struct exchange *exchange)
{
    return (struct job_filter){
        .name = exchange_text(exchange, "name"),
        .text = exchange_text(exchange, "text"),
        .tag = exchange_text(exchange, "tag"),
        .batch = exchange_text(exchange, "batch"),
        .group = exchange_text(exchange, "group"),
    };
}

int exchange_cursor(const struct exchange *exchange, struct job_cursor *cursor, struct error *error)
{
    const char *text = exchange_text(exchange, "cursor");

    *cursor = (struct job_cursor){.deadline_ms = monotonic_ms() + SLICE_MS};
    if (text && !cursor_parse(text, cursor))
        return fail(error, EX_USAGE, "\"cursor\" must come from an earlier reply");
    return 0;
}

void exchange_add_cursor(const struct exchange *exchange, const struct job_cursor *cursor)
{
    JSON_SET(exchange->reply, {"read", json_count(cursor->read_count)},
             {"cursor", cursor->is_at_end ? json_null() : json_string(cursor_text(cursor).text)});
}
