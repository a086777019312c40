/* jobs and cancel: the jobs that are waiting or running. */
#include "base/clock.h"
#include "base/text.h"
#include "core/report/app_cancelled.h"
#include "core/store/flow/batches.h"
#include "core/store/queue/jobs/cancel.h"
#include "ctl/verbs/jobs/done_jobs.h"
#include "ctl/verbs/jobs/id_search.h"
#include "ctl/verbs/jobs/listing.h"
#include "ctl/views/done_job.h"
#include "ctl/views/job.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DONE_BIT = 1 << (LAST_PLACE + 1)
};

/* Where a page starts. As text it is PLACE-CURSOR-QUEUE, with the queue's name in hex. */
struct page_start {
    enum queue_key place; /* KEY_NONE at the start of all */
    struct job_cursor cursor;
    const char *hex_queue;
};

struct jobs_settings {
    struct listing_settings listing;
    unsigned places; /* a bit for each queue_key, and DONE_BIT; 0 for all but that */
    struct page_start from;
};

static int read_states(const char *text, void *field, struct error *error)
{
    struct span name;

    for (struct span rest = span_of(text); span_split(&rest, ',', &name);) {
        int place = FIRST_PLACE;
        while (place <= LAST_PLACE && !span_equals(name, span_of(jobs_place_names[place])))
            place++;
        if (1U << place == DONE_BIT && !span_equals(name, SPAN("done")))
            return fail(error, EX_USAGE, "\"%.*s\" is none of reserved, ready, delayed and done",
                        SPAN_ARGS(name));
        *(unsigned *)field |= 1U << place;
    }
    return 0;
}

static int read_page_start(const char *text, void *field, struct error *error)
{
    struct page_start *start = field;
    struct span rest = span_of(text), place, cursor = NO_SPAN;
    int64_t number = 0;

    span_split(&rest, '-', &place);
    span_split(&rest, '-', &cursor);
    char *cursor_copy = span_copy(cursor);
    bool is_valid = rest.size > 0 && span_to_count(place, &number) && number >= FIRST_PLACE &&
                    number <= LAST_PLACE && cursor_parse(cursor_copy, &start->cursor);
    free(cursor_copy);
    start->place = (enum queue_key)number;
    start->hex_queue = rest.data;
    return is_valid ? 0 : fail(error, EX_USAGE, "give it what the last page printed");
}

static const struct option_table from_options = {
    "Or:",
    ONE_OPTION("from", "PLACE", read_page_start, offsetof(struct jobs_settings, from),
               "Go on where the last page ended, however the queue has moved"),
};

static void add_page_start(struct buffer *out, const struct listed_job *job)
{
    struct job_cursor cursor = cursor_at(job->page, job->index);

    buffer_printf(out, "--from=%d-%s-", job->place, cursor_text(&cursor).text);
    text_add_hex(out, span_of(job->queue->name));
}

/* Negative, 0 or positive as the queue's name sorts before the start's, is it, or sorts after. */
static int compare_queue(const char *name, const struct page_start *start)
{
    struct buffer hex = {0};

    text_add_hex(&hex, span_of(name));
    int order = strcmp(buffer_text(&hex), start->hex_queue);
    buffer_free(&hex);
    return order;
}

/* A queue that was found, and not named, is no longer among the names once it has drained. */
static char **skip_to_start(char **names, bool are_sorted, const struct page_start *start)
{
    for (; start->place && *names; names++) {
        int order = compare_queue(*names, start);
        if (order == 0 || (are_sorted && order > 0))
            break;
    }
    return names;
}

static const struct option_table state_options = {
    "In which state:",
    ONE_OPTION("state", "STATE,...", read_states, offsetof(struct jobs_settings, places),
               "Any of reserved, ready, delayed and done (default: all but done)"),
};

static bool add_job_row(void *owner, const struct listed_job *job)
{
    struct listing *listing = owner;

    if (listing_shows_next(listing))
        table_add(listing->table, job_row(job, listing->call->is_json));
    else if (listing->has_more)
        add_page_start(&listing->next_page, job);
    return !listing->has_more;
}

static int64_t count_in(const struct queue_counts *counts, enum queue_key place)
{
    return place == KEY_READY     ? counts->ready
           : place == KEY_DELAYED ? counts->delayed
                                  : counts->reserved;
}

static int list_queue(void *owner, const struct store_queue *queue,
                      const struct queue_counts *counts, struct error *error)
{
    struct listing *listing = owner;
    const struct jobs_settings *settings = listing->call->settings;
    bool is_reversed = settings->listing.is_reversed;
    const struct page_start *from = &settings->from;
    bool is_before_start = from->place && compare_queue(queue->name, from) == 0;

    for (int i = 0; FIRST_PLACE + i <= LAST_PLACE && !listing->has_more; i++) {
        struct jobs_walk walk = {
            .place = (enum queue_key)(is_reversed ? FIRST_PLACE + i : LAST_PLACE - i),
            .filter = settings->listing.filter,
            .is_last_first = is_reversed,
            .visit = add_job_row,
            .owner = listing,
        };
        if (is_before_start && walk.place == from->place) {
            walk.cursor = from->cursor;
            is_before_start = false;
        }
        bool is_wanted =
            !is_before_start && (settings->places == 0 || settings->places & 1U << walk.place);
        if (is_wanted && count_in(counts, walk.place) > 0 && jobs_walk(queue, &walk, error) < 0)
            return -1;
    }
    return listing->has_more ? QUEUE_PIPELINE_STOP : 0;
}

