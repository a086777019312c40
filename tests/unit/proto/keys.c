#include "proto/keys.h"
#include "unit.h"

TEST(braces_make_another_queue_except_on_a_cluster)
{
    const struct key_space single = {.prefix = ""}, cluster = {.prefix = "", .tags_queues = true};

    assert_true(queue_is_same(&single, "mail", "mail"));
    assert_false(queue_is_same(&single, "mail", "{mail}"));
    assert_true(queue_is_same(&cluster, "mail", "{mail}"));
    assert_false(queue_is_same(&cluster, "mail", "{mail}s"));
    assert_false(queue_is_same(&cluster, "{a}{b}", "a}{b"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(braces_make_another_queue_except_on_a_cluster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
