/* doctor: runs every check. */
#include "ctl/doctor/checks.h"

#include <stdio.h>

static int examine(const struct invocation *call, struct error *error)
{
    struct findings findings = {.is_json = call->is_json};
    struct redis_shards shards = {0};
    struct redis *redis = call->store->redis;

    if (redis_find_shards(redis, &shards, error) < 0)
        findings_add(&findings,
                     (struct finding){"unreachable", redis_display(redis), "bring the shard back"},
                     "%s", error->message);
    for (size_t i = 0; i < shards.count; i++)
        doctor_check_shard(call->store, &shards.items[i], &findings);
    doctor_check_queues(call->store, &findings);
    redis_shards_free(&shards);

    if (!call->is_json && findings.count == 0)
        printf("Nothing endangers the jobs on %s.\n", redis_display(redis));
    if (output_check(error) < 0)
        return -1;
    if (findings.count == 0)
        return 0;
    return fail(error, EX_CHECK_FAILED, "%zu problem%s found", findings.count,
                findings.count == 1 ? "" : "s");
}

const struct verb verb_doctor = {
    .syntax.name = "doctor",
    .syntax.summary = "Report what endangers jobs, and the remedies",
    .syntax.details =
        "It checks each shard's eviction policy, memory, persistence, replicas, clock and "
        "permissions, and looks for jobs that no worker will take. The exit status is 1 if "
        "it finds anything.",
    .shared_flags = TAKES_JSON,
    .run = examine,
};
