#include "base/text.h"

#include <strings.h>

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

size_t utf8_character_size(struct span bytes)
{
    const unsigned char *byte = (const unsigned char *)bytes.data;
    if (byte[0] < 0x80)
        return 1;
    if (byte[0] < 0xc2 || byte[0] > 0xf4)
        return 0;

    size_t size = byte[0] < 0xe0 ? 2 : byte[0] < 0xf0 ? 3 : 4;
    if (bytes.size < size)
        return 0;

    /* These bounds rule out overlong forms, surrogates and code points past U+10FFFF. */
    unsigned lowest = byte[0] == 0xe0 ? 0xa0 : byte[0] == 0xf0 ? 0x90 : 0x80;
    unsigned highest = byte[0] == 0xed ? 0x9f : byte[0] == 0xf4 ? 0x8f : 0xbf;
    if (byte[1] < lowest || byte[1] > highest)
        return 0;
    for (size_t i = 2; i < size; i++)
        if (!continues_character(bytes.data[i]))
            return 0;
    return size;
}

static bool starts_with_ascii_word(struct span bytes)
{
    uint64_t word;

    if (bytes.size < sizeof word)
        return false;
    memcpy(&word, bytes.data, sizeof word);
    return (word & UINT64_C(0x8080808080808080)) == 0;
}

bool utf8_is_valid(struct span bytes)
{
    while (bytes.size > 0) {
        size_t size = starts_with_ascii_word(bytes) ? sizeof(uint64_t) : utf8_character_size(bytes);
        if (size == 0)
            return false;
        bytes = span_after(bytes, size);
    }
    return true;
}

struct span utf8_head(struct span bytes, size_t size)
{
    if (bytes.size <= size)
        return bytes;
    for (int i = 0; i < 3 && size > 0 && continues_character(bytes.data[size]); i++)
        size--;
    return span_head(bytes, size);
}

struct span utf8_tail(struct span bytes, size_t size)
{
    if (bytes.size <= size)
        return bytes;
    for (int i = 0; i < 3 && size > 0 && continues_character(bytes.data[bytes.size - size]); i++)
        size--;
    return span_after(bytes, bytes.size - size);
}

void utf8_add(struct buffer *out, uint32_t code_point)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int extra = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

    buffer_add_byte(out, (char)(leads[extra] | code_point >> (6 * extra)));
    while (extra-- > 0)
        buffer_add_byte(out, (char)(0x80 | (code_point >> (6 * extra) & 0x3f)));
}

bool text_equals_any_case(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || strncasecmp(a.data, b.data, a.size) == 0);
}

struct span text_without_bom(struct span bytes)
{
    struct span bom = SPAN("\xef\xbb\xbf");
    return span_starts_with(bytes, bom) ? span_after(bytes, bom.size) : bytes;
}

bool text_is_utf16(struct span bytes)
{
    return span_starts_with(bytes, SPAN("\xff\xfe")) || span_starts_with(bytes, SPAN("\xfe\xff"));
}

/* The size of the character that starts `bytes` if a terminal would only show it, or 0. */
static size_t printable_size(struct span bytes)
{
    unsigned char first = (unsigned char)bytes.data[0];
    if (first < 0x80)
        return (first >= ' ' && first != 0x7f) || first == '\t';

    size_t size = utf8_character_size(bytes);
    bool is_c1_control = size == 2 && first == 0xc2 && (unsigned char)bytes.data[1] < 0xa0;
    return is_c1_control ? 0 : size;
}

void text_add_printable(struct buffer *out, struct span bytes)
{
    size_t plain = 0;
    while (plain < bytes.size) {
        size_t size = printable_size(span_after(bytes, plain));
        if (size > 0) {
            plain += size;
            continue;
        }
        buffer_add(out, span_head(bytes, plain));
        if (bytes.data[plain] == '\n') {
            buffer_add(out, SPAN("\\n"));
        } else {
            buffer_add(out, SPAN("\\x"));
            text_add_hex(out, (struct span){bytes.data + plain, 1});
        }
        bytes = span_after(bytes, plain + 1);
        plain = 0;
    }
    buffer_add(out, bytes);
}

void text_add_hex(struct buffer *out, struct span bytes)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = buffer_room(out, 2 * bytes.size);

    for (size_t i = 0; i < bytes.size; i++) {
        *hex++ = digits[(unsigned char)bytes.data[i] >> 4];
        *hex++ = digits[bytes.data[i] & 0xf];
    }
    out->size += 2 * bytes.size;
}

bool text_add_unhexed(struct buffer *out, struct span hex)
{
    for (; hex.size >= 2; hex = span_after(hex, 2)) {
        int high = hex_digit_value(hex.data[0]);
        int low = hex_digit_value(hex.data[1]);
        if (high < 0 || low < 0)
            return false;
        buffer_add_byte(out, (char)(high << 4 | low));
    }
    return hex.size == 0;
}

int hex_digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}
