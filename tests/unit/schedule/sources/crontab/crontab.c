#include "schedule/sources/crontab/crontab.h"
#include "unit.h"

/* Returns the number of tasks, or -1 if the file is refused. */
static int count_tasks(const char *text)
{
    struct timetable *timetable = timetable_new(document_new("/tab"));
    struct crontab_set set = {.timetable = timetable};
    struct crontab_file file = {.path = "/tab", .text = span_of(text)};
    int status = crontab_read(&set, &file, &(struct error){0});
    int count = status < 0 ? -1 : (int)timetable->count;

    crontab_set_free(&set);
    timetable_release(timetable);
    return count;
}

TEST(an_empty_file_is_refused_but_one_with_a_comment_is_not)
{
    assert_int_equal(count_tasks(""), -1);
    assert_int_equal(count_tasks("\xef\xbb\xbf\r\n"), -1);
    assert_int_equal(count_tasks("# @daily php x\n"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_file_is_refused_but_one_with_a_comment_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
