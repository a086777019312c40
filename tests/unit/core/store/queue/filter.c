#include "core/store/queue/jobs/filter.h"
#include "unit.h"

static bool takes_name(const char *pattern, const char *name)
{
    return filter_takes_name(&(struct job_filter){.name = pattern}, span_of(name));
}

static bool takes_text(const char *text, const char *bytes)
{
    struct payload payload;

    payload_parse(span_of(bytes), &payload);
    return filter_takes_payload_text(&(struct job_filter){.text = text}, &payload);
}

TEST(a_name_matches_whole_or_by_wildcards)
{
    assert_true(takes_name("app\\jobs\\*", "App\\Jobs\\Mail"));
    assert_true(takes_name("import[2]", "import[2]"));
    assert_true(takes_name("émile*", "Émile's report"));
    assert_false(takes_name("Mail", "App\\Jobs\\Mail"));
    assert_false(takes_name("send", "send-invoice"));
}

TEST(text_is_found_through_json_escapes)
{
    assert_true(takes_text("Zo\xc3\xab/X", "{\"to\":\"zo\\u00eb\\/x\"}"));
    assert_false(takes_text("zoe", "{\"to\":\"zo\\u00eb\"}"));
}

TEST(case_is_folded_in_any_script)
{
    assert_true(takes_text("émile", "{\"data\":\"\\u00c9mile\"}"));
    assert_true(takes_text("ΟΔΌΣ", "{\"data\":\"οδός\"}"));
    assert_true(takes_text("иван", "{\"data\":\"ИВАН\"}"));
    assert_false(takes_text("emile", "{\"data\":\"Émile\"}"));
}

TEST(keys_and_settings_are_not_searched)
{
    const char *job =
        "{\"job\":\"send\",\"timeout\":600,\"tags\":[\"vip\"],\"lease\":\"web1:2/a:3\","
        "\"data\":{\"host\" :[17,\"b\"],\"user\":42}}";

    assert_true(takes_text("send", job) && takes_text("VIP", job) && takes_text("17", job));
    assert_true(takes_text("\"user\":42", job));
    assert_false(takes_text("timeout", job) || takes_text("host", job) || takes_text("600", job));
    assert_false(takes_text("web1", job) || takes_text("17b", job));
}

TEST(nor_are_the_properties_of_a_php_object)
{
    const char *job = "{\"data\":{\"command\":\"O:4:\\\"Mail\\\":4:{s:7:\\\"timeout\\\";N;"
                      "s:2:\\\"to\\\";a:1:{i:0;s:4:\\\"a;}b\\\";}s:5:\\\"delay\\\";b:1;"
                      "s:4:\\\"host\\\";i:993;}\"}}";

    assert_true(takes_text("mail", job) && takes_text("a;}b", job) && takes_text("993", job));
    assert_false(takes_text("timeout", job) || takes_text("delay", job) || takes_text("host", job));
}

TEST(a_few_digits_do_not_match_an_id_by_chance)
{
    assert_false(filter_takes_id(&(struct job_filter){.text = "17"}, SPAN("3f17a2c1-aaaa")));
    assert_true(filter_takes_id(&(struct job_filter){.text = "17"}, SPAN("17")));
    assert_true(filter_takes_id(&(struct job_filter){.text = "3F17A2C1"}, SPAN("3f17a2c1-aaaa")));
}

TEST(bytes_that_are_not_json_are_searched_as_they_are)
{
    assert_true(takes_text("A\\", "\xff a\\"));
    assert_false(takes_text("b", "a\\u"));
    assert_false(takes_text("a", NULL));
}

/* Strings of these pieces, against strcasestr on each as it is meant. */
TEST(text_is_found_wherever_a_plain_search_finds_it)
{
    static const char *const pieces[][2] = {
        {"a", "a"},    {"A", "A"},   {"n", "n"},     {"u", "u"},       {"1", "1"},
        {"\\n", "\n"}, {"\\/", "/"}, {"\\\\", "\\"}, {"\\u0061", "a"},
    };
    uint64_t seed = 1;
    int found_count = 0;

    for (int round = 0; round < 20000; round++) {
        struct buffer written = {0}, meant = {0}, text = {0};

        buffer_add(&written, SPAN("{\"data\":\""));
        for (size_t count = random_below(&seed, 8); count > 0; count--) {
            const char *const *piece = pieces[random_below(&seed, COUNT_OF(pieces))];
            buffer_add(&written, span_of(piece[0]));
            buffer_add(&meant, span_of(piece[1]));
        }
        buffer_add(&written, SPAN("\"}"));
        for (size_t count = 1 + random_below(&seed, 3); count > 0; count--)
            buffer_add(&text, span_of(pieces[random_below(&seed, COUNT_OF(pieces))][1]));

        bool is_there = strcasestr(buffer_text(&meant), buffer_text(&text));
        assert_int_equal(takes_text(buffer_text(&text), buffer_text(&written)), is_there);
        found_count += is_there;
        buffer_free(&written);
        buffer_free(&meant);
        buffer_free(&text);
    }
    assert_in_range(found_count, 1000, 19000);
}

TEST(the_two_ages_split_jobs_with_none_in_both)
{
    const struct job_filter older = {.older_than_ms = 1000}, newer = {.newer_than_ms = 1000};

    for (int64_t age_ms = 999; age_ms <= 1001; age_ms++) {
        assert_int_equal(filter_takes_age(&older, age_ms), age_ms >= 1000);
        assert_int_equal(filter_takes_age(&newer, age_ms), age_ms < 1000);
    }
    assert_false(filter_takes_age(&older, -1) || filter_takes_age(&newer, -1));
    assert_true(filter_takes_age(&(struct job_filter){0}, -1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_matches_whole_or_by_wildcards),
        cmocka_unit_test(text_is_found_through_json_escapes),
        cmocka_unit_test(case_is_folded_in_any_script),
        cmocka_unit_test(keys_and_settings_are_not_searched),
        cmocka_unit_test(nor_are_the_properties_of_a_php_object),
        cmocka_unit_test(a_few_digits_do_not_match_an_id_by_chance),
        cmocka_unit_test(bytes_that_are_not_json_are_searched_as_they_are),
        cmocka_unit_test(text_is_found_wherever_a_plain_search_finds_it),
        cmocka_unit_test(the_two_ages_split_jobs_with_none_in_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
