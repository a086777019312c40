#include "core/lease/lease_watch.h"
#include "unit.h"

enum {
    START_MS = 1000,
    OFFSET_MS = 1700000000,
};

struct observer {
    struct lease_watch watch;
    int64_t now_ms;
    int64_t offset_ms;
    int64_t round_trip_ms;
};

static struct observer observer_new(void)
{
    return (struct observer){.now_ms = START_MS, .offset_ms = OFFSET_MS};
}

static bool ask(struct observer *observer)
{
    int64_t sent_ms = observer->now_ms;

    observer->now_ms += observer->round_trip_ms;
    return lease_watch_note(&observer->watch, sent_ms, observer->now_ms,
                            sent_ms + observer->offset_ms);
}

/* Asks every 250 ms until such a lease counts as abandoned. Returns how long that took. */
static int64_t wait_for_takeover(struct observer *observer, int64_t lease_ms)
{
    int64_t start_ms = observer->now_ms;

    for (ask(observer); lease_watch_max_abandoned_ms(&observer->watch, START_MS) < lease_ms;
         ask(observer)) {
        observer->now_ms += 250;
        assert_in_range(observer->now_ms - start_ms, 0, 1000000);
    }
    return observer->now_ms - start_ms;
}

TEST(a_newcomer_waits_for_the_holders_slowest_way_back)
{
    static const int64_t cases[][2] = {{0, 2000}, {1500, 3750}, {15000, 12250}, {600000, 207250}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct observer observer = observer_new();
        assert_int_equal(wait_for_takeover(&observer, cases[i][0]), cases[i][1]);
    }
}

TEST(a_failure_or_a_gap_starts_the_wait_again)
{
    struct observer observer = observer_new();

    wait_for_takeover(&observer, DEFAULT_LEASE_MS);
    lease_watch_note_failure(&observer.watch);
    assert_int_equal(wait_for_takeover(&observer, DEFAULT_LEASE_MS), 7250);
    observer.now_ms += 3000;
    assert_int_equal(wait_for_takeover(&observer, DEFAULT_LEASE_MS), 0);
    observer.now_ms += 3001;
    assert_int_equal(wait_for_takeover(&observer, DEFAULT_LEASE_MS), 7250);
    assert_int_equal(lease_watch_max_abandoned_ms(&observer.watch, NEVER), -1);
}

TEST(only_a_step_ahead_makes_leases_expire_early)
{
    struct observer observer = observer_new();

    wait_for_takeover(&observer, DEFAULT_LEASE_MS);
    observer.offset_ms -= 20000;
    assert_int_equal(wait_for_takeover(&observer, DEFAULT_LEASE_MS), 0);
    observer.offset_ms += 20000;
    assert_int_equal(wait_for_takeover(&observer, DEFAULT_LEASE_MS), 12250);
}

TEST(a_stall_puts_takeover_off_but_steady_latency_does_not)
{
    struct observer observer = observer_new();

    wait_for_takeover(&observer, DEFAULT_LEASE_MS);
    observer.round_trip_ms = 1000;
    assert_false(ask(&observer));
    assert_int_equal(lease_watch_max_abandoned_ms(&observer.watch, START_MS), -1);
    assert_in_range(wait_for_takeover(&observer, DEFAULT_LEASE_MS), 2000, 2250);
}

TEST(a_holder_suspends_before_anyone_may_take_over_but_not_between_renewals)
{
    for (int64_t lease_ms = 500; lease_ms < 100000000; lease_ms += lease_ms / 7) {
        assert_true(lease_safe_ms(lease_ms) < smaller(lease_ms, lease_max_silence_ms(lease_ms)));
        assert_true(lease_safe_ms(lease_ms) >=
                    lease_renewal_ms(lease_ms) + smaller(lease_ms / 3, MAX_REDIS_TIMEOUT_MS));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newcomer_waits_for_the_holders_slowest_way_back),
        cmocka_unit_test(a_failure_or_a_gap_starts_the_wait_again),
        cmocka_unit_test(only_a_step_ahead_makes_leases_expire_early),
        cmocka_unit_test(a_stall_puts_takeover_off_but_steady_latency_does_not),
        cmocka_unit_test(a_holder_suspends_before_anyone_may_take_over_but_not_between_renewals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
