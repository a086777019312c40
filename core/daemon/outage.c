#include "core/daemon/outage.h"

#include "base/clock.h"
#include "core/daemon/log.h"

enum {
    REMINDER_MS = 60000
};

static bool is_recent(const struct outage *outage, uint64_t digest)
{
    for (size_t i = 0; i < COUNT_OF(outage->recent); i++)
        if (outage->recent[i].digest == digest && monotonic_ms() < outage->recent[i].reminder_ms)
            return true;
    return false;
}

bool outage_note(struct outage *outage, const struct redis_result *result)
{
    struct error error;

    if (redis_result_check(result, &error) == 0) {
        if (outage->is_unreachable) {
            log_warning("Redis is back");
            *outage = (struct outage){0};
        }
        return true;
    }

    outage->is_unreachable |= result->outcome != REDIS_REFUSED;
    uint64_t digest = span_hash(SPAN_HASH_START, span_of(error.message));
    if (!is_recent(outage, digest)) {
        size_t slot = outage->logged_count++ % COUNT_OF(outage->recent);
        log_warning("%s; retrying", error.message);
        outage->logged = error;
        outage->recent[slot].digest = digest;
        outage->recent[slot].reminder_ms = monotonic_ms() + REMINDER_MS;
    }
    return false;
}
