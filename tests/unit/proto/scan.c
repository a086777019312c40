#include "proto/json/scan.h"
#include "proto/json/value.h"
#include "unit.h"

#include <jansson.h>

static const char *problem_of(const char *text)
{
    return scan_value(span_of(text), SCAN_MAX_DEPTH).problem;
}

TEST(accepts_what_the_grammar_allows)
{
    static const char *const texts[] = {
        "0",  "-0.5e+10", "1e400",       "9007199254740993",       " [ 1 , {\"a\" : null} ]\r\n",
        "{}", "\"\"",     "\"\\u0000\"", "\"\\ud83d\\ude00 \\/\"", "\"\xf0\x9f\x98\x80\x7f\"",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_null(problem_of(texts[i]));
}

TEST(names_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"", "ends too early"},        {"{\"a\":1", "ends too early"},
        {"[1,]", "a value was"},       {"{'a':1}", "double quotes"},
        {"01", "more follows"},        {"1.e", "a digit"},
        {"\"a\tb\"", "control"},       {"\"\xc0\xaf\"", "UTF-8"},
        {"\"\xed\xa0\x80\"", "UTF-8"}, {"\"\\ud83d \"", "surrogate"},
        {"\"\\x41\"", "valid escape"}, {"NaN", "a value was"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = problem_of(cases[i][0]);
        assert_non_null(strstr(problem ? problem : "", cases[i][1]));
    }
}

TEST(nests_exactly_to_the_limit)
{
    for (int depth = SCAN_MAX_DEPTH; depth <= SCAN_MAX_DEPTH + 1; depth++) {
        struct buffer text = {0};
        for (int i = 0; i < 2 * depth; i++)
            buffer_add_byte(&text, i < depth ? '[' : ']');
        assert_int_equal(problem_of(buffer_text(&text)) != NULL, depth > SCAN_MAX_DEPTH);
        buffer_free(&text);
    }
}

TEST(yields_members_as_they_were_written)
{
    struct span object = SPAN("{\"a\": 1.0 ,\"b\":{\"a\":[]},\"c\":1,\"c\":\"a\\/b\"}");

    assert_span_equal(scan_member(object, SPAN("a")), "1.0");
    assert_span_equal(scan_member(object, SPAN("b")), "{\"a\":[]}");
    assert_span_equal(scan_member(object, SPAN("c")), "\"a\\/b\"");
    assert_null(scan_member(object, SPAN("d")).data);
}

TEST(agrees_with_jansson_on_damaged_json)
{
    static const char sample[] = "{\"job\":\"a string longer than sixteen \\n\\u00e9\xc3\xa9\","
                                 "\"data\":[1,-2.5,true,false,null,{\"k\":\"\\ud83d\\ude00\"}]}";
    static const char alphabet[] = "{}[]\",:\\ 01.-ud\n\xc3\xa9\xff";
    uint64_t seed = 2027;
    size_t valid_count = 0;

    for (int round = 0; round < 50000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        for (size_t edits = 1 + random_below(&seed, 2); edits > 0; edits--)
            text[random_below(&seed, sizeof sample - 1)] =
                alphabet[random_below(&seed, sizeof alphabet - 1)];

        json_t *parsed = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        assert_int_equal(problem_of(text) == NULL, parsed != NULL);
        valid_count += parsed != NULL;
        json_decref(parsed);
    }
    assert_in_range(valid_count, 1000, 49000);
}

TEST(strings_survive_escaping)
{
    const struct span text = SPAN("\"q\" \\ \n\0\x01 \xf0\x9f\x98\x80");
    struct buffer escaped = {0};
    struct buffer plain = {0};

    value_add_string(&escaped, text);
    assert_null(scan_value(buffer_span(&escaped), 1).problem);
    value_add_unescaped(&plain, value_unquoted(buffer_span(&escaped)));
    assert_true(span_equals(buffer_span(&plain), text));

    buffer_clear(&escaped);
    value_add_string(&escaped, SPAN("a\xff"));
    assert_string_equal(buffer_text(&escaped), "\"a\\ufffd\"");
    buffer_free(&escaped);
    buffer_free(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_what_the_grammar_allows),
        cmocka_unit_test(names_what_is_wrong),
        cmocka_unit_test(nests_exactly_to_the_limit),
        cmocka_unit_test(yields_members_as_they_were_written),
        cmocka_unit_test(agrees_with_jansson_on_damaged_json),
        cmocka_unit_test(strings_survive_escaping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
