#include "worker/fetch/plan.h"
#include "unit.h"

TEST(strict_order_asks_no_further_than_it_must)
{
    struct plan_input queues[] = {
        {.is_usable = true, .may_be_seen = true}, {.is_usable = true, .backlog = 4},
        {.is_usable = false, .backlog = 50},      {.is_usable = true, .backlog = 50},
        {.is_usable = true, .backlog = 50},
    };
    struct plan plan;

    plan_make(queues, (size_t[]){0, 1, 2, 3, 4}, COUNT_OF(queues), 10, &plan);
    assert_int_equal(plan.count, 3);
    assert_int_equal(plan.steps[0].queue, 0);
    assert_int_equal(plan.steps[1].expected, 4);
    assert_int_equal(plan.steps[2].queue, 3);
    assert_int_equal(plan.steps[2].expected, 6);
}

TEST(empty_queues_cause_no_call_until_a_poll_is_due)
{
    struct plan_input queue = {.is_usable = true, .may_be_seen = true};
    struct plan plan;

    plan_make(&queue, (size_t[]){0}, 1, 10, &plan);
    assert_int_equal(plan.count, 0);
    queue.needs_poll = true;
    plan_make(&queue, (size_t[]){0}, 1, 0, &plan);
    assert_int_equal(plan.count, 1);
}

TEST(no_queue_jumps_one_on_another_shard)
{
    struct plan_input queues[] = {
        {.group = 0, .is_usable = true, .backlog = 1},
        {.group = 1, .is_usable = true, .backlog = 50},
        {.group = 0, .is_usable = true, .backlog = 50},
    };
    struct plan plan;

    plan_make(queues, (size_t[]){0, 1, 2}, COUNT_OF(queues), 10, &plan);
    assert_int_equal(plan.count, 1);
    assert_int_equal(plan.steps[0].queue, 0);
}

TEST(no_queue_jumps_one_whose_look_is_in_flight)
{
    struct plan_input queues[] = {
        {.group = 0, .is_usable = true, .is_awaited = true},
        {.group = 1, .is_usable = true, .backlog = 50, .needs_poll = true},
    };
    struct plan plan;

    plan_make(queues, (size_t[]){0, 1}, COUNT_OF(queues), 10, &plan);
    assert_int_equal(plan.count, 1);
    assert_int_equal(plan.wanted, 0);
    queues[0].is_usable = false;
    plan_make(queues, (size_t[]){0, 1}, COUNT_OF(queues), 10, &plan);
    assert_int_equal(plan.wanted, 10);
}

TEST(weights_hold_at_any_batch_size_after_an_idle_spell)
{
    for (size_t wanted = 1; wanted <= 50; wanted += 7) {
        struct plan_input queues[] = {
            {.weight = 3, .is_usable = true, .backlog = 1000000, .served = 5000},
            {.weight = 1, .is_usable = true},
        };
        size_t order[] = {0, 1};
        int64_t taken[] = {0, 0};
        struct plan plan;

        plan_make(queues, order, 2, wanted, &plan);
        queues[1].backlog = 1000000;
        while (taken[0] + taken[1] < 1000) {
            plan_make(queues, order, 2, wanted, &plan);
            for (const struct plan_step *step = plan.steps; step < plan.steps + plan.count;
                 step++) {
                taken[step->queue] += step->expected;
                queues[step->queue].served +=
                    (double)step->expected / (double)queues[step->queue].weight;
            }
        }
        assert_in_range(taken[0] * 100 / (taken[0] + taken[1]), 74, 76);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strict_order_asks_no_further_than_it_must),
        cmocka_unit_test(empty_queues_cause_no_call_until_a_poll_is_due),
        cmocka_unit_test(no_queue_jumps_one_on_another_shard),
        cmocka_unit_test(no_queue_jumps_one_whose_look_is_in_flight),
        cmocka_unit_test(weights_hold_at_any_batch_size_after_an_idle_spell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
