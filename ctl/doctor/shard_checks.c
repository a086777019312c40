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

struct patient {
    struct store *store;
    const struct redis_shard *shard;
    struct findings *findings;
    const redisReply *info;
};

#define report(patient, check, remedy, ...)                                                        \
    findings_add((patient)->findings, (struct finding){check, (patient)->shard->name, remedy},     \
                 __VA_ARGS__)

static bool says(const struct patient *patient, const char *field, const char *value)
{
    return span_equals(reply_info_field(patient->info, field), span_of(value));
}

static int64_t number_of(const struct patient *patient, const char *field)
{
    int64_t number = 0;
    span_to_count(reply_info_field(patient->info, field), &number);
    return number;
}

static bool is_set_to(const struct patient *patient, const char *name, const char *value)
{
    char *setting = server_info_setting(patient->store, patient->shard, name);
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

static void report_nearly_full(const struct patient *patient, int64_t percent)
{
    struct job_totals totals = {0};
    struct buffer jobs = {0};
    const char *remedy = "raise maxmemory, add workers, or run `queue-ctl prune`";

    if (count_jobs(patient->store, &totals)) {
        buffer_printf(&jobs, "; its queues hold %" PRId64 " unfinished and %" PRId64 " failed jobs",
                      totals.unfinished, totals.failed);
        remedy = memory_remedy(totals);
    }
    report(patient, "memory", remedy,
           "it uses %" PRId64 "%% of maxmemory, and refuses new jobs once it is full%s", percent,
           buffer_text(&jobs));
    buffer_free(&jobs);
}

static void check_memory(const struct patient *patient)
{
    struct span policy = reply_info_field(patient->info, "maxmemory_policy");
    int64_t limit = number_of(patient, "maxmemory");

    if (limit == 0)
        return;
    if (policy.data && !span_equals(policy, SPAN("noeviction")))
        report(patient, "eviction",
               "set maxmemory-policy to noeviction, and keep caches on another server",
               "when it is full, maxmemory-policy %.*s deletes %s", SPAN_ARGS(policy),
               span_starts_with(policy, SPAN("allkeys"))
                   ? "whole queues"
                   : "locks, unique keys and results, so that work may run twice");

    int64_t percent = number_of(patient, "used_memory") * 100 / limit;
    if (percent >= NEARLY_FULL_PERCENT)
        report_nearly_full(patient, percent);
}

static void check_persistence(const struct patient *patient)
{
    if (!says(patient, "aof_enabled", "1"))
        report(patient, "persistence", "set appendonly to yes, also in its configuration file",
               is_set_to(patient, "save", "")
                   ? "it saves nothing, so a restart loses every job"
                   : "it has no append-only file, so a crash loses all since its last snapshot");
    if (says(patient, "aof_last_write_status", "err") ||
        says(patient, "rdb_last_bgsave_status", "err"))
        report(patient, "persistence", "free space on its disk; its log has the cause",
               "its last write to disk failed");
}

static void check_replication(const struct patient *patient)
{
    enum redis_kind kind = redis_kind(patient->store->redis);

    if (says(patient, "role", "slave"))
        report(patient, "replication", "name the primary in the URL",
               "it is a replica, so no job can be pushed or reserved");
    else if ((kind == REDIS_SENTINEL || kind == REDIS_CLUSTER) &&
             says(patient, "connected_slaves", "0"))
        report(patient, "replication", "start a replica of it",
               "it has no replica, so its queues stop if it does");
    if (kind == REDIS_CLUSTER && is_set_to(patient, "cluster-require-full-coverage", "yes"))
        report(patient, "replication", "set cluster-require-full-coverage to no",
               "it stops serving its own queues while another shard is down");
}

static void check_clock(const struct patient *patient)
{
    struct error ignored;
    int64_t skew_ms;

    if (server_info_clock_skew(patient->store, patient->shard, &skew_ms, &ignored) == 0 &&
        llabs(skew_ms) > MAX_SKEW_MS)
        report(patient, "clock", "run NTP on both machines",
               "its clock is %s %s this machine's, so times that are set here (--at, Laravel's "
               "delays and reservations) are off by that much",
               duration_text(llabs(skew_ms)).text, skew_ms > 0 ? "ahead of" : "behind");
}

static void check_commands(const struct patient *patient)
{
    struct buffer denied = {0};
    struct error error;
    int status = server_info_denied_commands(patient->store, patient->shard, &denied, &error);

    if (denied.size > 0) {
        char *remedy = text_format("run `ACL SETUSER NAME%s`, or undo its rename-command",
                                   buffer_text(&denied));
        report(patient, "commands", remedy, "it denies commands that the programs need");
        free(remedy);
    } else if (status < 0 && strstr(error.message, "NOPERM")) {
        report(patient, "commands",
               "run `ACL SETUSER NAME ~PREFIXqueues:* ~PREFIXqueue-work:*`, with your prefix",
               "it denies keys that the programs need");
    } else if (status < 0 && !says(patient, "role", "slave")) {
        report(patient, "commands", "mend that, and run doctor again", "it runs no scripts: %s",
               error.message);
    }
    buffer_free(&denied);
}

void doctor_check_shard(struct store *store, const struct redis_shard *shard,
                        struct findings *findings)
{
    struct error error;
    redisReply *info = server_info_info(store, shard, &error);
    struct patient patient = {store, shard, findings, info};

    if (info) {
        check_memory(&patient);
        check_persistence(&patient);
        check_replication(&patient);
    } else if (strstr(error.message, "NOPERM") || strstr(error.message, "unknown command")) {
        report(&patient, "commands", "run `ACL SETUSER NAME +info`, or check them by hand",
               "it denies INFO, so its eviction policy and persistence are unknown");
    } else {
        report(&patient, "unreachable", "bring the shard back", "%s", error.message);
        return;
    }
    check_clock(&patient);
    check_commands(&patient);
    if (info)
        freeReplyObject(info);
}
