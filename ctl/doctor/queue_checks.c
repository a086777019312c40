/* Jobs that wait where no worker will take them. */
#include "core/store/fleet/fleet.h"
#include "core/store/queue/queues.h"
#include "ctl/doctor/checks.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_FOREIGN_LISTS = 50
};

/* `keys` has a key on each line, and starts with a newline. */
static bool has_key(const struct buffer *keys, const char *key)
{
    char *line = text_format("\n%s\n", key);
    bool is_there = span_find(buffer_span(keys), span_of(line));

    free(line);
    return is_there;
}

static void add_key(struct buffer *keys, const char *key)
{
    buffer_printf(keys, "%s%s\n", keys->size ? "" : "\n", key);
}

struct watch_list {
    struct key_space space;
    struct buffer keys;
};

static void note_worker(void *owner, const struct fleet_worker *worker)
{
    struct watch_list *list = owner;

    for (struct span rest = worker->worker_status.queues, name;
         !worker->is_silent && span_split(&rest, ',', &name);) {
        char *queue = span_copy(span_trim(name));
        char *key = key_of_leases(&list->space, queue);
        if (!has_key(&list->keys, key))
            add_key(&list->keys, key);
        free(key);
        free(queue);
    }
}

/* The queues that live workers under the store's prefix watch, each by its one key of leases. */
static int find_watched(struct store *store, struct buffer *keys, struct error *error)
{
    struct watch_list list = {.space = store_key_space(store)};
    int status = fleet_walk(store, note_worker, &list, error);

    *keys = list.keys;
    return status;
}

/* Reports the queues whose keys lie apart, and takes them off `names`: they cannot be counted. */
static void check_shards(struct store *store, char **names, struct findings *findings)
{
    char **kept = names;
    struct error problem;

    for (; *names; names++) {
        struct store_queue *queue = store_queue_new(store, *names);
        if (store_check_queue(queue, &problem) == 0) {
            *kept++ = *names;
        } else {
            findings_add(findings,
                         (struct finding){"shards", queue->keys[KEY_READY], "rename the queue"},
                         "%s", problem.message);
            free(*names);
        }
        store_queue_free(queue);
    }
    *kept = NULL;
}

struct round {
    struct buffer watched;
    struct findings *findings;
};

static int check_queue(void *owner, const struct store_queue *queue,
                       const struct queue_counts *counts, UNUSED struct error *error)
{
    const struct round *round = owner;
    const char *key = queue->keys[KEY_READY];
    int64_t waiting = queue_counts_unfinished(counts);

    if (waiting == 0 || (!counts->is_paused && has_key(&round->watched, queue->keys[KEY_RESERVED])))
        return 0;
    char *remedy = counts->is_paused
                       ? text_format("run `queue-ctl resume --queue=%s`", queue->name)
                       : text_format("start `queue-work --queue=%s`, unless Laravel's own workers "
                                     "serve it",
                                     queue->name);
    findings_add(round->findings,
                 (struct finding){counts->is_paused ? "paused" : "no-worker", key, remedy},
                 "it has %" PRId64 " job%s, and %s", waiting, waiting == 1 ? "" : "s",
                 counts->is_paused ? "is paused" : "no worker");
    free(remedy);
    return 0;
}

static int check_own_queues(struct store *store, struct findings *findings, struct error *error)
{
    struct round round = {.findings = findings};
    char **names =
        find_watched(store, &round.watched, error) == 0 ? queues_find(store, error) : NULL;

    if (names)
        check_shards(store, names, findings);
    int status = names ? queues_count(store, names, check_queue, &round, error) : -1;
    texts_free(names);
    buffer_free(&round.watched);
    return status;
}

/* Ready lists that are no queue of the store's. */
struct strangers {
    struct key_space space;
    struct stranger {
        char *key;
        char *prefix;
        char *queue;
    } items[MAX_FOREIGN_LISTS];
    size_t count;
};

static void note_ready_list(void *owner, struct span prefix, struct span name)
{
    struct strangers *strangers = owner;
    char *queue = span_copy(name);
    char *own_key = key_of_queue(&strangers->space, queue, "");
    char *key = text_format("%.*squeues:%s", SPAN_ARGS(prefix), queue);
    bool is_new = strangers->count < MAX_FOREIGN_LISTS && strcmp(key, own_key) != 0 &&
                  !(span_equals(prefix, span_of(strangers->space.prefix)) &&
                    queue_has_two_spellings(&strangers->space, queue));

    for (size_t i = 0; is_new && i < strangers->count; i++)
        is_new = strcmp(strangers->items[i].key, key) != 0;
    if (is_new)
        strangers->items[strangers->count++] =
            (struct stranger){key, span_copy(prefix), text_copy(queue)};
    else
        free(key);
    free(own_key);
    free(queue);
}

/* Another application may share the server, with workers of its own. */
static void check_stranger(const struct store *store, const struct stranger *stranger,
                           struct findings *findings)
{
    struct store other = *store;
    struct buffer watched;
    struct error ignored;

    if (strcmp(stranger->prefix, store->prefix) == 0) {
        findings_add(findings,
                     (struct finding){"braces", stranger->key,
                                      "have its producer put the queue's name in braces"},
                     "jobs wait in a key without a hash tag, where no worker on a cluster looks");
        return;
    }
    other.prefix = stranger->prefix;
    find_watched(&other, &watched, &ignored);

    struct key_space space = store_key_space(&other);
    char *leases = key_of_leases(&space, stranger->queue);
    if (!has_key(&watched, leases)) {
        char *remedy = text_format("if they are yours, use --prefix='%s'", stranger->prefix);
        findings_add(findings, (struct finding){"prefix", stranger->key, remedy},
                     "jobs wait under another prefix, with no worker");
        free(remedy);
    }
    free(leases);
    buffer_free(&watched);
}

static int check_other_queues(struct store *store, struct findings *findings, struct error *error)
{
    struct strangers strangers = {.space = store_key_space(store)};
    int status = queues_find_ready(store, note_ready_list, &strangers, error);

    for (size_t i = 0; i < strangers.count; i++) {
        check_stranger(store, &strangers.items[i], findings);
        free(strangers.items[i].key);
        free(strangers.items[i].prefix);
        free(strangers.items[i].queue);
    }
    return status;
}

void doctor_check_queues(struct store *store, struct findings *findings)
{
    struct error error;

    if (check_own_queues(store, findings, &error) < 0 ||
        check_other_queues(store, findings, &error) < 0)
        findings_add(findings,
                     (struct finding){"queues", redis_display(store->redis),
                                      "mend that, and run doctor again"},
                     "its queues cannot be checked: %s", error.message);
}
