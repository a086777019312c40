#include "proto/handler/error_line.h"

#include "unit.h"

static void assert_error(const char *output, const char *expected)
{
    struct buffer line = {0};

    error_line_add(&line, span_of(output));
    assert_string_equal(buffer_text(&line), expected);
    buffer_free(&line);
}

TEST(python_states_its_error_below_the_last_frame)
{
    assert_error("Traceback (most recent call last):\n  File \"j.py\", line 2, in <module>\n"
                 "    d['a']\n    ~^^^^^\nKeyError: 'a'\n\nDuring handling of the above exception, "
                 "another exception occurred:\n\nTraceback (most recent call last):\n"
                 "  File \"j.py\", line 4, in <module>\n    raise Declined('no funds')\n"
                 "shop.Declined: no funds\nbuffered progress\n",
                 "shop.Declined: no funds");
}

TEST(others_state_it_above_their_frames)
{
    assert_error("PHP Fatal error:  Uncaught PDOException: gone in time in /a/j.php:3\n"
                 "Stack trace:\n#0 {main}\n  thrown in /a/j.php on line 3\n",
                 "PDOException: gone in time");
    assert_error("/a/j.js:1\nnull.x\n     ^\n\nTypeError: Cannot read x\n    at f (/a/j.js:1:6) {\n"
                 "  code: 'X'\n}\n\nNode.js v18.19.0\n",
                 "TypeError: Cannot read x");
    assert_error("panic: runtime error: index out of range\n\ngoroutine 1 [running]:\nmain.main()\n"
                 "\t/a/j.go:5 +0x1d\nexit status 2\n",
                 "panic: runtime error: index out of range");
    assert_error("j.rb:1:in `/': divided by 0 (ZeroDivisionError)\n\tfrom j.rb:1:in `<main>'\n",
                 "divided by 0 (ZeroDivisionError)");
    assert_error("Exception in thread \"main\" a.Wrapped: x\n\tat A.main(A.java:3)\n"
                 "Caused by: java.io.IOException: full\n\tat A.f(A.java:9)\n\t... 1 more\n",
                 "java.io.IOException: full");
    assert_error(
        "thread 'main' panicked at j.rs:2:5:\nno card\nnote: run with `RUST_BACKTRACE=1`\n",
        "no card");
}

TEST(any_other_output_ends_in_its_error)
{
    assert_error("fetching\ncurl: (22) not found\r\n\n", "curl: (22) not found");
    assert_error("", "");
}

TEST(an_error_lapses_once_the_program_has_said_much_more)
{
    struct error_finder finder = {0};

    error_finder_read(&finder, 2, SPAN("ValueError: handled"));
    for (int i = 0; i < 100; i++)
        assert_false(error_finder_read(&finder, 1, SPAN("buffered progress")));
    for (int i = 0; i < 100; i++)
        error_finder_read(&finder, 2, SPAN("trying the next"));
    error_finder_read(&finder, 2, SPAN("no address"));
    assert_string_equal(buffer_text(&finder.line), "no address");
    error_finder_free(&finder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_states_its_error_below_the_last_frame),
        cmocka_unit_test(others_state_it_above_their_frames),
        cmocka_unit_test(any_other_output_ends_in_its_error),
        cmocka_unit_test(an_error_lapses_once_the_program_has_said_much_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
