#include "schedule/time/cron.h"
#include "schedule/time/due_instants.h"
#include "unit.h"

#include <time.h>

static struct zone *zones;

static struct zone *zone_named(const char *name)
{
    struct zone *zone = zone_find(&zones, name, &(struct error){0});
    assert_non_null(zone);
    return zone;
}

static int64_t time_of(const char *text)
{
    int64_t time;
    assert_int_equal(zone_parse_time(zone_named("UTC"), text, &time, &(struct error){0}), 0);
    return time;
}

static struct cron cron_of(const char *text)
{
    struct error error = {0};
    struct cron cron;

    cron_parse(span_of(text), &cron, &error);
    assert_string_equal(error.message, "");
    return cron;
}

struct example {
    const char *expression;
    const char *zone;
    const char *after;
    const char *instants; /* each is the start of one */
};

static void check(const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct cron cron = cron_of(example->expression);
        struct zone *zone = zone_named(example->zone);
        int64_t instant = time_of(example->after);
        struct buffer found = {0};
        struct span expected;

        for (struct span rest = span_of(example->instants); span_split(&rest, ' ', &expected);) {
            size_t start = found.size;
            instant = cron_next(&cron, zone, instant);
            zone_add_time(&found, zone, instant);
            found.size = start + expected.size;
            buffer_add(&found, span_of(rest.data ? " " : ""));
        }
        assert_string_equal(buffer_text(&found), example->instants);
        buffer_free(&found);
    }
}

TEST(clock_changes_neither_skip_nor_double_a_fixed_time)
{
    static const struct example examples[] = {
        {"15 2 * * 0", "America/Winnipeg", "2021-03-08T08:15:20-06:00",
         "2021-03-14T03:00:00-05:00 2021-03-21T02:15:00-05:00"},
        {"0 10 * * *", "America/Chicago", "2025-03-08T09:00-06:00",
         "2025-03-08T10:00:00-06:00 2025-03-09T10:00:00-05:00"},
        {"0 1 * * *", "America/Los_Angeles", "2024-11-03T01:15-07:00", "2024-11-04T01:00:00-08:00"},
        {"30 1 * * *", "America/Los_Angeles", "2024-11-03T01:15-08:00",
         "2024-11-04T01:30:00-08:00"},
        {"0,30 2 * * *", "Europe/Oslo", "2027-03-28T00:00Z",
         "2027-03-28T03:00:00+02:00 2027-03-29T02:00:00+02:00"},
        {"@daily", "America/Santiago", "2025-09-06T12:00Z",
         "2025-09-07T01:00:00-03:00 2025-09-08T00:00:00-03:00"},
        {"0 12 * * *", "Pacific/Apia", "2011-12-29T13:00-10:00",
         "2011-12-31T00:00:00+14:00 2011-12-31T12:00:00+14:00"},
    };
    check(examples, COUNT_OF(examples));
}

TEST(an_open_minute_or_hour_follows_real_time)
{
    static const struct example examples[] = {
        {"30 * * * *", "Europe/Oslo", "2027-10-31T02:00+02:00",
         "2027-10-31T02:30:00+02:00 2027-10-31T02:30:00+01:00 2027-10-31T03:30:00+01:00"},
        {"*/30 2 * * *", "Europe/Oslo", "2027-03-28T00:00Z", "2027-03-29T02:00:00+02:00"},
    };
    check(examples, COUNT_OF(examples));
}

TEST(days)
{
    static const struct example examples[] = {
        {"0 0 1-7,14-21 * Wed", "UTC", "2022-05-18T12:00Z",
         "2022-05-19 2022-05-20 2022-05-21 2022-05-25 2022-06-01"},
        {"0 10 LW * *", "UTC", "2022-10-28T12:00Z", "2022-10-31 2022-11-30 2022-12-30"},
        {"0 0 29 2 *", "UTC", "2096-03-01T00:00Z", "2104-02-29T00:00:00+00:00"},
        {"0 0 */10 * mon", "UTC", "2027-01-01", "2027-01-11 2027-02-01 2027-03-01 2027-05-31"},
        {"0 0 L feb ?", "UTC", "2027-01-01", "2027-02-28 2028-02-29"},
        {"0 0 1W * *", "UTC", "2027-04-15", "2027-05-03 2027-06-01 2027-07-01 2027-08-02"},
        {"0 0 31W * *", "UTC", "2027-01-01", "2027-01-29 2027-03-31 2027-05-31 2027-07-30"},
        {"0 0 * * 5L,1#1", "UTC", "2027-01-01", "2027-01-04 2027-01-29 2027-02-01 2027-02-26"},
        {"0 0 * 2 mon#5", "UTC", "2072-03-01", "2112-02-29"},
        {"0 0 * * SAT-sun", "UTC", "2027-01-01", "2027-01-02 2027-01-03 2027-01-09"},
        {"0 0 * * 7", "UTC", "2027-01-01", "2027-01-03"},
        {" 50/5\t0 0  * * * ", "UTC", "2027-01-01",
         "2027-01-01T00:00:50 2027-01-01T00:00:55 2027-01-02T00:00:50"},
    };
    check(examples, COUNT_OF(examples));
}

