#include "core/store/fleet/fleet.h"

#include "base/clock.h"
#include "lua/scripts.h"

#include <poll.h>
#include <stdlib.h>

enum {
    RECORD_KEPT_MS = 60000,
    LISTED_MS = FLEET_REJOIN_MS + 2 * RECORD_KEPT_MS,
    WORKERS_PER_CALL = 100,
    LONGEST_AWAIT_PAUSE_MS = 100,
    CLOCK_TOLERANCE_MS = 1000,
    BELL_ANSWER_MS = 250, /* ample for a worker that only looks silent */
};

static char *fleet_key(const struct store *store, const char *what, struct span id)
{
    return text_format("%s" OWN_KEY_STEM "{fleet}:%s%.*s", store->prefix, what, SPAN_ARGS(id));
}

static void add_fleet_key(struct redis_request *request, const struct store *store,
                          const char *what, struct span id)
{
    store_add_own_key(request, fleet_key(store, what, id));
}

struct redis_request *fleet_orders_request(const struct store *store)
{
    struct redis_request *request = redis_command("HMGET");

    add_fleet_key(request, store, "orders", NO_SPAN);
    redis_add_words(request, "serial down restart recheck");
    return request;
}

static int64_t serial_at(const redisReply *reply, size_t index)
{
    int64_t serial;
    return span_to_count(reply_span(reply_at(reply, index)), &serial) ? serial : 0;
}

struct fleet_orders fleet_orders_read(const redisReply *reply)
{
    return (struct fleet_orders){serial_at(reply, 0), serial_at(reply, 1), serial_at(reply, 2),
                                 serial_at(reply, 3)};
}

int fleet_get_orders(struct store *store, struct fleet_orders *orders, struct error *error)
{
    redisReply *reply = redis_call(store->redis, fleet_orders_request(store), error);
    if (!reply)
        return -1;
    *orders = fleet_orders_read(reply);
    freeReplyObject(reply);
    return 0;
}

void fleet_member_init(struct fleet_member *member, const struct store *store, struct span id)
{
    *member = (struct fleet_member){
        .id = span_copy(id),
        .roster_key = fleet_key(store, "roster", NO_SPAN),
        .record_key = fleet_key(store, "worker:", id),
        .bell_key = fleet_key(store, "bell:", id),
    };
}

void fleet_member_free(struct fleet_member *member)
{
    free(member->id);
    free(member->roster_key);
    free(member->record_key);
    free(member->bell_key);
}

/* The scripts that list and remove a worker all take the same keys. */
static struct redis_request *member_request(const struct redis_script *script,
                                            const struct fleet_member *member)
{
    struct redis_request *request = redis_script(script);

    fleet_join_add_keys(request, .roster = text_copy(member->roster_key),
                        .record = text_copy(member->record_key),
                        .bell = text_copy(member->bell_key));
    return request;
}

struct redis_request *fleet_join(const struct fleet_member *member, struct span record)
{
    struct redis_request *request = member_request(&script_fleet_join, member);

    fleet_join_add_args(request, .id = span_of(member->id), .record = record,
                        .record_ms = RECORD_KEPT_MS, .listed_ms = LISTED_MS);
    return request;
}

/* One plain command, for an idle worker's sake. The key's time to live tells the record's age. */
struct redis_request *fleet_beat(const struct fleet_member *member, struct span record)
{
    struct redis_request *request = redis_command("SET");

    redis_add_key(request, member->record_key);
    redis_add(request, record);
    redis_add(request, SPAN("PX"));
    redis_add_integer(request, RECORD_KEPT_MS);
    redis_add(request, SPAN("XX"));
    return request;
}

bool fleet_beat_was_kept(const redisReply *reply)
{
    return reply->type != REDIS_REPLY_NIL;
}

static struct redis_request *removal_request(const struct redis_script *script,
                                             const struct fleet_member *member)
{
    struct redis_request *request = member_request(script, member);

    fleet_leave_add_args(request, .id = span_of(member->id));
    return request;
}

struct redis_request *fleet_leave(const struct fleet_member *member)
{
    return removal_request(&script_fleet_leave, member);
}

static int compare_ids(const void *a, const void *b)
{
    const char *first = reply_span(*(redisReply *const *)a).data;
    const char *second = reply_span(*(redisReply *const *)b).data;

    return strverscmp(first ? first : "", second ? second : "");
}

/* A script that is called with one key for each of some workers. */
struct round {
    const struct redis_script *script;
    const char *key_stem;
    fleet_visitor *visit; /* for the records in its reply; may be NULL */
    void *owner;
    struct buffer *unrecorded; /* gets a line for each id with no record; may be NULL */
};

