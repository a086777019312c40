#include "proto/json/scan.h"

#include "base/text.h"

#include <endian.h>

/* NOLINTBEGIN(misc-no-recursion): `depth_left` bounds it */
static bool skip_value(struct scanner *scanner);

static bool refuse(struct scanner *scanner, const char *problem)
{
    scanner->problem = scanner->at < scanner->end ? problem : "it ends too early";
    return false;
}

/* The next byte that is not white space, or 0 at the end. */
static inline char peek(struct scanner *scanner)
{
    for (; scanner->at < scanner->end; scanner->at++) {
        char byte = *scanner->at;
        if (byte > ' ' || (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t'))
            return byte;
    }
    return 0;
}

static bool take(struct scanner *scanner, char byte)
{
    bool is_next = scanner->at < scanner->end && *scanner->at == byte;
    scanner->at += is_next;
    return is_next;
}

/* Passes the bytes of a string that stand for themselves, sixteen at a time. */
static inline const char *skip_plain(const char *at, const char *end)
{
    typedef signed char block __attribute__((vector_size(16)));

    for (; end - at >= (ptrdiff_t)sizeof(block); at += sizeof(block)) {
        block bytes;
        memcpy(&bytes, at, sizeof bytes);
        block special = (bytes < ' ') | (bytes == '"') | (bytes == '\\');
        uint64_t half[2];
        memcpy(half, &special, sizeof half);
        if (half[0] | half[1]) {
            int empty = !half[0];
            return at + 8 * empty + __builtin_ctzll(le64toh(half[empty])) / 8;
        }
    }
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* Takes "uXXXX" and returns its value, or -1. */
static int take_code_unit(struct scanner *scanner)
{
    if (!take(scanner, 'u'))
        return -1;
    int unit = 0;
    for (int i = 0; i < 4; i++, scanner->at++) {
        int digit = scanner->at < scanner->end ? hex_digit_value(*scanner->at) : -1;
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

static bool skip_escape(struct scanner *scanner)
{
    switch (scanner->at < scanner->end ? *scanner->at : 0) {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't':
        scanner->at++;
        return true;
    default:
        break;
    }

    int unit = take_code_unit(scanner);
    if (unit < 0)
        return refuse(scanner, "a backslash starts no valid escape");
    if ((unit & 0xf800) != 0xd800)
        return true;
    if (unit < 0xdc00 && take(scanner, '\\') && (take_code_unit(scanner) & 0xfc00) == 0xdc00)
        return true;
    return refuse(scanner, "an escape is half of a surrogate pair");
}

static bool skip_string(struct scanner *scanner)
{
    scanner->at++;
    for (;;) {
        scanner->at = skip_plain(scanner->at, scanner->end);
        if (take(scanner, '"'))
            return true;
        if (take(scanner, '\\')) {
            if (!skip_escape(scanner))
                return false;
            continue;
        }
        if (scanner->at == scanner->end || (unsigned char)*scanner->at < ' ')
            return refuse(scanner, "a string holds an unescaped control character");

        size_t size = utf8_character_size(span_between(scanner->at, scanner->end));
        if (size == 0)
            return refuse(scanner, "it is not valid UTF-8");
        scanner->at += size;
    }
}

static bool skip_digits(struct scanner *scanner)
{
    const char *start = scanner->at;
    while (scanner->at < scanner->end && *scanner->at >= '0' && *scanner->at <= '9')
        scanner->at++;
    return scanner->at > start || refuse(scanner, "a digit was expected");
}

static bool skip_number(struct scanner *scanner)
{
    take(scanner, '-');
    if (!take(scanner, '0') && !skip_digits(scanner))
        return false;
    if (take(scanner, '.') && !skip_digits(scanner))
        return false;
    if (!take(scanner, 'e') && !take(scanner, 'E'))
        return true;
    if (!take(scanner, '+'))
        take(scanner, '-');
    return skip_digits(scanner);
}

static bool skip_word(struct scanner *scanner, struct span word)
{
    if (!span_starts_with(span_between(scanner->at, scanner->end), word))
        return refuse(scanner, "a value was expected");
    scanner->at += word.size;
    return true;
}

static bool take_name(struct scanner *scanner, struct span *name)
{
    if (peek(scanner) != '"')
        return refuse(scanner, "a name in double quotes was expected");
    const char *quote = scanner->at;
    if (!skip_string(scanner))
        return false;
    *name = span_between(quote + 1, scanner->at - 1);
    if (peek(scanner) != ':')
        return refuse(scanner, "':' was expected");
    scanner->at++;
    return true;
}

/* Takes a container's next item. False at a problem, and once it has taken the closer. */
static inline bool take_item(struct scanner *scanner, char closer, bool is_first,
                             struct json_member *item)
{
    if (peek(scanner) == closer) {
        scanner->at++;
        return false;
    }
    if (!is_first && !take(scanner, ','))
        return refuse(scanner,
                      closer == '}' ? "',' or '}' was expected" : "',' or ']' was expected");

    item->name = NO_SPAN;
    if (closer == '}' && !take_name(scanner, &item->name))
        return false;
    peek(scanner);
    const char *start = scanner->at;
    if (!skip_value(scanner))
        return false;
    item->value = span_between(start, scanner->at);
    return true;
}

static bool skip_container(struct scanner *scanner, char closer)
{
    if (scanner->depth_left == 0)
        return refuse(scanner, "it nests deeper than the limit of 512 levels in a payload");

    struct json_member item;
    scanner->at++;
    scanner->depth_left--;
    for (bool is_first = true; take_item(scanner, closer, is_first, &item);)
        is_first = false;
    scanner->depth_left++;
    return !scanner->problem;
}

static bool skip_value(struct scanner *scanner)
{
    char first = peek(scanner);
    switch (first) {
    case '"':
        return skip_string(scanner);
    case '{':
        return skip_container(scanner, '}');
    case '[':
        return skip_container(scanner, ']');
    case 't':
        return skip_word(scanner, SPAN("true"));
    case 'f':
        return skip_word(scanner, SPAN("false"));
    case 'n':
        return skip_word(scanner, SPAN("null"));
    default:
        if (first == '-' || (first >= '0' && first <= '9'))
            return skip_number(scanner);
        return refuse(scanner, "a value was expected");
    }
}
/* NOLINTEND(misc-no-recursion) */

static void expect_end(struct scanner *scanner)
{
    peek(scanner);
    if (scanner->at < scanner->end)
        refuse(scanner, "more follows the value");
}

static struct scanner scanner_of(struct span text, int depth)
{
    const char *start = text.data ? text.data : "";
    return (struct scanner){.at = start, .end = start + text.size, .depth_left = depth};
}

struct scanner scan_value(struct span text, int depth)
{
    struct scanner scanner = scanner_of(text, depth);
    if (skip_value(&scanner))
        expect_end(&scanner);
    return scanner;
}

static struct scanner scan_container(struct span text, const char brackets[2], const char *problem)
{
    struct scanner scanner = scanner_of(text, SCAN_MAX_DEPTH - 1);
    if (peek(&scanner) == brackets[0]) {
        scanner.at++;
        scanner.closer = brackets[1];
    } else {
        scanner.problem = problem;
    }
    return scanner;
}

struct scanner scan_object(struct span text)
{
    return scan_container(text, "{}", "it is not a JSON object");
}

struct scanner scan_array(struct span text)
{
    return scan_container(text, "[]", "it is not a JSON array");
}

bool scan_next(struct scanner *scanner, struct json_member *member)
{
    if (!scanner->closer)
        return false;
    if (take_item(scanner, scanner->closer, !scanner->started, member)) {
        scanner->started = true;
        return true;
    }
    scanner->closer = 0;
    if (!scanner->problem)
        expect_end(scanner);
    return false;
}

struct span scan_member(struct span object, struct span name)
{
    struct span value = NO_SPAN;
    struct json_member member;

    for (struct scanner scanner = scan_object(object); scan_next(&scanner, &member);)
        if (span_equals(member.name, name))
            value = member.value;
    return value;
}
