#include "core/redis/topology/slot.h"
#include "unit.h"

TEST(the_checksum_is_xmodems)
{
    assert_int_equal(slot_of(SPAN("123456789")), 0x31c3);
}

TEST(only_the_first_tag_counts_unless_it_is_empty)
{
    assert_span_equal(slot_hashed_part(SPAN("queues:{a}{b}")), "a");
    assert_span_equal(slot_hashed_part(SPAN("}queues:{{a}}")), "{a");
    assert_span_equal(slot_hashed_part(SPAN("queues:{}{b}")), "queues:{}{b}");
    assert_span_equal(slot_hashed_part(SPAN("queues:{a")), "queues:{a");
}

/* Or a shard with few slots could be missed when all are listed. */
TEST(the_sample_keys_reach_every_slot)
{
    static bool is_reached[SLOT_COUNT];

    for (uint32_t number = 0; number < SAMPLES_FOR_EVERY_SLOT; number++) {
        struct sample_key key = slot_sample_key(number, 0);
        is_reached[slot_of(span_of(key.text))] = true;
    }
    assert_null(memchr(is_reached, false, sizeof is_reached));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_xmodems),
        cmocka_unit_test(only_the_first_tag_counts_unless_it_is_empty),
        cmocka_unit_test(the_sample_keys_reach_every_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