TEST(what_is_no_expression_or_never_comes_is_refused)
{
    static const char *const texts[] = {
        "",           "* * * *",    "* * * * * * *", "60 * * * *",  "* 24 * * *",   "* * 0 * *",
        "* * * 13 *", "* * * * 8",  "*/0 * * * *",   "5-1 * * * *", "1,,2 * * * *", "1- * * * *",
        "* * * * mo", "* * * * L",  "* * * * 1#6",   "* * 32W * *", "L * * * *",    "@reboot",
        "0 0 30 2 *", "0 0 31 4 *", "0 0 30W 2 *",   "*/ * * * *",  "*-5 * * * *",
    };
    struct cron cron;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (cron_parse(span_of(texts[i]), &cron, &(struct error){0}) == 0)
            assert_string_equal(texts[i], "(refused)");
}

static bool shows(const struct cron *cron, int64_t local)
{
    return cron->minutes >> (local / MINUTE % 60) & cron->hours >> (local / HOUR % 24) & 1 &&
           cron_matches_day(cron, local);
}

/* Asks the C library, and not zone.c. TZ must be set. */
static int64_t wall_clock(int64_t time)
{
    struct tm fields;
    return timegm(localtime_r(&(time_t){time}, &fields));
}

/* Watches a wall clock minute by minute, and remembers the latest time that it has shown. */
static void compare_with_a_walk(const char *text, struct zone *zone, int64_t start, int64_t end)
{
    struct cron cron = cron_of(text);
    int64_t latest = wall_clock(start - DAY), next = cron_next(&cron, zone, start);

    for (int64_t time = start - DAY + MINUTE; time <= end; time += MINUTE) {
        int64_t local = wall_clock(time);
        bool is_due = cron.follows_real_time && shows(&cron, local);

        while (latest < local)
            is_due |= shows(&cron, latest += MINUTE) && !cron.follows_real_time;
        if (time > start && is_due != (time == next))
            assert_string_equal(
                text_format("\"%s\" in %s at %lld", text, zone_name(zone), (long long)time),
                "as walked");
        if (time == next)
            next = cron_next(&cron, zone, time);
    }
}

TEST(next_instants_match_a_walk_through_unusual_clock_changes)
{
    static const char *const names[] = {"Australia/Lord_Howe", "Africa/Cairo", "America/Santiago",
                                        "Antarctica/Troll", "Africa/Casablanca"};
    static const char *const minutes[] = {"0", "15", "30", "59", "0,45", "10-40/10", "*", "*/20"};
    static const char *const hours[] = {"0", "1", "2", "3", "23", "0-3", "1,23", "*", "*/2"};
    static const char *const days[] = {"* * *", "* * *", "* * 0", "* * 4-6", "1-7 * 5", "*/2 * *"};
    uint64_t seed = 20270102;

    for (size_t i = 0; i < 600; i++) {
        const char *name = names[i % COUNT_OF(names)];
        int64_t from = time_of("2023-01-01") + (int64_t)random_below(&seed, 900) * DAY;
        int64_t change = zone_next_change(zone_named(name), from, from + 400L * DAY);
        const char *minute = minutes[random_below(&seed, COUNT_OF(minutes))];
        const char *hour = hours[random_below(&seed, COUNT_OF(hours))];
        char *text =
            text_format("%s %s %s", minute, hour, days[random_below(&seed, COUNT_OF(days))]);

        setenv("TZ", name, true);
        tzset();
        assert_true(change != NEVER && wall_clock(change) != wall_clock(change - 1) + 1);
        compare_with_a_walk(text, zone_named(name),
                            change + ((int64_t)random_below(&seed, 300) - 240) * MINUTE,
                            change + DAY);
        free(text);
    }
}

TEST(a_jump_ahead_runs_the_last_instant_and_misses_the_rest)
{
    struct timing minutely = {.zone = zone_named("UTC"), .every = MINUTE};
    int64_t first = time_of("2027-01-01 10:00"), now = first + 30L * 366 * DAY + 20;

    struct due_instants verdict = due_instants_between(&minutely, first, now, now - MINUTE);
    assert_int_equal(verdict.run, now - 20);
    assert_int_equal(verdict.first_missed, first);
    assert_int_equal(verdict.last_missed, now - 80);

    verdict = due_instants_between(&minutely, first, now, now - 19);
    assert_int_equal(verdict.run, 0);
    assert_int_equal(verdict.last_missed, now - 20);

    verdict = due_instants_between(&minutely, first, first + 59, first);
    assert_int_equal(verdict.run, first);
    assert_int_equal(verdict.last_missed, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clock_changes_neither_skip_nor_double_a_fixed_time),
        cmocka_unit_test(an_open_minute_or_hour_follows_real_time),
        cmocka_unit_test(days),
        cmocka_unit_test(what_is_no_expression_or_never_comes_is_refused),
        cmocka_unit_test(next_instants_match_a_walk_through_unusual_clock_changes),
        cmocka_unit_test(a_jump_ahead_runs_the_last_instant_and_misses_the_rest),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    zones_free(zones);
    return failures;
}
