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
    assert_cause("10.0.0.7:5432 refused /tmp/up_17.png", "* refused /tmp/*");
    assert_cause("Oops\n#0 /app/Job.php(12)", "Oops");
    assert_cause("no file img_17.png for user42 in INV-2024", "no file * for * in *");
    assert_cause("late since Mon, 04 Jan 2027 16:22:41 GMT", "late since *, * * * * GMT");
    assert_cause("order 404 is gone, as is émile@example.fr", "order * is gone, as is *");
    assert_cause("用户42的邮箱ann@example.cn不存在", "用户*的邮箱*不存在");
    assert_cause("Заказ №17 не найден", "Заказ №* не найден");
    assert_cause("", "");
}

TEST(a_code_that_names_the_trouble_stays)
{
    assert_cause("exit status 3: row 3", "exit status 3: row *");
    assert_cause("HTTP 503 after 1.5s", "HTTP 503 after *");
    assert_cause("SQLSTATE[42S02]", "SQLSTATE[42S02]");
    assert_cause("error 20270102", "error *");
    assert_cause("550 5.1.1 <a@b.org>: no such user", "550 5.1.1 <*>: no such user");
    assert_cause("第3次请求失败，状态码：502", "第*次请求失败，状态码：502");

    static const char *const unchanged[] = {
        "SMTP 421",         "S3 upload failed",     "EC2 upload failed",           "HTTP/1.1 429",
        "ORA-00942",        "E11000 duplicate key", "psycopg2.OperationalError",   "'utf-8' codec",
        "[Errno 111]",      "curl: (22)",           "HTTPError: 503 Server Error", "Ошибка 28",
        "x509: bad sha256",
    };
    for (size_t i = 0; i < COUNT_OF(unchanged); i++)
        assert_cause(unchanged[i], unchanged[i]);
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
