/* Routes for failed jobs. Those that search the store read a part of it for each request. */
#include "base/clock.h"
#include "ctl/serve/routes/app.h"
#include "ctl/serve/routes/cause.h"
#include "ctl/serve/routes/filters.h"
#include "ctl/serve/routes/routes.h"
#include "ctl/views/failed_job.h"

enum {
    MAX_GROUPS_PER_SLICE = 200,
    MAX_IDS = 1000,
    SHOWN_PAYLOAD_BYTES = 64 << 10,
};

/* Which failed jobs a request asks for, and the state of the walk that finds them. */
struct search {
    struct failed_walk walk;
    const char *wanted_job;
    const char *wanted_cause;
    int64_t until_ms; /* later failures are left alone, as the user has not seen them */
    bool is_past_until;

    json_t *view; /* of the job that the walk has come to, like the next two */
    struct buffer job;
    struct buffer cause;

    json_t *items; /* the rows or the groups of the reply */
};

static void search_init(struct search *search, const struct exchange *exchange)
{
    *search = (struct search){
        .walk = {.owner = search, .filter = exchange_filter(exchange), .needs_attempts = true},
        .wanted_job = exchange_text(exchange, "job"),
        .wanted_cause = exchange_text(exchange, "cause"),
        .until_ms = NEVER,
    };
}

/* Walks one slice of the store that the request names, and sets the reply's cursor. */
static int search_run(struct search *search, struct exchange *exchange, struct error *error)
{
    if (is_for_app(exchange))
        return app_walk_page(exchange, &search->walk, error);
    if (exchange_cursor(exchange, &search->walk.cursor, error) < 0 ||
        exchange_count(exchange, "until", &search->until_ms, error) < 0)
        return -1;

    int status = failed_walk(exchange->queue, &search->walk, error);
    search->walk.cursor.is_at_end |= search->is_past_until && !search->walk.is_newest_first;
    exchange_add_cursor(exchange, &search->walk.cursor);
    return status;
}

static void search_free(struct search *search)
{
    json_decref(search->view);
    buffer_free(&search->job);
    buffer_free(&search->cause);
}

/* Removes NULs and fills an empty text, so that a URL's parameter can name every group. */
static void make_nameable(struct buffer *text, struct span if_empty)
{
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == '\0')
            text->data[i] = ' ';
    if (text->size == 0)
        buffer_add(text, if_empty);
}

static bool is_wanted(const char *wanted, const struct buffer *text)
{
    return !wanted || span_equals(span_of(wanted), buffer_span(text));
}

static bool search_takes(struct search *search, const struct failed_record *record)
{
    json_decref(search->view);
    search->view = failed_job_view(record);
    buffer_clear(&search->job);
    buffer_clear(&search->cause);
    buffer_add(&search->job, json_get_text(search->view, "job"));
    cause_add_with_error(&search->cause, json_get_text(search->view, "reason"),
                         json_get_text(search->view, "error"));
    make_nameable(&search->job, SPAN("(no name)"));
    make_nameable(&search->cause, SPAN("(no reason)"));
    search->is_past_until = record->failed_at_ms > search->until_ms;
    return !search->is_past_until && is_wanted(search->wanted_job, &search->job) &&
           is_wanted(search->wanted_cause, &search->cause);
}

static int search_backwards(struct exchange *exchange,
                            enum failed_choice (*choose)(void *, const struct failed_record *),
                            struct error *error)
{
    struct search search;

    search_init(&search, exchange);
    search.walk.choose = choose;
    search.walk.is_newest_first = true;
    search.items = exchange_add_list(exchange, "items");

    int status = search_run(&search, exchange, error);
    search_free(&search);
    return status;
}

static enum failed_choice list_record(void *owner, const struct failed_record *record)
{
    struct search *search = owner;

    if (!search_takes(search, record))
        return FAILED_KEEP;
    if (json_array_size(search->items) == ROWS_PER_PAGE)
        return FAILED_STOP;
    json_object_del(search->view, "queue");
    json_object_del(search->view, "data");
    json_array_append(search->items,
                      JSON_SET(search->view, {"job", json_text(buffer_span(&search->job))}));
    return FAILED_KEEP;
}

int answer_failed(struct exchange *exchange, struct error *error)
{
    return search_backwards(exchange, list_record, error);
}

static enum failed_choice group_record(void *owner, const struct failed_record *record)
{
    struct search *search = owner;
    json_t *group;

    if (!search_takes(search, record))
        return FAILED_KEEP;

    struct span job = buffer_span(&search->job), cause = buffer_span(&search->cause);
    for (size_t i = 0; (group = json_array_get(search->items, i)); i++)
        if (span_equals(json_get_text(group, "cause"), cause) &&
            span_equals(json_get_text(group, "job"), job))
            break;
    if (!group) {
        if (json_array_size(search->items) == MAX_GROUPS_PER_SLICE)
            return FAILED_STOP;
        group = JSON_OBJECT_OF({"job", json_text(job)}, {"cause", json_text(cause)},
                               {"count", json_count(0)},
                               {"newest_ms", json_count(record->failed_at_ms)});
        json_array_append_new(search->items, group);
    }
    JSON_SET(group, {"count", json_count(json_get_count(group, "count") + 1)},
             {"oldest_ms", json_count(record->failed_at_ms)});
    return FAILED_KEEP;
}

