#include "schedule/sources/crontab.h"
#include "unit.h"

/* Returns the number of tasks, or -1 if the file is refused. */
static int count_tasks(const char *path, const char *text)
{
    struct timetable *timetable = timetable_new(document_new(path));
    struct crontab_user user = {"app", "/srv"};
    int status = crontab_read(timetable, span_of(text), user, false, &(struct error){0});
    int count = status < 0 ? -1 : (int)timetable->count;

    timetable_release(timetable);
    return count;
}

TEST(only_the_systems_own_paths_hold_system_crontabs)
{
    assert_int_equal(count_tasks("/etc/crontab", "@daily www-data php x"), -1);
    assert_int_equal(count_tasks("/etc/cron.d/app", "@daily www-data php x"), -1);
    assert_int_equal(count_tasks("/etc/crontabs/app", "@daily php x"), 1);
    assert_int_equal(count_tasks("/etc/crontab.app", "@daily php x"), 1);
}

TEST(an_empty_file_is_refused_but_one_with_a_comment_is_not)
{
    assert_int_equal(count_tasks("/tab", ""), -1);
    assert_int_equal(count_tasks("/tab", "\xef\xbb\xbf\r\n"), -1);
    assert_int_equal(count_tasks("/tab", "# @daily php x\n"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_systems_own_paths_hold_system_crontabs),
        cmocka_unit_test(an_empty_file_is_refused_but_one_with_a_comment_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
