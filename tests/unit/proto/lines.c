#include "base/lines.h"
#include "proto/handler/answer.h"
#include "unit.h"

TEST(lines_do_not_depend_on_how_bytes_arrive)
{
    const struct span text = SPAN("one\n\nfour\nlong-line\nend");

    for (size_t step = 1; step <= text.size; step++) {
        struct lines lines = {.limit = 4, .separator = '\n'};
        struct buffer seen = {0};
        struct span line;

        for (size_t at = 0; at < text.size; at += step)
            for (struct span input = span_head(span_after(text, at), step);
                 lines_next(&lines, &input, &line);)
                buffer_printf(&seen, "%.*s%c", SPAN_ARGS(line), lines.is_cut ? '+' : '|');
        assert_true(lines_last(&lines, &line));
        buffer_add(&seen, line);
        assert_string_equal(buffer_text(&seen), "one||four|long+-lin+e|end");
        buffer_free(&seen);
        lines_free(&lines);
    }
}

TEST(answers_are_read_with_and_without_tags)
{
    struct answer answer;

    assert_null(answer_parse(SPAN("error 17  no such user\r"), true, &answer));
    assert_int_equal(answer.verb, ANSWER_ERROR);
    assert_int_equal(answer.tag, 17);
    assert_span_equal(answer.text, "no such user");

    assert_null(answer_parse(SPAN("release 1.5"), false, &answer));
    assert_int_equal(answer.delay_ms, 1500);

    assert_null(answer_parse(SPAN("ready"), true, &answer));
    assert_int_equal(answer.slots, 1);
}

TEST(bad_answers_are_refused)
{
    static const char *const lines[] = {
        "",           "done",       "done x",         "ok 1", "ready -1", "retry 1 soon",
        "retry 1 \"", "progress 1", "progress 1 101",
    };
    struct answer answer;

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_non_null(answer_parse(span_of(lines[i]), true, &answer));
    assert_non_null(answer_parse(SPAN("ready"), false, &answer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_do_not_depend_on_how_bytes_arrive),
        cmocka_unit_test(answers_are_read_with_and_without_tags),
        cmocka_unit_test(bad_answers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
