/* Jobs that wait where no worker will take them. */
#include "core/store/fleet/fleet.h"
#include "core/store/queue/queues.h"
#include "ctl/doctor/checks.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_FOREIGN_LISTS = 50
};

/* The queues that live workers under a prefix watch. */
struct watched {
    struct key_space space;
    json_t *keys; /* a set, which has each queue's key of leases */
};

static void note_worker(void *owner, const struct fleet_worker *worker)
{
    struct watched *watched = owner;

    for (struct span rest = worker->worker_status.queues, name;
         !worker->is_silent && span_split(&rest, ',', &name);) {
        char *queue = span_copy(span_trim(name));
        char *key = key_of_leases(&watched->space, queue);
        json_object_set_new_nocheck(watched->keys, key, json_true());
        free(key);
        free(queue);
    }
}

/* Reports the queues whose keys span shards, and takes them off `names`: they cannot be counted. */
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

struct own_queues {
    struct watched watched;
    struct findings *findings;
};

static int check_queue(void *owner, const struct store_queue *queue,
                       const struct queue_counts *counts, UNUSED struct error *error)
{
    const struct own_queues *own = owner;
    const char *key = queue->keys[KEY_READY];
    int64_t waiting = queue_counts_unfinished(counts);

    if (waiting == 0 ||
        (!counts->is_paused && json_object_get(own->watched.keys, queue->keys[KEY_RESERVED])))
        return 0;
    char *remedy = counts->is_paused
                       ? text_format("run `queue-ctl resume --queue=%s`", queue->name)
                       : text_format("start `queue-work --queue=%s`, unless Laravel's own workers "
                                     "serve it",
                                     queue->name);
    findings_add(own->findings,
                 (struct finding){counts->is_paused ? "paused" : "no-worker", key, remedy},
                 "it has %" PRId64 " job%s, and %s", waiting, waiting == 1 ? "" : "s",
                 counts->is_paused ? "is paused" : "no worker");
    free(remedy);
    return 0;
}

static int check_own_queues(struct store *store, struct findings *findings, struct error *error)
{
    struct own_queues own = {{store_key_space(store), json_object()}, findings};
    char **names =
        fleet_walk(store, note_worker, &own.watched, error) == 0 ? queues_find(store, error) : NULL;

    if (names)
        check_shards(store, names, findings);
    int status = names ? queues_count(store, names, check_queue, &own, error) : -1;
    texts_free(names);
    json_decref(own.watched.keys);
    return status;
}

/* Ready lists that are no queue of the store's. */
struct foreign_lists {
    struct key_space space;
    json_t *by_key; /* each with its "prefix" and "queue" */
};

static void note_ready_list(void *owner, struct span prefix, struct span name)
{
    struct foreign_lists *lists = owner;
    char *queue = span_copy(name);
    char *own_key = key_of_queue(&lists->space, queue, "");
    char *key = text_format("%.*squeues:%s", SPAN_ARGS(prefix), queue);
    bool is_own = strcmp(key, own_key) == 0 || (span_equals(prefix, span_of(lists->space.prefix)) &&
                                                queue_has_two_spellings(&lists->space, queue));

    if (!is_own && json_object_size(lists->by_key) < MAX_FOREIGN_LISTS &&
        !json_object_get(lists->by_key, key))
        json_object_set_new_nocheck(
            lists->by_key, key,
            JSON_OBJECT_OF({"prefix", json_text(prefix)}, {"queue", json_text(name)}));
    free(key);
    free(own_key);
    free(queue);
}

/* Another application may share the server, with workers of its own. */
static void check_foreign_list(const struct store *store, const char *key, const json_t *list,
                               struct findings *findings)
{
    struct store other = *store;
    struct error ignored;

    other.prefix = (char *)json_get_text(list, "prefix").data;
    if (strcmp(other.prefix, store->prefix) == 0) {
        findings_add(
            findings,
            (struct finding){"braces", key, "have its producer put the queue's name in braces"},
            "jobs wait in a key without a hash tag, where no worker on a cluster looks");
        return;
    }

    struct watched watched = {store_key_space(&other), json_object()};
    char *leases = key_of_leases(&watched.space, json_get_text(list, "queue").data);
    fleet_walk(&other, note_worker, &watched, &ignored);
    if (!json_object_get(watched.keys, leases)) {
        char *remedy = text_format("if they are yours, use --prefix='%s'", other.prefix);
        findings_add(findings, (struct finding){"prefix", key, remedy},
                     "jobs wait under another prefix, with no worker");
        free(remedy);
    }
    free(leases);
    json_decref(watched.keys);
}

static int check_other_queues(struct store *store, struct findings *findings, struct error *error)
{
    struct foreign_lists lists = {store_key_space(store), json_object()};
    int status = queues_find_ready(store, note_ready_list, &lists, error);

    for (void *at = json_object_iter(lists.by_key); at;
         at = json_object_iter_next(lists.by_key, at))
        check_foreign_list(store, json_object_iter_key(at), json_object_iter_value(at), findings);
    json_decref(lists.by_key);
    return status;
}

void doctor_check_queues(struct store *store, struct findings *findings)
{
    struct error error;

    if (check_own_queues(store, findings, &error) < 0 ||
        check_other_queues(store, findings, &error) < 0)
        findings_add(findings,
                     (struct finding){"queues", redis_display(store->redis),
                                      "fix that, and run doctor again"},
                     "its queues cannot be checked: %s", error.message);
}
