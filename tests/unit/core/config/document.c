#include "core/config/document.h"
#include "unit.h"

/* The file as JSON, or the error. */
static void check(struct span yaml, const char *expected)
{
    struct error error;
    struct document *document = document_parse("f", yaml, &error);
    struct buffer found = {0};

    if (document)
        node_add_json(&found, &document->root);
    else
        buffer_add(&found, span_head(span_of(error.message), strlen(expected)));
    assert_string_equal(buffer_text(&found), expected);
    buffer_free(&found);
    document_free(document);
}

TEST(scalars_keep_their_spelling)
{
    check(
        SPAN("[9007199254740993, 1.0, -1e3, '1', 007, 1., +1, 02:30, no, True, ~, !!str 5]"),
        "[9007199254740993,1.0,-1e3,\"1\",\"007\",\"1.\",\"+1\",\"02:30\",\"no\",true,null,\"5\"]");
}

TEST(the_way_a_file_was_saved_changes_nothing)
{
    check(SPAN("\xef\xbb\xbf"
               "a: |\r\n  x\r\n  y\r\nb: 1"),
          "{\"a\":\"x\\ny\\n\",\"b\":1}");
    check(SPAN("\xff\xfe"
               "a\0:\0 \0\xe9\0"),
          "{\"a\":\"\xc3\xa9\"}");
    check(SPAN("---\na: 1\n---\n"), "{\"a\":1}");
    check(SPAN("# nothing\n"), "null");
}

TEST(own_members_win_over_merged_ones)
{
    check(SPAN("[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]"),
          "[{\"x\":1,\"y\":1},{\"y\":2,\"z\":2},{\"x\":3,\"y\":1,\"z\":2}]");
}

TEST(a_fault_is_named_with_its_line)
{
    check(SPAN("a: 1\nb: 2\na: 3"), "f:3: \"a\" is repeated: it is on line 1 too");
    check(SPAN("a: &a [1, *a]"), "f:1: no anchor &a ends before this alias");
    check(SPAN("a: 1\n---\nb: 2"), "f:2: a second document starts here");
    check(SPAN("a: 1\nb: \xe9t\xe9"), "f:2: invalid trailing UTF-8 octet: save the file as UTF-8");
    check(SPAN("a: \"x\\0y\""), "f:1: a value cannot hold a NUL byte");
    check(SPAN("a: ! test -f x"), "f:1: tags such as ! are not read");
    check(SPAN("a:\xc2\xa0x\nb: 2"),
          "f:2: mapping values are not allowed in this context: a colon is followed by a no-break");
    check(SPAN("a:\n  <<: 1"), "f:2: << takes a mapping");
}

TEST(work_is_bounded)
{
    struct buffer yaml = {0};

    buffer_add(&yaml, SPAN("- &n0 x\n"));
    for (int i = 0; i < 40; i++)
        buffer_printf(&yaml, "- &n%d [*n%d, *n%d]\n", i + 1, i, i);
    check(buffer_span(&yaml), "f:20: with its aliases spelled out, the file is too large");

    buffer_clear(&yaml);
    buffer_add(&yaml, SPAN("- &n0 x\n"));
    for (int i = 0; i < 100; i++)
        buffer_printf(&yaml, "- &n%d [*n%d]\n", i + 1, i);
    check(buffer_span(&yaml), "f:65: this is nested more than 64 levels deep");

    buffer_clear(&yaml);
    for (int i = 0; i < 1000000; i++)
        buffer_add_byte(&yaml, '[');
    check(buffer_span(&yaml), "f:1: this is nested more than 64 levels deep");
    buffer_free(&yaml);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_keep_their_spelling),
        cmocka_unit_test(the_way_a_file_was_saved_changes_nothing),
        cmocka_unit_test(own_members_win_over_merged_ones),
        cmocka_unit_test(a_fault_is_named_with_its_line),
        cmocka_unit_test(work_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
