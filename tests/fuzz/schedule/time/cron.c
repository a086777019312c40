/* Any bytes are an error, or an expression whose instants keep coming, in order. */
#include "schedule/time/cron.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    static struct zone *zones;
    struct error error = {0};
    struct cron cron;

    if (cron_parse(input, &cron, &error) < 0) {
        require(*error.message);
        return;
    }
    struct zone *zone = zone_find(&zones, UTC_ZONE, &error);
    int64_t first = cron_next(&cron, zone, 1800000000), second = cron_next(&cron, zone, first);
    require(first > 1800000000 && second > first && second != NEVER);
    require(cron_matches_day(&cron, first) && cron_next(&cron, zone, second - 1) == second);
}
