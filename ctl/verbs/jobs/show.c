/* show: one job in any state, with its failed attempts. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "core/report/app_failed.h"
#include "core/report/job_search.h"
#include "ctl/verbs/verb.h"
#include "ctl/views/done_job.h"
#include "ctl/views/job_status.h"

enum {
    PAYLOAD_PREVIEW_BYTES = 2000,
    MAX_EXTENTS_TOLD = 3,
};

struct show_settings {
    bool prints_payload;
    bool searches;
};

static const struct option_table show_options = {
    "What to show:",
    (const struct option_spec[]){
        {"payload", NULL, option_switch, offsetof(struct show_settings, prints_payload),
         "Only the raw payload", 0},
        {"search", NULL, option_switch, offsetof(struct show_settings, searches),
         "Search a long queue even for a job that keeps its result", 0},
        {0},
    },
};

/* Each is shown if the job's view has it: to people as a line, under the label if there is one. */
static const struct field {
    struct column column;
    const char *label;
} fields[] = {
    {{"id", "id", CELL_PLAIN}, "Id"},
    {{"step", "step", CELL_PLAIN}, "Step"},
    {{"queue", "queue", CELL_PLAIN}, "Queue"},
    {{"job", "job", CELL_PLAIN}, "Job"},
    {{"state", "state", CELL_PLAIN}, "State"},
    {{"progress", "progress", CELL_PLAIN}, "Percent"},
    {{"note", "note", CELL_PLAIN}, "Note"},
    {{"reason", "reason", CELL_PLAIN}, "Reason"},
    {{"error", "error", CELL_OPTIONAL}, "Error"},
    {{"tags", "tags", CELL_PLAIN}, "Tags"},
    {{"group", "group", CELL_PLAIN}, "Group"},
    {{"batch", "batch", CELL_PLAIN}, "Batch"},
    {{"age", "age_ms", CELL_DURATION}, "Age"},
    {{"due_at", "due_ms", CELL_TIME}, "Due"},
    {{"wait", "wait_ms", CELL_DURATION}, "Waited"},
    {{"started_at", "started_ms", CELL_TIME}, "Started"},
    {{"running_for", "running_ms", CELL_DURATION}, "Running"},
    {{"lapsed_at", "lapsed_ms", CELL_TIME}, "Lapsed"},
    {{"duration", "run_ms", CELL_DURATION}, "Ran"},
    {{"finished_at", "finished_ms", CELL_TIME}, "Finished"},
    {{"failed_at", "failed_at_ms", CELL_TIME}, "Failed"},
    {{"worker", "worker", CELL_PLAIN}, "Worker"},
    {{"host", "host", CELL_PLAIN}, NULL},
    {{"attempts", "attempts", CELL_PLAIN}, "Attempts"},
    {{"failures", "failures", CELL_PLAIN}, NULL},
    {{"exception", "exception", CELL_OPTIONAL}, NULL},
    {{"result", "result", CELL_PLAIN}, NULL},
    {{"payload", "payload", CELL_PLAIN}, "Payload"},
};

static void add_json(struct buffer *out, const struct job_status *status)
{
    json_t *view = job_status_view(status, SIZE_MAX);
    struct column columns[COUNT_OF(fields) + 1] = {0};
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const struct column *column = &fields[i].column;

        if (column->format == CELL_OPTIONAL ? json_get_text(view, column->member).size > 0
                                            : json_object_get(view, column->member) != NULL)
            columns[count++] = *column;
    }
    json_write_line(out, columns_select(columns, view));
}

static void add_line(struct buffer *out, const char *label, struct span text)
{
    buffer_add(out, span_of(label));
    text_add_printable(out, text);
    buffer_add_byte(out, '\n');
}

static void add_quoted(struct buffer *out, struct span text)
{
    for (struct span line; text.size > 0 && span_split(&text, '\n', &line);)
        add_line(out, "  | ", line);
}

static void add_attempt(struct buffer *out, const json_t *attempt)
{
    json_t *duration = json_object_get(attempt, "duration");

    buffer_printf(out, "\nAttempt %lld on ",
                  json_integer_value(json_object_get(attempt, "attempt")));
    text_add_printable(out, json_get_text(attempt, "host"));
    if (json_is_number(duration))
        buffer_printf(out, ", after %.15gs", json_number_value(duration));
    add_line(out, ": ", json_get_text(attempt, "cause"));
    if (json_is_true(json_object_get(attempt, "is_output_cut")))
        add_line(out, "  (the start of its output is not kept)", NO_SPAN);
    add_quoted(out, json_get_text(attempt, "output"));
}

/* Of an array, only the texts are added. */
static void add_value(struct buffer *out, const json_t *value, enum cell_format format)
{
    int64_t number = json_integer_value(value);

    for (size_t i = 0; json_is_string(json_array_get(value, i)); i++) {
        buffer_add(out, i > 0 ? SPAN(", ") : NO_SPAN);
        buffer_add(out, json_span(json_array_get(value, i)));
    }
    if (!json_is_integer(value))
        buffer_add(out, json_span(value));
    else if (format == CELL_TIME)
        clock_add_timestamp(out, number);
    else if (format == CELL_DURATION)
        buffer_add(out, span_of(duration_text(number).text));
    else
        buffer_add_integer(out, number);
}

static void add_fields(struct buffer *out, const json_t *view)
{
    struct buffer text = {0};

    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        buffer_clear(&text);
        add_value(&text, json_object_get(view, field->column.member), field->column.format);
        if (field->label && text.size > 0) {
            buffer_printf(out, "%-9s", field->label);
            add_line(out, "", buffer_span(&text));
        }
    }
    buffer_free(&text);
}

