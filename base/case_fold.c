#include "base/case_fold.h"

#include "base/text.h"

#include <locale.h>
#include <wctype.h>

/* Through the capital, as some letters have two small forms, like the Greek sigma. */
static uint32_t fold(uint32_t code_point)
{
    static locale_t unicode;
    static bool is_loaded;

    if (!is_loaded)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    is_loaded = true;
    return unicode ? towlower_l(towupper_l(code_point, unicode), unicode) : code_point;
}

/* Of one well-formed character of two bytes or more. */
static uint32_t code_point_of(struct span character)
{
    uint32_t code_point = (unsigned char)character.data[0] & 0x7fU >> character.size;

    for (size_t i = 1; i < character.size; i++)
        code_point = code_point << 6 | ((unsigned char)character.data[i] & 0x3f);
    return code_point;
}

/* Returns how many bytes it took. */
static size_t add_ascii(struct buffer *out, struct span text)
{
    char *room = buffer_room(out, text.size);
    size_t size = 0;

    for (; size < text.size && !(text.data[size] & 0x80); size++) {
        char byte = text.data[size];
        room[size] = (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
    }
    out->size += size;
    return size;
}

void case_fold_add(struct buffer *out, struct span text)
{
    while (text.size > 0) {
        size_t size = add_ascii(out, text);

        if (size == 0 && (size = utf8_character_size(text)) > 0) {
            utf8_add(out, fold(code_point_of(span_head(text, size))));
        } else if (size == 0) {
            buffer_add_byte(out, *text.data);
            size = 1;
        }
        text = span_after(text, size);
    }
}

bool case_fold_contains(struct span text, struct span part)
{
    struct buffer folded = {0};

    buffer_room(&folded, text.size + part.size);
    case_fold_add(&folded, text);
    size_t text_size = folded.size;
    case_fold_add(&folded, part);

    struct span both = buffer_span(&folded);
    bool is_found = span_find(span_head(both, text_size), span_after(both, text_size));
    buffer_free(&folded);
    return is_found;
}
