#include "schedule/time/zone.h"

#include "base/moment.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* No zone changes and changes back within this. */
    PROBE_STEP = DAY,
    /* Switching the C library's zone reads a file, so each switch learns a good deal. */
    LEARNT_AHEAD = 60 * DAY,
    LEARNT_BEHIND = 7 * DAY,
};

struct period {
    int64_t start;
    int64_t offset;
};

struct zone {
    char *name; /* NULL for the host's own */
    char *tz;   /* the value of TZ that selects it */
    struct period *periods;
    size_t count;
    int64_t known_until;
    struct zone *next;
};

/* The C library takes any name, and silently means UTC by one that it does not know. */
static char *tz_of(const char *name)
{
    if (strcmp(name, UTC_ZONE) == 0)
        return text_copy("UTC0");
    /* TZ counts an offset the other way round. */
    if (fnmatch("[-+][01][0-9]:[0-5][0-9]", name, 0) == 0)
        return text_format("UTC%c%s", *name == '+' ? '-' : '+', name + 1);

    const char *folder = getenv("TZDIR");
    char *tz = text_format(":%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", name);
    FILE *file = strstr(name, "..") ? NULL : fopen(tz + 1, "re");
    char magic[4];
    bool is_zone = file && fread(magic, sizeof magic, 1, file) == 1 &&
                   memcmp(magic, "TZif", sizeof magic) == 0;

    if (file)
        fclose(file);
    if (is_zone)
        return tz;
    free(tz);
    return NULL;
}

struct zone *zone_find(struct zone **zones, const char *name, struct error *error)
{
    if (name && strcmp(name, LOCAL_ZONE) == 0)
        name = NULL;
    for (struct zone *zone = *zones; zone; zone = zone->next)
        if (name && zone->name ? strcmp(name, zone->name) == 0 : name == zone->name)
            return zone;

    char *tz = name ? tz_of(name) : NULL;
    if (name && !tz) {
        error_set(error, EX_USAGE,
                  "\"%s\" is no time zone: give a name such as Europe/Oslo, +05:30, UTC or local, "
                  "and check that tzdata is installed",
                  name);
        return NULL;
    }
    struct zone *zone = allocate(1, sizeof *zone);
    *zone = (struct zone){.name = name ? text_copy(name) : NULL, .tz = tz, .next = *zones};
    return *zones = zone;
}

void zones_free(struct zone *zones)
{
    for (struct zone *next; zones; zones = next) {
        next = zones->next;
        free(zones->name);
        free(zones->tz);
        free(zones->periods);
        free(zones);
    }
}

const char *zone_name(const struct zone *zone)
{
    return zone->name ? zone->name : LOCAL_ZONE;
}

/* Returns what leave_zone needs to undo it. */
static char *enter_zone(const struct zone *zone)
{
    const char *own = getenv("TZ");
    char *saved = own ? text_copy(own) : NULL;

    if (zone->tz)
        setenv("TZ", zone->tz, true);
    tzset();
    return saved;
}

static void leave_zone(char *saved)
{
    if (saved)
        setenv("TZ", saved, true);
    else
        unsetenv("TZ");
    tzset();
    free(saved);
}

static int64_t probe(int64_t time)
{
    struct tm fields = {0};
    localtime_r(&(time_t){time}, &fields);
    return fields.tm_gmtoff;
}

static void add_period(struct zone *zone, int64_t start)
{
    zone->periods = reallocate(zone->periods, zone->count + 1, sizeof *zone->periods);
    zone->periods[zone->count++] = (struct period){start, probe(start)};
    zone->known_until = start;
}

static void learn_step(struct zone *zone)
{
    int64_t offset = zone->periods[zone->count - 1].offset;
    int64_t same = zone->known_until, changed = same + PROBE_STEP;

    zone->known_until = changed;
    if (probe(changed) == offset)
        return;
    while (changed - same > 1) {
        int64_t middle = same + (changed - same) / 2;
        *(probe(middle) == offset ? &same : &changed) = middle;
    }
    add_period(zone, changed);
}

/* Learns the times from `time` to `until`, and returns the index of the period with the first. */
static size_t find_period(struct zone *zone, int64_t time, int64_t until)
{
    if (zone->count > 0 && time < zone->periods[0].start)
        zone->count = 0;
    if (zone->count == 0 || until > zone->known_until) {
        char *saved = enter_zone(zone);
        if (zone->count == 0)
            add_period(zone, time - LEARNT_BEHIND);
        while (zone->known_until < until + LEARNT_AHEAD)
            learn_step(zone);
        leave_zone(saved);
    }

    size_t low = 0, high = zone->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(zone->periods[middle].start <= time ? &low : &high) = middle;
    }
    return low;
}

int64_t zone_offset(struct zone *zone, int64_t time)
{
    size_t index = find_period(zone, time, time);
    return zone->periods[index].offset;
}

int64_t zone_next_change(struct zone *zone, int64_t after, int64_t until)
{
    size_t next = find_period(zone, after, until) + 1;
    return next < zone->count && zone->periods[next].start <= until ? zone->periods[next].start
                                                                    : NEVER;
}

void zone_add_time(struct buffer *out, struct zone *zone, int64_t time)
{
    int64_t offset = zone_offset(zone, time);
    int minutes = (int)(llabs(offset) / MINUTE);
    struct tm fields = {0};
    char text[64];

    gmtime_r(&(time_t){time + offset}, &fields);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &fields);
    buffer_printf(out, "%s%c%02d:%02d", text, offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

int zone_parse_time(const struct zone *zone, const char *text, int64_t *time, struct error *error)
{
    char *saved = enter_zone(zone);
    int64_t ms = 0;
    int status = moment_parse(text, unix_ms(), &ms, error);

    leave_zone(saved);
    *time = ms / 1000;
    return status;
}