int answer_causes(struct exchange *exchange, struct error *error)
{
    return search_backwards(exchange, group_record, error);
}

static enum failed_choice pick_record(void *owner, const struct failed_record *record)
{
    struct search *search = owner;

    if (search_takes(search, record))
        return FAILED_PICK;
    return search->is_past_until ? FAILED_STOP : FAILED_KEEP;
}

/* Oldest first, so that retried jobs keep their order. */
static int act_on_matches(struct exchange *exchange, enum failed_action action, struct error *error)
{
    struct search search;

    if (!exchange_text(exchange, "until"))
        return fail(error, EX_USAGE, "say which jobs, with \"id\" or \"until\"");

    search_init(&search, exchange);
    search.walk.choose = pick_record;
    search.walk.action = action;
    search.walk.needs_attempts = search.wanted_cause;
    int status = search_run(&search, exchange, error);
    JSON_SET(exchange->reply, {"count", json_count(search.walk.acted_count)});
    search_free(&search);
    return status;
}

/* Pairs each "id" with a "failed_at_ms", if there are any. Returns how many, or -1. */
static int read_failures(const struct exchange *exchange, struct failure failures[MAX_IDS],
                         struct error *error)
{
    int id_count = 0, time_count = 0;
    const struct evkeyval *parameter;

    TAILQ_FOREACH (parameter, &exchange->parameters, next) {
        struct span value = span_of(parameter->value);
        bool is_id = strcmp(parameter->key, "id") == 0;

        if (!is_id && strcmp(parameter->key, "failed_at_ms") != 0)
            continue;
        if ((is_id ? id_count : time_count) == MAX_IDS)
            return fail(error, EX_USAGE, "name %d jobs at most", MAX_IDS);
        if (is_id)
            failures[id_count++].id = value;
        else if (!span_to_count(value, &failures[time_count++].failed_at_ms))
            return fail(error, EX_USAGE, "\"failed_at_ms\" must be a whole number");
    }
    if (time_count > 0 && time_count != id_count)
        return fail(error, EX_USAGE, "give one \"failed_at_ms\" for each \"id\"");
    return id_count;
}

static int act(struct exchange *exchange, enum failed_action action, struct error *error)
{
    struct failure failures[MAX_IDS] = {0};
    int64_t acted_count = 0;
    int count = read_failures(exchange, failures, error);

    if (count <= 0)
        return count < 0 ? -1 : act_on_matches(exchange, action, error);

    int status =
        is_for_app(exchange)
            ? app_act(exchange, action, failures, (size_t)count, &acted_count, error)
            : failed_act(exchange->queue, action, failures, (size_t)count, &acted_count, error);
    int64_t refused_count = larger(0, json_get_count(exchange->reply, "refused"));
    JSON_SET(exchange->reply, {"count", json_count(acted_count)},
             {"gone", json_count(count - acted_count - refused_count)});
    return status;
}

int answer_retry(struct exchange *exchange, struct error *error)
{
    return act(exchange, FAILED_RETRY, error);
}

int answer_forget(struct exchange *exchange, struct error *error)
{
    return act(exchange, FAILED_FORGET, error);
}

static void add_record(void *owner, const struct failed_record *record)
{
    static const struct column columns[] = {
        {"job", "job", CELL_PLAIN},
        {"reason", "reason", CELL_PLAIN},
        {"error", "error", CELL_PLAIN},
        {"tags", "tags", CELL_PLAIN},
        {"failed_at_ms", "failed_at_ms", CELL_PLAIN},
        {"payload", "payload", CELL_PLAIN},
        {"payload_bytes", "payload_bytes", CELL_PLAIN},
        {"is_cut", "is_cut", CELL_PLAIN},
        {"exception", "exception", CELL_PLAIN},
        {"attempts", "attempts", CELL_PLAIN},
        {"attempts_left_out", "attempts_left_out", CELL_PLAIN},
        {0},
    };

    struct exchange *exchange = owner;

    json_decref(exchange->reply);
    exchange->reply = columns_select(columns, failed_job_details(record, SHOWN_PAYLOAD_BYTES));
}

static void add_payload(void *owner, const struct failed_record *record)
{
    buffer_add(((struct exchange *)owner)->out, record->payload);
}

static int read_record(struct exchange *exchange,
                       void (*add)(void *owner, const struct failed_record *record),
                       struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    if (!id)
        return -1;

    int found = is_for_app(exchange)
                    ? app_read(exchange, id, add, error)
                    : failed_read(exchange->queue, span_of(id), add, exchange, error);
    if (found == 0)
        return fail(error, EX_CHECK_FAILED, "no failed job has the id %s", id);
    return found < 0 ? -1 : 0;
}

int answer_failure(struct exchange *exchange, struct error *error)
{
    return read_record(exchange, add_record, error);
}

int answer_payload(struct exchange *exchange, struct error *error)
{
    if (exchange_text(exchange, "state"))
        return answer_unfinished_payload(exchange, error);
    return read_record(exchange, add_payload, error);
}