static void add_text(struct buffer *out, const struct job_status *status)
{
    json_t *view = job_status_view(status, PAYLOAD_PREVIEW_BYTES);
    const json_t *attempts = json_object_get(view, status->failed ? "attempts" : "failures");
    size_t payload_size = job_status_payload(status).size;

    add_fields(out, view);
    if (payload_size > PAYLOAD_PREVIEW_BYTES)
        buffer_printf(out, "         (cut; --payload prints all %zu bytes)\n", payload_size);
    if (status->lapsed_ms >= 0)
        buffer_add(out,
                   SPAN("         (its worker is dead or cut off; another will reclaim it)\n"));
    if (status->state < JOB_STATUS_DONE && !status->unfinished)
        buffer_add(out, SPAN("         (far back in a long queue; --search finds the rest)\n"));
    for (size_t i = 0; i < json_array_size(attempts); i++)
        add_attempt(out, json_array_get(attempts, i));
    add_quoted(out, json_get_text(view, "exception"));
    buffer_add(out, status->result.size > 0 ? SPAN("Result\n") : NO_SPAN);
    add_quoted(out, status->result);
    json_decref(view);
}

struct showing {
    const struct invocation *call;
    struct show_settings settings;
    const char *state; /* NULL until the job is found */
    bool has_payload;
};

static void print_status(void *owner, const struct job_status *status)
{
    struct showing *showing = owner;
    struct span payload = job_status_payload(status);
    struct buffer out = {0};

    showing->state = job_status_state_names[status->state];
    showing->has_payload = payload.data;
    if (showing->settings.prints_payload) {
        output_write(payload);
        return;
    }
    (showing->call->is_json ? add_json : add_text)(&out, status);
    output_write(buffer_span(&out));
    buffer_free(&out);
}

static enum failed_choice print_from_app(void *showing, const struct failed_record *record)
{
    struct job_status status = job_status_of_failed(record);

    print_status(showing, &status);
    return FAILED_STOP;
}

static int search_app(struct showing *showing, struct error *error)
{
    const struct invocation *call = showing->call;
    const struct app_failed_scope scope = {call->queues, call->operands, .wants_payloads = true};
    struct failed_walk walk = {.choose = print_from_app, .owner = showing};

    return app_failed_walk(call->store, &scope, &walk, error);
}

/* A failure passes from Redis to the application, so that is asked once Redis has none. */
static int search_everywhere(struct showing *showing, char *const *names, struct error *error)
{
    const struct invocation *call = showing->call;
    struct job_search search = {{*call->operands, print_status, showing},
                                .needs_payload =
                                    showing->settings.prints_payload || showing->settings.searches};
    enum job_search_result result = job_search_run(call->store, names, &search, error);

    if (result == JOB_SEARCH_FAILED || (!showing->state && search_app(showing, error) < 0))
        return -1;
    while (!showing->state && result == JOB_SEARCH_WAITING) {
        verb_sleep(call, JOB_SEARCH_PAUSE_MS);
        result = job_search_run(call->store, names, &search, error);
    }
    return result == JOB_SEARCH_FAILED ? -1 : 0;
}

/* A queue that has only just had its first job has no key until a worker records that. */
static int search_new_queues(struct showing *showing, char ***names, struct error *error)
{
    char **present = chosen_queues(showing->call, NULL, error);
    size_t same = 0;

    if (!present)
        return -1;
    while (present[same] && (*names)[same] && strcmp(present[same], (*names)[same]) == 0)
        same++;
    texts_free(*names);
    *names = present;
    return present[same] ? search_everywhere(showing, present + same, error) : 0;
}

static int add_extent(void *out, const struct store_queue *queue, const struct done_extent *extent,
                      UNUSED struct error *error)
{
    buffer_add(out, SPAN("\n  "));
    done_extent_add_text(out, queue, extent);
    return 0;
}

static int fail_as_unknown(const struct invocation *call, char *const *names, struct error *error)
{
    struct buffer extents = {0};
    size_t count = 0;

    while (names[count])
        count++;
    if (count > MAX_EXTENTS_TOLD)
        buffer_add(&extents,
                   SPAN("\n  `queue-ctl limit` shows how far back each history reaches."));
    if (count > MAX_EXTENTS_TOLD ||
        done_jobs_read_extents(call->store, names, add_extent, &extents, error) == 0)
        error_set(error, EX_CHECK_FAILED,
                  "no job has the id %s: none is waiting, running, failed or in the history of "
                  "done jobs%s",
                  *call->operands, buffer_text(&extents));
    buffer_free(&extents);
    return -1;
}

static int run_show(const struct invocation *call, struct error *error)
{
    struct showing showing = {call, .settings = *(const struct show_settings *)call->settings};
    char **names = chosen_queues(call, NULL, error);
    int status = names ? search_everywhere(&showing, names, error) : -1;

    if (status == 0 && !showing.state)
        status = search_new_queues(&showing, &names, error);
    if (status == 0 && !showing.state)
        status = fail_as_unknown(call, names, error);
    else if (status == 0 && showing.settings.prints_payload && !showing.has_payload)
        status = fail(error, EX_CHECK_FAILED, "the job is %s, and its payload is not kept",
                      showing.state);
    texts_free(names);
    return status;
}

const struct verb verb_show = {
    .syntax.name = "show",
    .syntax.summary = "Show a job in any state, and its failed attempts",
    .syntax.operands = "ID",
    .syntax.least_operands = 1,
    .syntax.max_operands = 1,
    .syntax.tables = {&show_options},
    .settings = &(struct show_settings){0},
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_show,
};
