#include "core/report/app_failed.h"

#include "base/clock.h"
#include "core/store/group/members.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* SQLite before 3.32 takes 999 values in a statement, and those picked are deleted in one. */
    LARGEST_PAGE = 900,
    /* Each is a query, a push and a deletion, and other questions wait meanwhile. */
    RETRIES_PER_PAGE = 50,
};

static json_t *json_texts(char *const *texts)
{
    json_t *array = texts ? json_array() : NULL;

    for (; texts && *texts; texts++)
        json_array_append_new(array, json_c_text(*texts));
    return array;
}

static json_t *json_if_given(const char *text)
{
    return text ? json_c_text(text) : NULL;
}

/* laravel/failed/FailedPages.php reads it. */
static json_t *page_question(const struct app_paging *paging)
{
    const struct app_failed_scope *scope = &paging->scope;
    const struct job_filter *filter = &paging->walk->filter;
    char **queues = scope->queues ? queue_names_split(scope->queues, &(size_t){0}) : NULL;
    json_t *question = JSON_OBJECT_OF(
        {"ask", json_string("page")}, {"ids", json_texts(scope->ids)},
        {"queues", json_texts(queues)}, {"is_only_redis", json_boolean(scope->is_only_redis)},
        {"text", json_if_given(filter->text)}, {"tag", json_if_given(filter->tag)},
        {"batch", json_if_given(filter->batch)}, {"cursor", json_if_given(paging->cursor)},
        {"until", json_count(paging->until)},
        {"is_newest_first", json_boolean(paging->walk->is_newest_first)},
        {"limit", json_count(LARGEST_PAGE)},
        {"wants_payloads", json_boolean(scope->wants_payloads || paging->walk->needs_payload ||
                                        filter_needs_payload(filter))},
        {"wants_exceptions", json_boolean(scope->wants_payloads || filter->text)});

    texts_free(queues);
    return question;
}

static bool is_taken(const struct app_paging *paging, const struct failed_record *record,
                     const json_t *row)
{
    struct job_filter filter = paging->walk->filter;
    const char *queues = paging->scope.queues;
    struct key_space space = store_key_space(paging->store);

    if (json_object_get(row, "is_in_batch"))
        filter.batch = NULL;
    return (!queues || queue_is_listed(&space, span_of(queues), span_of(record->queue->name))) &&
           failed_filter_takes(&filter, record);
}

/* A failure stops the walk at this record, and is reported at the end of the step. */
static void match_group(struct app_paging *paging, struct failed_record *record)
{
    struct store_queue *queue = store_queue_new(paging->store, record->queue->name);

    paging->has_failed = group_match(queue, paging->walk->filter.group, &record->payload, 1,
                                     &record->is_in_group, &paging->failure) < 0;
    paging->has_stopped = paging->has_failed;
    store_queue_free(queue);
}

static void visit_row(struct app_paging *paging, const json_t *row)
{
    struct store_queue queue = {.name = (char *)json_get_text(row, "queue").data};
    struct buffer summary = {0};

    json_write(&summary, JSON_OBJECT_OF({"job", json_text(json_get_text(row, "job"))},
                                        {"reason", json_text(json_get_text(row, "reason"))}));
    struct failed_record record = {
        .queue = &queue,
        .id = json_get_text(row, "id"),
        .failed_at_ms = 1000 * larger(0, json_get_count(row, "failed_at")),
        .summary = buffer_span(&summary),
        .payload = json_get_text(row, "payload"),
        .exception = json_get_text(row, "exception"),
    };
    record.age_ms = larger(0, unix_ms() - record.failed_at_ms);
    if (paging->walk->filter.group)
        match_group(paging, &record);
    if (is_taken(paging, &record, row)) {
        const struct failed_walk *walk = paging->walk;
        enum failed_choice choice = walk->choose ? walk->choose(walk->owner, &record) : FAILED_PICK;
        paging->has_stopped = choice == FAILED_STOP;
        if (choice == FAILED_PICK)
            json_array_append_new(paging->picked, json_text(record.id));
    }
    buffer_free(&summary);
}

static bool has_picked_enough(const struct app_paging *paging)
{
    return paging->walk->action == FAILED_RETRY && !paging->scope.ids &&
           json_array_size(paging->picked) == RETRIES_PER_PAGE;
}

/* `step` is a row, or the whole page. */
static void move_past(struct app_paging *paging, const json_t *step)
{
    free(paging->cursor);
    paging->cursor = span_copy(json_get_text(step, "cursor"));
    paging->read_count += json_get_count(step, "read");
}

static void take_page(struct app_paging *paging, const json_t *answer)
{
    const json_t *rows = json_object_get(answer, "records"), *passed = NULL, *row;

    json_decref(paging->picked);
    paging->picked = json_array();
    paging->until = json_get_count(answer, "until");
    for (size_t i = 0; (row = json_array_get(rows, i)) && !has_picked_enough(paging); i++) {
        visit_row(paging, row);
        if (paging->has_stopped)
            break;
        passed = row;
    }
    if (!row || passed)
        move_past(paging, row ? passed : answer);
    paging->walk->cursor.is_at_end = !row && !json_is_string(json_object_get(answer, "cursor"));
}

/* laravel/failed/FailedActions.php writes it. */
static void take_action(struct app_paging *paging, const json_t *answer)
{
    const json_t *problems = json_object_get(answer, "problems");
    const char *first = json_string_value(json_array_get(problems, 0));

    paging->walk->acted_count += larger(0, json_get_count(answer, "count"));
    if (first && paging->refused_count == 0)
        error_set(&paging->refusal, EX_CONFIG, "%s", first);
    paging->refused_count += (int64_t)json_array_size(problems);
}

static int ask(struct app_paging *paging, json_t *question,
               void (*take)(struct app_paging *paging, const json_t *answer), struct error *error)
{
    json_t *answer = laravel_session_call(paging->session, question, error);

    if (!answer)
        return -1;
    take(paging, answer);
    json_decref(answer);
    return 0;
}

int app_paging_step(struct app_paging *paging, struct error *error)
{
    const char *action = paging->walk->action == FAILED_RETRY ? "retry" : "forget";

    if (ask(paging, page_question(paging), take_page, error) < 0)
        return -1;
    if (paging->has_failed) {
        *error = paging->failure;
        return -1;
    }
    if (json_array_size(paging->picked) == 0)
        return 0;
    return ask(paging,
               JSON_OBJECT_OF({"ask", json_string(action)}, {"ids", json_incref(paging->picked)}),
               take_action, error);
}

static int check_refusals(const struct app_paging *paging, struct error *error)
{
    if (paging->refused_count == 0)
        return 0;
    *error = paging->refusal;
    if (paging->refused_count == 1)
        error_prefix(error, "the application could not retry a job");
    else
        error_prefix(error, "the application could not retry %" PRId64 " jobs, such as this",
                     paging->refused_count);
    return -1;
}

void app_paging_free(struct app_paging *paging)
{
    free(paging->cursor);
    json_decref(paging->picked);
}

int app_failed_walk(struct store *store, const struct app_failed_scope *scope,
                    struct failed_walk *walk, struct error *error)
{
    if (!store->app)
        return 0;

    struct app_paging paging = {store, laravel_session_new(NULL, store->app), *scope, walk,
                                .until = -1};
    int status;

    do
        status = app_paging_step(&paging, error);
    while (status == 0 && !walk->cursor.is_at_end && !paging.has_stopped);
    if (status == 0)
        status = check_refusals(&paging, error);
    app_paging_free(&paging);
    laravel_session_free(paging.session);
    return status;
}