static void visit_records(const struct round *round, redisReply *const *ids,
                          const redisReply *reply)
{
    for (size_t i = 0; round->visit && i < reply_count(reply); i++) {
        const redisReply *row = reply_at(reply, i);
        /* A record from the future is from before a step back of the clock, and of unknown age. */
        struct fleet_worker worker = {
            .silence_ms = llabs(RECORD_KEPT_MS - reply_integer(reply_at(row, 0))),
        };
        worker.is_silent = worker.silence_ms >= FLEET_SILENCE_MS;
        if (worker_status_parse(reply_span(reply_at(row, 1)), &worker.worker_status))
            round->visit(round->owner, &worker);
        worker_status_free(&worker.worker_status);
        if (round->unrecorded && reply_count(row) == 0)
            buffer_printf(round->unrecorded, "%.*s\n", SPAN_ARGS(reply_span(ids[i])));
    }
}

static int call_for_all_workers(struct store *store, const struct round *round, struct error *error)
{
    struct redis_request *request = redis_command("ZRANGE");
    add_fleet_key(request, store, "roster", NO_SPAN);
    redis_add_words(request, "0 -1");

    redisReply *ids = redis_call(store->redis, request, error);
    if (!ids)
        return -1;
    size_t count = reply_count(ids);
    if (count > 1)
        qsort(ids->element, count, sizeof(redisReply *), compare_ids);

    int status = 0;
    for (size_t first = 0; status == 0 && first < count; first += WORKERS_PER_CALL) {
        request = redis_script(round->script);
        for (size_t i = first; i < count && i < first + WORKERS_PER_CALL; i++)
            add_fleet_key(request, store, round->key_stem, reply_span(reply_at(ids, i)));
        redis_add_integer(request, RECORD_KEPT_MS);

        redisReply *reply = redis_call(store->redis, request, error);
        status = reply ? 0 : -1;
        visit_records(round, ids->element + first, reply);
        freeReplyObject(reply);
    }
    freeReplyObject(ids);
    return status;
}

int fleet_walk(struct store *store, fleet_visitor *visit, void *owner, struct error *error)
{
    return call_for_all_workers(
        store, &(struct round){&script_fleet_records, "worker:", visit, owner, NULL}, error);
}

int fleet_give_order(struct store *store, enum fleet_order order, int64_t *serial,
                     struct error *error)
{
    static const char *const names[] = {
        [FLEET_DOWN] = "down",       [FLEET_UP] = "up",         [FLEET_RESTART] = "restart",
        [FLEET_RECHECK] = "recheck", [FLEET_REPORT] = "report",
    };
    struct redis_request *request = redis_script(&script_fleet_order);

    add_fleet_key(request, store, "orders", NO_SPAN);
    fleet_order_add_args(request, .order = span_of(names[order]));
    if (store_call_for_integer(store, request, serial, error) < 0)
        return -1;
    return call_for_all_workers(
        store, &(struct round){.script = &script_fleet_ring, .key_stem = "bell:"}, error);
}

struct awaited_order {
    int64_t serial;
    bool awaits_silent;
    bool is_obeyed;
};

static void note_obedience(void *owner, const struct fleet_worker *worker)
{
    struct awaited_order *order = owner;
    bool is_long_silent = worker->silence_ms >= FLEET_SILENCE_MS + CLOCK_TOLERANCE_MS;

    order->is_obeyed &=
        worker->worker_status.obeyed >= order->serial || (is_long_silent && !order->awaits_silent);
}

static int drop_workers(struct store *store, struct span ids, struct error *error)
{
    int status = 0;

    for (struct span id; status == 0 && ids.size > 0 && span_split(&ids, '\n', &id);) {
        struct fleet_member member;
        fleet_member_init(&member, store, id);
        status = store_call_for_integer(store, removal_request(&script_fleet_drop, &member),
                                        &(int64_t){0}, error);
        fleet_member_free(&member);
    }
    return status;
}

int fleet_await(struct store *store, int64_t serial, int64_t timeout_ms, struct error *error)
{
    int64_t started_ms = monotonic_ms();
    int64_t deadline_ms = started_ms + timeout_ms;
    bool do_clocks_agree = llabs(unix_ms() - serial) < CLOCK_TOLERANCE_MS;
    struct buffer unrecorded = {0};
    struct awaited_order order;
    const struct round round = {&script_fleet_records, "worker:", note_obedience, &order,
                                &unrecorded};
    int status;

    for (int64_t pause_ms = 2;; pause_ms = smaller(2 * pause_ms, LONGEST_AWAIT_PAUSE_MS)) {
        bool awaits_silent = !do_clocks_agree || monotonic_ms() < started_ms + BELL_ANSWER_MS;

        order = (struct awaited_order){serial, awaits_silent, .is_obeyed = true};
        buffer_clear(&unrecorded);
        status = call_for_all_workers(store, &round, error);
        if (status < 0 || (order.is_obeyed && (unrecorded.size == 0 || !awaits_silent)) ||
            monotonic_ms() >= deadline_ms)
            break;
        poll(NULL, 0, (int)pause_ms);
    }
    if (status == 0 && monotonic_ms() - started_ms >= FLEET_SILENCE_MS)
        status = drop_workers(store, buffer_span(&unrecorded), error);
    buffer_free(&unrecorded);
    return status;
}
