/* failed, retry, forget and prune. */
#include "base/units.h"
#include "core/report/app_failed.h"
#include "core/store/flow/flows.h"
#include "ctl/verbs/jobs/id_search.h"
#include "ctl/verbs/jobs/listing.h"
#include "ctl/views/failed_job.h"

/* Walks the failed jobs in Redis, and then those that the Laravel application keeps. */
static int walk_all(const struct invocation *call, struct failed_walk *walk, struct error *error)
{
    char **names = chosen_queues(call, NULL, error);
    int status = names ? failed_walk_queues(call->store, names, walk, error) : -1;

    texts_free(names);
    if (status < 0 || !walk->cursor.is_at_end)
        return status;
    return app_failed_walk(call->store, &(struct app_failed_scope){.queues = call->queues}, walk,
                           error);
}

static enum failed_choice add_row(void *owner, const struct failed_record *record)
{
    struct listing *listing = owner;

    if (!listing_shows_next(listing))
        return listing->has_more ? FAILED_STOP : FAILED_KEEP;
    table_add(listing->table, failed_job_view(record));
    return FAILED_KEEP;
}

static int run_failed(const struct invocation *call, struct error *error)
{
    const struct listing_settings *settings = call->settings;
    struct listing listing =
        listing_begin(call, call->is_json ? failed_job_json_columns : failed_job_columns);
    struct failed_walk walk = {
        .choose = add_row,
        .owner = &listing,
        .filter = settings->filter,
        .is_newest_first = settings->is_reversed,
        .needs_attempts = true,
        .needs_payload = call->is_json,
    };
    int status = walk_all(call, &walk, error);

    return listing_finish(&listing, "No job has failed.", status);
}

const struct verb verb_failed = {
    .syntax.name = "failed",
    .syntax.summary = "List the failed jobs",
    .syntax.details = "Queue by queue, the oldest first.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&filter_options, &page_options},
    .settings = &(struct listing_settings)LISTING_DEFAULTS,
    .run = run_failed,
};

struct choice {
    struct job_filter filter; /* first, for filter_options */
    bool takes_all;
};

static const struct option_table all_options = {
    "Or:",
    ONE_OPTION("all", NULL, option_switch, offsetof(struct choice, takes_all), "Every failed job"),
};

static int act_on_matches(const struct invocation *call, enum failed_action action,
                          const char *participle, struct error *error)
{
    const struct choice *choice = call->settings;
    struct failed_walk walk = {.filter = choice->filter, .action = action};
    int status = walk_all(call, &walk, error);

    if (status == 0 || walk.acted_count > 0)
        print_count(call, walk.acted_count, participle);
    return status;
}

static int check_choice(const struct invocation *call, struct error *error)
{
    const struct choice *choice = call->settings;

    if ((call->operand_count > 0) != (choice->takes_all || filter_is_set(&choice->filter)))
        return 0;
    return fail(error, EX_USAGE,
                "say which jobs in one way: by their ids, by filters such as --name, or --all");
}

static int act_on_records(struct id_search *search, const struct store_queue *queue,
                          enum failed_action action, struct sought_id *ids, size_t count,
                          struct error *error)
{
    struct failure failed[LOOKUP_MAX_IDS];
    size_t failed_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (ids[i].kinds & ID_FAILED) {
            failed[failed_count++] = (struct failure){.id = span_of(ids[i].id)};
            ids[i].is_found = true;
        }
    }
    return failed_act(queue, action, failed, failed_count, &search->acted_count, error);
}

static int retry_batch(struct id_search *search, const struct store_queue *queue,
                       struct sought_id *batch, struct error *error)
{
    struct failed_walk walk = {.filter.batch = batch->id, .action = FAILED_RETRY};
    struct flow_news news;

    if (flow_poll(queue, batch->id, FLOW_NO_RESULTS, &news, error) < 0)
        return -1;
    batch->is_found = news.is_batch;
    flow_news_free(&news);

    int status = batch->is_found ? failed_walk(queue, &walk, error) : 0;
    search->acted_count += walk.acted_count;
    return status;
}

