#include "proto/job/lease.h"
#include "unit.h"

/* The samples use ' for ", to stay readable. */
static char *json(const char *sample)
{
    char *text = text_copy(sample);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    return text;
}

static void assert_written(struct buffer *out, const char *expected_sample)
{
    char *expected = json(expected_sample);
    assert_string_equal(buffer_text(out), expected);
    free(expected);
    buffer_free(out);
}

TEST(only_attempts_and_leases_change)
{
    static const char *const cases[][2] = {
        {"{'job':'a','data':{'attempts':7,'n':1.0},'attempts':1,'lease':'h:1/n:1'}",
         "{'job':'a','data':{'attempts':7,'n':1.0},'attempts':4}"},
        {"{ 'attempts' : 0 , 'job':'a' }", "{ 'attempts' : 4 , 'job':'a' }"},
        {"{'job':'a'\n}", "{'job':'a','attempts':4\n}"},
        {"{'lease':'x','lease':'y', 'job':'a','lease':'z','attempts':null,'lease':'w'}",
         "{'job':'a','attempts':4}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = json(cases[i][0]);
        struct payload payload;
        struct buffer out = {0};

        assert_null(payload_parse(span_of(text), &payload));
        payload_add(&out, &payload, 4, NO_SPAN);
        assert_written(&out, cases[i][1]);
        free(text);
    }
}

TEST(a_reset_lifts_only_a_deadline_that_has_passed)
{
    char *text = json("{'job':'a','retryUntil':100,'attempts':3}");
    struct payload payload;
    struct buffer out = {0};

    assert_null(payload_parse(span_of(text), &payload));
    payload_add_reset(&out, &payload, 99999);
    assert_written(&out, "{'job':'a','retryUntil':100,'attempts':0}");
    payload_add_reset(&out, &payload, 100000);
    assert_written(&out, "{'job':'a','retryUntil':null,'attempts':0}");
    free(text);
}

TEST(a_reset_job_is_first_due_at_the_reset)
{
    static const char *const cases[][2] = {
        {"{'job':'a','createdAt':40}", "{'job':'a','createdAt':40,'delayedFor':60.5,'attempts':0}"},
        {"{'job':'a','delayedFor':7,'createdAt':'40','attempts':2}",
         "{'job':'a','delayedFor':60.5,'createdAt':'40','attempts':0}"},
        {"{'job':'a','createdAt':null,'attempts':2}", "{'job':'a','createdAt':null,'attempts':0}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = json(cases[i][0]);
        struct payload payload;
        struct buffer out = {0};

        assert_null(payload_parse(span_of(text), &payload));
        payload_add_reset(&out, &payload, 100500);
        assert_written(&out, cases[i][1]);
        free(text);
    }
}

TEST(what_is_no_job_is_refused)
{
    static const char *const samples[] = {
        "",
        "42",
        "[]",
        "{'id':'x'}",
        "{'job':'a','attempts':'a'}",
        "{'job':''}",
        "{'job':'a'",
        "{'job':'a','attempts':0,'attempts':1}",
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char *text = json(samples[i]);
        struct payload payload;
        assert_non_null(payload_parse(span_of(text), &payload));
        free(text);
    }
}

TEST(the_id_is_the_uuid_or_else_the_id)
{
    static const char *const cases[][2] = {
        {"{'job':'a','id':'i','uuid':'u'}", "u"},
        {"{'job':'a','id':7,'uuid':null}", "7"},
        {"{'job':'a','id':'i','uuid':'two words'}", "i"},
        {"{'job':'a','id':{}}", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = json(cases[i][0]);
        struct payload payload;
        assert_null(payload_parse(span_of(text), &payload));
        assert_span_equal(payload_id(&payload), cases[i][1]);
        free(text);
    }
}

TEST(a_lease_comes_off_any_bytes)
{
    static const char *const cases[][2] = {
        {"{'cut':[,'attempts':10,'lease':'h:1/n:5'}", "{'cut':[,'attempts':9}"},
        {" {'lease':'h:1/n:5?',}", " {}"},
        {"{'lease':'h:1/n:5?'}42", "42"},
        {"{'lease':'h:1/n:5?'}", ""},
        {"'lease':'h:1/n:9','attempts':1,'lease':'h:1/n:5'}", "'lease':'h:1/n:9','attempts':0}"},
        {"{'lease':'h:1/n:5?'}['lease':'h:1/n:9?']", "['lease':'h:1/n:9?']"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = json(cases[i][0]);
        struct lease lease;
        struct buffer out = {0};

        assert_true(lease_find(span_of(text), SPAN("h:1/n"), &lease));
        assert_int_equal(lease.serial, 5);
        lease_add_original(&out, span_of(text), &lease);
        assert_written(&out, cases[i][1]);
        free(text);
    }
}

TEST(only_the_holders_own_lease_in_its_place_is_found)
{
    static const char *const cases[] = {
        "{'job':'a','attempts':2,'lease':'b:2/n:1','lease':'h:1/n:5'}",
        "{'cut':[,'attempts':2,'lease':'b:2/n:1','lease':'h:1/n:5'}",
        "{'lease':'b:2/n:1?','lease':'h:1/n:5?'}42",
        "'lease':'h:1/n:5'}",
        ",'lease':'h:1/n:5'}",
        "1'lease':'h:1/n:5'}",
        "'lease':'h:1/n:5?'}",
        "h:1/n:5'",
        "{'job':'a','attempts':1,'lease':'h:1/nn:5'}",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = json(cases[i]);
        struct lease lease;

        assert_false(lease_find(span_of(text), SPAN("h:1/n"), &lease));
        free(text);
    }
}

TEST(other_counted_leases_name_lost_workers)
{
    char *text = json("{'lease':'twin:1/n:1?','job':'a','attempts':3,'lease':'me:1/n:9',"
                      "'lease':'b:2\\/n:4','lease':'a:3/n:2'}");
    struct payload payload;
    struct lease leases[4];

    assert_null(payload_parse(span_of(text), &payload));
    assert_int_equal(lease_list_others(&payload, SPAN("me:1/n:9"), leases, 4), 2);
    assert_span_equal(leases[0].worker, "b:2");
    assert_span_equal(leases[1].worker, "a:3");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_attempts_and_leases_change),
        cmocka_unit_test(a_reset_lifts_only_a_deadline_that_has_passed),
        cmocka_unit_test(a_reset_job_is_first_due_at_the_reset),
        cmocka_unit_test(what_is_no_job_is_refused),
        cmocka_unit_test(the_id_is_the_uuid_or_else_the_id),
        cmocka_unit_test(a_lease_comes_off_any_bytes),
        cmocka_unit_test(only_the_holders_own_lease_in_its_place_is_found),
        cmocka_unit_test(other_counted_leases_name_lost_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
