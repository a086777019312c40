#include "ctl/serve/routes/cause.h"

#include "base/text.h"
#include "unit.h"

static void assert_cause(const char *reason, const char *expected)
{
    struct buffer cause = {0};

    cause_add(&cause, span_of(reason));
    assert_span_equal(buffer_span(&cause), expected);
    buffer_free(&cause);
}

TEST(what_differs_from_job_to_job_is_left_out)
{
    assert_cause("no user 42.", "no user *.");
    assert_cause("cannot mail <ann.lee+x@example.com>", "cannot mail <*>");
    assert_cause("order 3f2b8c1e-aaaa-4bbb-8ccc-abcdefabcdef is gone", "order * is gone");
    assert_cause("10.0.0.7:5432 refused /tmp/up_17.png", "*:* refused /tmp/*");
    assert_cause("Oops\n#0 /app/Job.php(12)", "Oops");
    assert_cause("", "");
}

TEST(a_code_that_names_the_trouble_stays)
{
    assert_cause("exit status 3: row 3", "exit status 3: row *");
    assert_cause("HTTP 503 after 1.5s", "HTTP 503 after *");
    assert_cause("SQLSTATE[42S02]", "SQLSTATE[42S02]");
    assert_cause("error 20270102", "error *");
}

TEST(a_long_reason_is_cut_between_characters)
{
    struct buffer reason = {0}, cause = {0};

    for (int i = 0; i < 300; i++)
        buffer_add(&reason, SPAN("é€ "));
    cause_add(&cause, buffer_span(&reason));
    assert_in_range(cause.size, 200, 206);
    assert_true(utf8_is_valid(buffer_span(&cause)));
    buffer_free(&reason);
    buffer_free(&cause);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_differs_from_job_to_job_is_left_out),
        cmocka_unit_test(a_code_that_names_the_trouble_stays),
        cmocka_unit_test(a_long_reason_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
