#include "worker/job/policy.h"
#include "base/units.h"
#include "unit.h"

enum {
    NOW_MS = 100000
};

static const struct policy flags = {.tries = 3, .backoff.list_ms = {"1,5", 2, duration_parse}};

/* Good until the next call. */
static struct payload job_with(const char *members)
{
    static char text[128];
    struct payload payload;

    snprintf(text, sizeof text, "{\"job\":\"a\"%s%s}", *members ? "," : "", members);
    assert_null(payload_parse(span_of(text), &payload));
    return payload;
}

TEST(a_deadline_takes_the_place_of_tries)
{
    static const struct {
        const char *members;
        int64_t attempt;
        enum admission expected;
    } cases[] = {
        {"", 3, ADMITTED},
        {"", 4, OUT_OF_TRIES},
        {"\"maxTries\":null", 4, OUT_OF_TRIES},
        {"\"maxTries\":1", 2, OUT_OF_TRIES},
        {"\"maxTries\":0", 99, ADMITTED},
        {"\"maxTries\":1,\"retryUntil\":100", 99, ADMITTED},
        {"\"retryUntil\":99.999", 1, OUT_OF_TIME},
        {"\"timeoutAt\":99", 1, OUT_OF_TIME},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct payload payload = job_with(cases[i].members);
        assert_int_equal(policy_admit(&flags, &payload, cases[i].attempt, NOW_MS),
                         cases[i].expected);
    }
}

TEST(each_ending_has_its_verdict)
{
    static const struct {
        const char *members;
        int64_t attempt;
        struct outcome outcome;
        struct verdict expected;
    } cases[] = {
        {"", 3, {ENDING_ERROR, 250, .is_judged = true}, {SETTLE_RETRY, true, 250, 0, false}},
        {"", 1, {ENDING_FAIL, .is_judged = true}, {SETTLE_FAIL, true, 0, 0, true}},
        {"", 1, {.ending = ENDING_DONE}, {SETTLE_DONE, true, 0, 0, false}},
        {"", 1, {.ending = ENDING_ERROR}, {SETTLE_RETRY, true, 1000, 0, false}},
        {"", 2, {.ending = ENDING_TIMEOUT}, {SETTLE_RETRY, true, 5000, 0, false}},
        {"", 3, {.ending = ENDING_ERROR}, {SETTLE_FAIL, true, 0, 0, false}},
        {"\"maxTries\":9",
         7,
         {ENDING_ERROR, .delay_ms = 500},
         {SETTLE_RETRY, true, 5500, 0, false}},
        {"\"backoff\":\"2, 7\"", 2, {.ending = ENDING_ERROR}, {SETTLE_RETRY, true, 7000, 0, false}},
        {"\"backoff\":null,\"delay\":9",
         1,
         {.ending = ENDING_ERROR},
         {SETTLE_RETRY, true, 9000, 0, false}},
        {"\"maxExceptions\":2", 1, {.ending = ENDING_ERROR}, {SETTLE_RETRY, true, 1000, 2, false}},
        {"\"retryUntil\":100", 1, {.ending = ENDING_ERROR}, {SETTLE_FAIL, true, 0, 0, false}},
        {"\"failOnTimeout\":true", 1, {.ending = ENDING_TIMEOUT}, {SETTLE_FAIL, true, 0, 0, false}},
        {"\"failOnTimeout\":true",
         1,
         {.ending = ENDING_ERROR},
         {SETTLE_RETRY, true, 1000, 0, false}},
        {"", 1, {.ending = ENDING_FAIL}, {SETTLE_FAIL, true, 0, 0, false}},
        {"", 3, {ENDING_RELEASE, .delay_ms = 30}, {SETTLE_RETRY, false, 30, 0, false}},
        {"\"maxExceptions\":2",
         1,
         {ENDING_RETRY, .delay_ms = 30},
         {SETTLE_RETRY, true, 30, 0, false}},
        {"", 3, {ENDING_RETRY, .delay_ms = 30}, {SETTLE_FAIL, true, 0, 0, false}},
        {"", 3, {.ending = ENDING_UNSTARTED}, {SETTLE_RETURN, false, 0, 0, false}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct payload payload = job_with(cases[i].members);
        struct verdict verdict =
            policy_judge(&flags, &payload, cases[i].attempt, &cases[i].outcome, NOW_MS);
        assert_int_equal(verdict.action, cases[i].expected.action);
        assert_int_equal(verdict.uses_try, cases[i].expected.uses_try);
        assert_int_equal(verdict.delay_ms, cases[i].expected.delay_ms);
        assert_int_equal(verdict.max_exceptions, cases[i].expected.max_exceptions);
        assert_int_equal(verdict.leaves_no_record, cases[i].expected.leaves_no_record);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deadline_takes_the_place_of_tries),
        cmocka_unit_test(each_ending_has_its_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
