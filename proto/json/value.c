#include "proto/json/value.h"

#include "base/text.h"

static const char escape_letters[] = "bfnrt";
static const char escaped_controls[] = "\b\f\n\r\t";

static uint32_t take_code_unit(struct span *rest)
{
    uint32_t unit = 0;
    for (size_t i = 2; i < 6; i++)
        unit = unit << 4 | (uint32_t)hex_digit_value(rest->data[i]);
    *rest = span_after(*rest, 6);
    return unit;
}

void value_add_unescaped(struct buffer *out, struct span escaped)
{
    const char *backslash;
    while (escaped.size > 0 && (backslash = memchr(escaped.data, '\\', escaped.size))) {
        buffer_add(out, span_between(escaped.data, backslash));
        escaped = span_between(backslash, span_end(escaped));

        if (backslash[1] == 'u') {
            uint32_t unit = take_code_unit(&escaped);
            if ((unit & 0xfc00) == 0xd800)
                unit = 0x10000 + ((unit & 0x3ff) << 10) + (take_code_unit(&escaped) & 0x3ff);
            utf8_add(out, unit);
        } else {
            const char *letter = strchr(escape_letters, backslash[1]);
            buffer_add_byte(out,
                            *(letter ? &escaped_controls[letter - escape_letters] : backslash + 1));
            escaped = span_after(escaped, 2);
        }
    }
    buffer_add(out, escaped);
}

static void add_escape(struct buffer *out, char byte)
{
    const char *control = byte ? strchr(escaped_controls, byte) : NULL;

    buffer_add_byte(out, '\\');
    if (byte == '"' || byte == '\\')
        buffer_add_byte(out, byte);
    else if (control)
        buffer_add_byte(out, escape_letters[control - escaped_controls]);
    else
        buffer_printf(out, "u%04x", (unsigned char)byte < 0x80 ? byte : 0xfffd);
}

void value_add_string(struct buffer *out, struct span text)
{
    size_t plain = 0;

    buffer_add_byte(out, '"');
    while (plain < text.size) {
        unsigned char byte = (unsigned char)text.data[plain];
        size_t size = byte < 0x80 ? byte >= ' ' && byte != '"' && byte != '\\'
                                  : utf8_character_size(span_after(text, plain));
        if (size > 0) {
            plain += size;
            continue;
        }
        buffer_add(out, span_head(text, plain));
        add_escape(out, (char)byte);
        text = span_after(text, plain + 1);
        plain = 0;
    }
    buffer_add(out, text);
    buffer_add_byte(out, '"');
}

static void blank_out(char *start, const char *end, char byte)
{
    while ((start = memchr(start, byte, (size_t)(end - start))))
        *start = ' ';
}

void value_join_lines(struct buffer *buffer, size_t start)
{
    char *end = buffer_room(buffer, 0);
    blank_out(buffer->data + start, end, '\n');
    blank_out(buffer->data + start, end, '\r');
}
