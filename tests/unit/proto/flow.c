#include "proto/job/flow.h"
#include "unit.h"

/* `next` is the next job's name and its flow member. */
static void expect_step(const char *flow_text, bool is_done, const char *text, const char *next)
{
    struct flow flow = flow_parse(span_of(flow_text));
    struct flow_step step = flow_next_step(&flow, SPAN("me"), is_done, span_of(text));
    struct buffer out = {0};

    buffer_add(&out, step.name);
    if (step.name.data)
        flow_add(&out, &step.flow);
    assert_string_equal(buffer_text(&out), next);
    buffer_free(&out);
    flow_step_free(&step);
}

TEST(a_link_passes_on_all_that_its_chain_holds)
{
    expect_step("{\"then\":[\"a\" , \"b\"],\"unique\":\"k\",\"keep\":5,\"result\":\"old\"}", true,
                "new\n",
                "\"a\",\"flow\":{\"unique\":\"k\",\"keep\":5,\"root\":\"me\",\"then\":[\"b\"],"
                "\"result\":\"new\"}");
    expect_step("{\"then\":[\"b\"],\"root\":\"first\",\"catch\":\"c\"}", true, "",
                "\"b\",\"flow\":{\"root\":\"first\",\"catch\":\"c\",\"result\":\"\"}");
}

TEST(a_catch_or_finally_holds_no_key_and_keeps_no_result)
{
    const char *flow = "{\"unique\":\"k\",\"keep\":5,\"catch\":\"c\",\"finally\":\"f\"}";

    expect_step(flow, false, "why", "\"c\",\"flow\":{\"finally\":\"f\",\"error\":\"why\"}");
    expect_step(flow, true, "it", "\"f\",\"flow\":{\"result\":\"it\"}");
    expect_step("{\"then\":[\"a\"],\"finally\":\"f\"}", false, "why",
                "\"f\",\"flow\":{\"error\":\"why\"}");
}

TEST(nothing_follows_the_end_of_a_chain_or_a_flow_of_another_shape)
{
    expect_step("{\"then\":[\"a\"]}", false, "why", "");
    expect_step("{\"then\":[],\"catch\":\"c\"}", true, "", "");
    expect_step("{\"then\":\"a\",\"finally\":7}", true, "", "");
    expect_step("[\"then\"]", true, "", "");
}

TEST(a_result_is_cut_at_the_same_byte_however_it_comes)
{
    static char bytes[FLOW_RESULT_BYTES];
    uint64_t seed = 1;

    for (int round = 0; round < 200; round++) {
        size_t size = FLOW_RESULT_BYTES - 2 + random_below(&seed, 5);
        struct buffer result = {0};

        for (size_t left = size, piece; left > 0; left -= piece) {
            piece = 1 + random_below(&seed, left < sizeof bytes ? left : sizeof bytes);
            flow_add_result(&result, (struct span){bytes, piece});
        }
        if (size <= FLOW_RESULT_BYTES)
            assert_int_equal(result.size, size);
        else
            assert_span_equal(span_after(buffer_span(&result), FLOW_RESULT_BYTES),
                              "\n[cut at 64 KiB]\n");
        buffer_free(&result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_passes_on_all_that_its_chain_holds),
        cmocka_unit_test(a_catch_or_finally_holds_no_key_and_keeps_no_result),
        cmocka_unit_test(nothing_follows_the_end_of_a_chain_or_a_flow_of_another_shape),
        cmocka_unit_test(a_result_is_cut_at_the_same_byte_however_it_comes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
