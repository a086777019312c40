#include "worker/laravel/bridge.h"
#include "unit.h"

static struct bridge_line parsed(const char *text)
{
    struct bridge_line line;

    assert_true(bridge_line_parse(span_of(text), &line));
    return line;
}

TEST(each_answer_has_its_outcome)
{
    const struct {
        const char *text;
        enum bridge_verb verb;
        enum ending ending;
        int64_t delay_ms;
        bool is_judged;
    } cases[] = {
        {"return 7", BRIDGE_ANSWER, ENDING_UNSTARTED, 0, false},
        {"again 7 5 ", BRIDGE_ANSWER, ENDING_RETRY, 5000, true},
        {"again 7 0 it went wrong", BRIDGE_ANSWER, ENDING_ERROR, 0, true},
        {"logged 7 it went wrong", BRIDGE_ANSWER, ENDING_FAIL, 0, true},
        {"will logged 7 it went wrong", BRIDGE_FALLBACK, ENDING_FAIL, 0, true},
        {"will fail 7 it went wrong", BRIDGE_FALLBACK, ENDING_FAIL, 0, false},
        {"will done 7", BRIDGE_FALLBACK, ENDING_DONE, 0, false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bridge_line line = parsed(cases[i].text);
        assert_int_equal(line.verb, cases[i].verb);
        assert_int_equal(line.tag, 7);
        assert_int_equal(line.outcome.ending, cases[i].ending);
        assert_int_equal(line.outcome.delay_ms, cases[i].delay_ms);
        assert_int_equal(line.outcome.is_judged, cases[i].is_judged);
    }
}

TEST(a_skip_lists_queues_or_none)
{
    assert_true(span_equals(parsed("skip a,b c").queues, SPAN("a,b c")));
    assert_int_equal(parsed("skip ").queues.size, 0);
}

TEST(other_lines_are_refused)
{
    const char *const texts[] = {"",         "will",    "will ready", "again 7",
                                 "logged x", "hello 7", "confirm",    "interrupt x"};
    struct bridge_line line;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(bridge_line_parse(span_of(texts[i]), &line));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_answer_has_its_outcome),
        cmocka_unit_test(a_skip_lists_queues_or_none),
        cmocka_unit_test(other_lines_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
