#include "ctl/serve/routes/app.h"

#include "ctl/views/batch.h"

bool is_for_app(const struct exchange *exchange)
{
    return exchange_text(exchange, "store");
}

static struct laravel_session *session_of(const struct exchange *exchange, struct error *error)
{
    static const char *const stores[] = {"app", NULL};
    const struct app_store *app_store = backend_app_store(exchange->backend);

    if (exchange_choice(exchange, "store", stores, &(size_t){0}, error) < 0)
        return NULL;
    if (!app_store)
        error_set(error, EX_CHECK_FAILED,
                  "this dashboard has no Laravel application: start it there, or with --laravel");
    return app_store ? app_store_session(app_store) : NULL;
}

static int blame_app(struct error *error)
{
    error->status = EX_APP_FAILED;
    return -1;
}

static int step(struct exchange *exchange, struct app_paging *paging, struct error *error)
{
    paging->store = exchange->store;
    paging->scope.queues = exchange->queue->name;
    paging->session = session_of(exchange, error);
    if (!paging->session)
        return -1;
    if (app_paging_step(paging, error) < 0)
        return blame_app(error);
    if (paging->walk->acted_count > 0)
        app_store_note_removal(backend_app_store(exchange->backend), exchange->queue,
                               paging->walk->acted_count);
    if (paging->refused_count > 0)
        JSON_SET(exchange->reply, {"refused", json_count(paging->refused_count)},
                 {"refusal", json_c_text(paging->refusal.message)});
    return 0;
}

int app_walk_page(struct exchange *exchange, struct failed_walk *walk, struct error *error)
{
    struct app_paging paging = {.scope.is_only_redis = true, .walk = walk, .until = -1};
    const char *cursor = exchange_text(exchange, "cursor");

    if (exchange_count(exchange, "until", &paging.until, error) < 0)
        return -1;
    paging.cursor = cursor ? text_copy(cursor) : NULL;

    int status = step(exchange, &paging, error);
    JSON_SET(exchange->reply, {"read", json_count(paging.read_count)},
             {"cursor", walk->cursor.is_at_end ? json_null() : json_c_text(paging.cursor)});
    app_paging_free(&paging);
    return status;
}

struct selection {
    const struct failure *failures;
    size_t count;
};

static enum failed_choice pick_selected(void *owner, const struct failed_record *record)
{
    const struct selection *selection = owner;

    for (size_t i = 0; i < selection->count; i++) {
        const struct failure *failure = &selection->failures[i];
        if (span_equals(failure->id, record->id) &&
            (!failure->failed_at_ms || failure->failed_at_ms == record->failed_at_ms))
            return FAILED_PICK;
    }
    return FAILED_KEEP;
}

int app_act(struct exchange *exchange, enum failed_action action, const struct failure *failures,
            size_t count, int64_t *acted_count, struct error *error)
{
    char **ids = allocate(count + 1, sizeof *ids);
    struct selection selection = {failures, count};
    struct failed_walk walk = {.choose = pick_selected, .owner = &selection, .action = action};
    struct app_paging paging = {.scope.ids = ids, .walk = &walk, .until = -1};

    for (size_t i = 0; i < count; i++)
        ids[i] = span_copy(failures[i].id);

    int status = step(exchange, &paging, error);
    *acted_count += walk.acted_count;
    app_paging_free(&paging);
    texts_free(ids);
    return status;
}

struct reading {
    void (*visit)(void *owner, const struct failed_record *record);
    void *owner;
};

static enum failed_choice visit_first(void *owner, const struct failed_record *record)
{
    const struct reading *reading = owner;

    reading->visit(reading->owner, record);
    return FAILED_STOP;
}

int app_read(struct exchange *exchange, const char *id,
             void (*visit)(void *owner, const struct failed_record *record), struct error *error)
{
    char *const ids[] = {(char *)id, NULL};
    struct failed_walk walk = {.choose = visit_first, .owner = &(struct reading){visit, exchange}};
    struct app_paging paging = {
        .scope = {.ids = ids, .wants_payloads = true}, .walk = &walk, .until = -1};
    int status = step(exchange, &paging, error);

    app_paging_free(&paging);
    return status < 0 ? -1 : paging.has_stopped;
}

/* Takes over `question`. Returns a new reference, or NULL on failure. */
static json_t *ask(const struct exchange *exchange, json_t *question, struct error *error)
{
    struct laravel_session *session = session_of(exchange, error);
    json_t *answer = session ? laravel_session_call(session, json_incref(question), error) : NULL;

    if (session && !answer)
        blame_app(error);
    json_decref(question);
    return answer;
}

/* laravel/Batches.php writes the row. */
static json_t *view_of(const json_t *row)
{
    const struct batch_status batch = {
        .id = json_get_text(row, "id"),
        .job = json_get_text(row, "name"),
        .state = json_get_text(row, "state"),
        .created_ms = json_get_count(row, "created_ms"),
        .ended_ms = json_get_count(row, "ended_ms"),
        .total = json_get_count(row, "total"),
        .pending = json_get_count(row, "pending"),
        .done = json_get_count(row, "done"),
        .failed = json_get_count(row, "failed"),
        .cancelled = json_get_count(row, "cancelled"),
    };

    return batch_view(json_get_text(row, "queue").data, &batch, MAX_SHOWN_TEXT_BYTES);
}

static bool is_shown(const struct exchange *exchange, struct span queue)
{
    struct key_space space = store_key_space(exchange->store);

    return exchange->queue ? queue_is_same(&space, exchange->queue->name, queue.data)
                           : backend_shows_queue(exchange->backend, queue);
}

int answer_app_batches(struct exchange *exchange, struct error *error)
{
    json_t *cursor = json_text_or_null(span_of(exchange_text(exchange, "cursor")));
    json_t *answer = ask(exchange,
                         JSON_OBJECT_OF({"ask", json_string("batches")},
                                        {"limit", json_count(ROWS_PER_PAGE)}, {"cursor", cursor}),
                         error);
    json_t *items = exchange_add_list(exchange, "items"), *row;

    if (!answer)
        return -1;
    for (size_t i = 0; (row = json_array_get(json_object_get(answer, "batches"), i)); i++)
        if (is_shown(exchange, json_get_text(row, "queue")))
            json_array_append_new(items, view_of(row));
    JSON_SET(exchange->reply, {"most_per_queue", json_count(ROWS_PER_PAGE)},
             {"cursor", json_incref(json_object_get(answer, "cursor"))});
    json_decref(answer);
    return 0;
}

int answer_app_cancel_batch(struct exchange *exchange, struct error *error)
{
    const char *id = exchange_needed_text(exchange, "id", error);
    if (!id)
        return -1;

    json_t *answer =
        ask(exchange,
            JSON_OBJECT_OF({"ask", json_string("cancel-batch")}, {"id", json_c_text(id)},
                           {"queue", json_c_text(exchange->queue->name)}),
            error);
    if (!answer)
        return -1;

    bool is_found = json_is_true(json_object_get(answer, "is_found"));
    json_decref(answer);
    return is_found ? 0 : fail(error, EX_CHECK_FAILED, "no batch has the id %s", id);
}
