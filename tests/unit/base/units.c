#include "base/units.h"
#include "base/moment.h"
#include "unit.h"

#include <time.h>

struct example {
    const char *text;
    int64_t value; /* -1 if it is to be refused */
};

static void check(int (*parse)(struct span, int64_t *, struct error *),
                  const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct error error;
        int64_t value;
        assert_int_equal(parse(span_of(example->text), &value, &error) < 0 ? -1 : value,
                         example->value);
    }
}

TEST(durations)
{
    static const struct example examples[] = {
        {"90", 90000},      {"0.25", 250},
        {"250ms", 250},     {"5 min", 300000},
        {"1h30m", 5400000}, {" 1D ", 86400000},
        {"0.0001", 1},      {"", -1},
        {"-1", -1},         {"5x", -1},
        {"1h30", -1},       {"1e3", -1},
        {"1,5", -1},        {"99999999999999999999", -1},
    };
    check(duration_parse, examples, COUNT_OF(examples));
    assert_string_equal(duration_text(1500).text, "1.5s");
    assert_string_equal(duration_text(125000).text, "2m5s");
}

TEST(sizes)
{
    static const struct example examples[] = {
        {"128", 128 << 20},  {"512M", 512 << 20}, {"1.5 GB", 3 << 29},
        {"64KiB", 64 << 10}, {"2 parsecs", -1},
    };
    check(size_parse, examples, COUNT_OF(examples));
}

/* On 2027-03-27 at 12:00 in Oslo, the day before its clocks go forward. */
static int parse_in_oslo(struct span text, int64_t *ms, struct error *error)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    return moment_parse(text.data, 1806145200000, ms, error);
}

TEST(moments)
{
    const int64_t half_past_two = 1806154200000;
    const int64_t hour = 3600000;
    const struct example examples[] = {
        {"2027-03-27 14:30", half_past_two},
        {"2027-03-27T13:30:00Z", half_past_two},
        {"2027-03-27T08:30:00.25-05:00", half_past_two + 250},
        {"2027/03/27 14:30:00", half_past_two},
        {"27 Mar 2027 2:30pm", half_past_two},
        {"March 27, 2027 2:30 PM", half_past_two},
        {"Sat, 27 Mar 2027 13:30:00 GMT", half_past_two},
        {"27.03.2027 14:30", half_past_two},
        {"1806154200", half_past_two},
        {"14:30", half_past_two},
        {"11:30", half_past_two + 20 * hour},
        {"01/02/2027", -1},
        {"2027-02-30", -1},
        {"20270327", -1},
        {"2027-03-27 14:30 EST", -1},
    };
    check(parse_in_oslo, examples, COUNT_OF(examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations),
        cmocka_unit_test(sizes),
        cmocka_unit_test(moments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
