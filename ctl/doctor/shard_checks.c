/* How a server is set up to lose jobs, or to refuse them. */
#include "base/units.h"
#include "core/store/fleet/server_info.h"
#include "core/store/queue/queues.h"
#include "ctl/doctor/checks.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_SKEW_MS = 1000,
    NEARLY_FULL_PERCENT = 90,
};

struct server {
    struct store *store;
    const struct redis_shard *shard;
    struct findings *findings;
    const redisReply *info;
};

#define report(server, check, remedy, ...)                                                         \
    findings_add((server)->findings, (struct finding){check, (server)->shard->name, remedy},       \
                 __VA_ARGS__)

static bool info_is(const struct server *server, const char *field, const char *value)
{
    return span_equals(reply_info_field(server->info, field), span_of(value));
}

static int64_t info_number(const struct server *server, const char *field)
{
    int64_t number = 0;
    span_to_count(reply_info_field(server->info, field), &number);
    return number;
}

static bool is_set_to(const struct server *server, const char *name, const char *value)
{
    char *setting = server_info_setting(server->store, server->shard, name);
    bool is_equal = setting && strcmp(setting, value) == 0;

    free(setting);
    return is_equal;
}

struct job_totals {
    int64_t unfinished;
    int64_t failed;
};

static int add_to_totals(void *owner, UNUSED const struct store_queue *queue,
                         const struct queue_counts *counts, UNUSED struct error *error)
{
    struct job_totals *totals = owner;

    totals->unfinished += queue_counts_unfinished(counts);
    totals->failed += counts->failed;
    return 0;
}

/* Fails where there may be several shards, as the totals would not be this one's. */
static bool count_jobs(struct store *store, struct job_totals *totals)
{
    enum redis_kind kind = redis_kind(store->redis);
    struct error ignored;

    if (kind != REDIS_SINGLE && kind != REDIS_SENTINEL)
        return false;
    char **names = queues_find(store, &ignored);
    bool is_counted = names && queues_count(store, names, add_to_totals, totals, &ignored) == 0;
    texts_free(names);
    return is_counted;
}

static const char *memory_remedy(struct job_totals totals)
{
    if (totals.failed > totals.unfinished)
        return "raise maxmemory, or delete failed jobs with `queue-ctl forget` or `prune`";
    if (totals.unfinished > 0)
        return "raise maxmemory, or add workers";
    return "raise maxmemory, or look for other large keys with `redis-cli --bigkeys`";
}

static void report_nearly_full(const struct server *server, int64_t percent)
{
    struct job_totals totals = {0};
    struct buffer jobs = {0};
    const char *remedy = "raise maxmemory, add workers, or run `queue-ctl prune`";

    if (count_jobs(server->store, &totals)) {
        buffer_printf(&jobs, "; its queues hold %" PRId64 " unfinished and %" PRId64 " failed jobs",
                      totals.unfinished, totals.failed);
        remedy = memory_remedy(totals);
    }
    report(server, "memory", remedy,
           "it uses %" PRId64 "%% of maxmemory, and refuses new jobs once it is full%s", percent,
           buffer_text(&jobs));
    buffer_free(&jobs);
}

static void check_memory(const struct server *server)
{
    struct span policy = reply_info_field(server->info, "maxmemory_policy");
    int64_t limit = info_number(server, "maxmemory");

    if (limit == 0)
        return;
    if (policy.data && !span_equals(policy, SPAN("noeviction")))
        report(server, "eviction",
               "set maxmemory-policy to noeviction, and keep caches on another server",
               "when it is full, maxmemory-policy %.*s deletes %s", SPAN_ARGS(policy),
               span_starts_with(policy, SPAN("allkeys"))
                   ? "whole queues"
                   : "locks, unique keys and results, so that work may run twice");

    int64_t percent = info_number(server, "used_memory") * 100 / limit;
    if (percent >= NEARLY_FULL_PERCENT)
        report_nearly_full(server, percent);
}

static void check_persistence(const struct server *server)
{
    if (!info_is(server, "aof_enabled", "1"))
        report(server, "persistence", "set appendonly to yes, also in its configuration file",
               is_set_to(server, "save", "")
                   ? "it saves nothing, so a restart loses every job"
                   : "it has no append-only file, so a crash loses all since its last snapshot");
    if (info_is(server, "aof_last_write_status", "err") ||
        info_is(server, "rdb_last_bgsave_status", "err"))
        report(server, "persistence", "free space on its disk; its log has the cause",
               "its last write to disk failed");
}

static void check_replication(const struct server *server)
{
    enum redis_kind kind = redis_kind(server->store->redis);

    if (info_is(server, "role", "slave"))
        report(server, "replication", "name the primary in the URL",
               "it is a replica, so no job can be pushed or reserved");
    else if ((kind == REDIS_SENTINEL || kind == REDIS_CLUSTER) &&
             info_is(server, "connected_slaves", "0"))
        report(server, "replication", "start a replica of it",
               "it has no replica, so its queues stop if it does");
    if (kind == REDIS_CLUSTER && is_set_to(server, "cluster-require-full-coverage", "yes"))
        report(server, "replication", "set cluster-require-full-coverage to no",
               "it stops serving its own queues while another shard is down");
}

static void check_clock(const struct server *server)
{
    struct error ignored;
    int64_t skew_ms;

    if (server_info_clock_skew(server->store, server->shard, &skew_ms, &ignored) == 0 &&
        llabs(skew_ms) > MAX_SKEW_MS)
        report(server, "clock", "run NTP on both machines",
               "its clock is %s %s this machine's, so times that are set here (--at, Laravel's "
               "delays and reservations) are off by that much",
               duration_text(llabs(skew_ms)).text, skew_ms > 0 ? "ahead of" : "behind");
}

static void check_commands(const struct server *server)
{
    struct buffer denied = {0};
    struct error error;
    int status = server_info_denied_commands(server->store, server->shard, &denied, &error);

    if (denied.size > 0) {
        char *remedy = text_format("run `ACL SETUSER NAME%s`, or undo its rename-command",
                                   buffer_text(&denied));
        report(server, "commands", remedy, "it denies commands that the programs need");
        free(remedy);
    } else if (status < 0 && strstr(error.message, "NOPERM")) {
        report(server, "commands",
               "run `ACL SETUSER NAME ~PREFIXqueues:* ~PREFIXqueue-work:*`, with your prefix",
               "it denies keys that the programs need");
    } else if (status < 0 && !info_is(server, "role", "slave")) {
        report(server, "commands", "fix that, and run doctor again", "it runs no scripts: %s",
               error.message);
    }
    buffer_free(&denied);
}

void doctor_check_shard(struct store *store, const struct redis_shard *shard,
                        struct findings *findings)
{
    struct error error;
    redisReply *info = server_info_read(store, shard, &error);
    struct server server = {store, shard, findings, info};

    if (info) {
        check_memory(&server);
        check_persistence(&server);
        check_replication(&server);
    } else if (strstr(error.message, "NOPERM") || strstr(error.message, "unknown command")) {
        report(&server, "commands", "run `ACL SETUSER NAME +info`, or check them by hand",
               "it denies INFO, so its eviction policy and persistence are unknown");
    } else {
        report(&server, "unreachable", "bring the shard back", "%s", error.message);
        return;
    }
    check_clock(&server);
    check_commands(&server);
    freeReplyObject(info);
}