static const struct column *columns_for(unsigned places, bool is_json)
{
    if (places == DONE_BIT)
        return is_json ? done_job_json_columns : done_job_columns;
    return is_json ? job_json_columns : job_columns;
}

static int run_jobs(const struct invocation *call, struct error *error)
{
    const struct jobs_settings *settings = call->settings;
    unsigned places = settings->places;
    struct listing listing = listing_begin(call, columns_for(places, call->is_json));
    struct buffer extents = {0};
    char **names = chosen_queues(call, NULL, error);
    int status = names ? 0 : -1;

    if (status == 0 && places != DONE_BIT)
        status = queues_count(call->store, skip_to_start(names, !call->queues, &settings->from),
                              list_queue, &listing, error);
    if (status == 0 && places & DONE_BIT && !listing.has_more)
        status = list_done_jobs(&listing, names, &extents, error);
    status = listing_finish(
        &listing, places == DONE_BIT ? "No done job is kept." : "No job is waiting or running.",
        status);
    fflush(stdout);
    fputs(buffer_text(&extents), stderr);
    buffer_free(&extents);
    texts_free(names);
    return status;
}

const struct verb verb_jobs = {
    .syntax.name = "jobs",
    .syntax.summary = "List the running and waiting jobs, or the done ones",
    .syntax.details =
        "Queue by queue, in the order in which they run. Done jobs come last, the newest first.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&filter_options, &state_options, &page_options, &from_options},
    .settings = &(struct jobs_settings){.listing = LISTING_DEFAULTS},
    .run = run_jobs,
};

/* Gives the workers of the running jobs a moment to say that those have ended. */
static int warn_of_unstopped(struct store *store, const struct cancellation *jobs, size_t count,
                             struct error *error)
{
    int64_t deadline_ms = monotonic_ms() + JOB_STOP_MS;

    for (const struct cancellation *job = jobs; job < jobs + count; job++) {
        enum stop_state state = STOP_DONE;

        if (job->result == CANCELLED_RUNNING &&
            job_stop_await(store, &job->stop, deadline_ms, &state, error) < 0)
            return -1;
        if (state == STOP_PENDING)
            verb_warn("%s is deleted, but still runs on %s: a handler with other jobs finishes "
                      "those first",
                      job->stop.id, job->stop.worker);
        else if (state == STOP_UNKNOWN)
            verb_warn("%s is deleted, but may still run: %s has not said that it stopped it",
                      job->stop.id, job->stop.worker);
    }
    return 0;
}

static int cancel_unfinished(struct id_search *search, const struct store_queue *queue,
                             struct sought_id *ids, size_t count, struct error *error)
{
    struct cancellation jobs[LOOKUP_MAX_IDS];
    struct sought_id *sought[LOOKUP_MAX_IDS]; /* for each of those */
    size_t job_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (!ids[i].is_found && ids[i].kinds & ID_UNFINISHED) {
            sought[job_count] = &ids[i];
            jobs[job_count++] = (struct cancellation){.id = span_of(ids[i].id)};
        }
    }

    struct app_cancelled cancelled;
    app_cancelled_begin(&cancelled, queue->store);
    int status = cancel_jobs(queue, jobs, job_count, &cancelled.listener, error);
    for (size_t i = 0; i < job_count; i++) {
        sought[i]->is_found = jobs[i].result != CANCELLED_NOTHING;
        search->acted_count += sought[i]->is_found;
        if (jobs[i].result == CANCELLED_ELSEWHERE)
            verb_warn("%s will not be tried again, but another kind of worker has it, and that "
                      "cannot be told to stop",
                      sought[i]->id);
    }
    if (status == 0)
        status = warn_of_unstopped(queue->store, jobs, job_count, error);
    if (cancelled.untold_count > 0)
        verb_warn(APP_CANCELLED_UNTOLD);
    return app_cancelled_finish(&cancelled, status, error);
}

static int cancel_in_queue(void *owner, const struct store_queue *queue, struct sought_id *ids,
                           size_t count, struct error *error)
{
    struct id_search *search = owner;

    for (size_t i = 0; i < count; i++) {
        int found = ids[i].kinds & ID_BATCH
                        ? batch_cancel(queue, ids[i].id, &search->acted_count, error)
                        : 0;
        if (found < 0)
            return -1;
        ids[i].is_found |= found > 0;
    }
    return cancel_unfinished(search, queue, ids, count, error);
}

static int run_cancel(const struct invocation *call, struct error *error)
{
    if (confirm(call, error, "Delete %s, and kill what is running",
                call->operand_count == 1 ? "this job or batch" : "these jobs or batches") < 0)
        return -1;

    struct id_search search = id_search_begin(call, ID_BATCH | ID_UNFINISHED);
    int status = id_search_run(&search, cancel_in_queue, error);
    return id_search_finish(&search, "cancelled", status, error);
}

const struct verb verb_cancel = {
    .syntax.name = "cancel",
    .syntax.operands = "ID...",
    .syntax.least_operands = 1,
    .syntax.max_operands = SIZE_MAX,
    .syntax.summary = "Delete a waiting job or batch, or kill a running one",
    .syntax.details = "A running job gets TERM, and KILL a second later; PHP is killed at once. A "
                      "resident handler that has "
                      "other jobs finishes those first.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON | TAKES_FORCE,
    .run = run_cancel,
};