static int retry_in_queue(void *search, const struct store_queue *queue, struct sought_id *ids,
                          size_t count, struct error *error)
{
    if (act_on_records(search, queue, FAILED_RETRY, ids, count, error) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (ids[i].kinds == ID_BATCH && retry_batch(search, queue, &ids[i], error) < 0)
            return -1;
    return 0;
}

static int forget_in_queue(void *search, const struct store_queue *queue, struct sought_id *ids,
                           size_t count, struct error *error)
{
    return act_on_records(search, queue, FAILED_FORGET, ids, count, error);
}

static enum failed_choice pick_sought(void *owner, const struct failed_record *record)
{
    struct id_search *search = owner;

    for (size_t i = 0; i < search->call->operand_count; i++)
        search->ids[i].is_found |= span_equals(record->id, span_of(search->ids[i].id));
    return FAILED_PICK;
}

/* Looks among the failed jobs that the Laravel application keeps, and then in Redis. */
static int act_on_ids(const struct invocation *call, enum failed_action action,
                      const char *participle, struct error *error)
{
    bool is_retry = action == FAILED_RETRY;
    struct id_search search = id_search_begin(call, is_retry ? ID_FAILED | ID_BATCH : ID_FAILED);
    const struct app_failed_scope scope = {.queues = call->queues, .ids = call->operands};
    struct failed_walk walk = {.choose = pick_sought, .owner = &search, .action = action};
    int status = app_failed_walk(call->store, &scope, &walk, error);

    search.acted_count = walk.acted_count;
    if (status == 0)
        status = id_search_run(&search, is_retry ? retry_in_queue : forget_in_queue, error);
    return id_search_finish(&search, participle, status, error);
}

static int run_retry(const struct invocation *call, struct error *error)
{
    if (check_choice(call, error) < 0)
        return -1;
    return call->operand_count > 0 ? act_on_ids(call, FAILED_RETRY, "retried", error)
                                   : act_on_matches(call, FAILED_RETRY, "retried", error);
}

const struct verb verb_retry = {
    .syntax.name = "retry",
    .syntax.operands = "ID...|FILTER...|--all",
    .syntax.max_operands = SIZE_MAX,
    .syntax.summary = "Queue failed jobs again, with all their tries",
    .syntax.details = "A batch's id stands for all its failed jobs.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON | TAKES_FORCE,
    .syntax.tables = {&filter_options, &all_options},
    .settings = &(struct choice){.takes_all = false},
    .run = run_retry,
};

static const char *scope_of(const struct invocation *call)
{
    return call->queues ? call->queues : "every queue";
}

static int run_forget(const struct invocation *call, struct error *error)
{
    const struct choice *choice = call->settings;
    const char *which = call->operand_count > 0          ? "these"
                        : filter_is_set(&choice->filter) ? "the matching"
                                                         : "all";

    if (check_choice(call, error) < 0 ||
        confirm(call, error, "Delete %s failed jobs of %s", which, scope_of(call)) < 0)
        return -1;
    return call->operand_count > 0 ? act_on_ids(call, FAILED_FORGET, "forgotten", error)
                                   : act_on_matches(call, FAILED_FORGET, "forgotten", error);
}

const struct verb verb_forget = {
    .syntax.name = "forget",
    .syntax.operands = "ID...|FILTER...|--all",
    .syntax.max_operands = SIZE_MAX,
    .syntax.summary = "Delete failed jobs",
    .shared_flags = TAKES_QUEUE | TAKES_JSON | TAKES_FORCE,
    .syntax.tables = {&filter_options, &all_options},
    .settings = &(struct choice){.takes_all = false},
    .run = run_forget,
};

static const struct option_table prune_options = {
    "Which jobs:",
    ONE_OPTION("older-than", "DURATION", option_duration,
               offsetof(struct choice, filter.older_than_ms),
               "Those that failed at least this long ago (default: 24h)"),
};

static int run_prune(const struct invocation *call, struct error *error)
{
    const struct choice *choice = call->settings;

    if (confirm(call, error, "Delete the jobs of %s that failed over %s ago", scope_of(call),
                duration_text(choice->filter.older_than_ms).text) < 0)
        return -1;
    return act_on_matches(call, FAILED_FORGET, "pruned", error);
}

const struct verb verb_prune = {
    .syntax.name = "prune",
    .syntax.summary = "Delete old failed jobs",
    .shared_flags = TAKES_QUEUE | TAKES_JSON | TAKES_FORCE,
    .syntax.tables = {&prune_options},
    .settings = &(struct choice){.filter.older_than_ms = INT64_C(24) * 60 * 60 * 1000},
    .run = run_prune,
};
