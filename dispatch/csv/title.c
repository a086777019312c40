#include "dispatch/csv/title.h"

#include <ctype.h>

enum {
    YEAR_DIGITS = 4,
    SENTENCE_SPACES = 3,
};

static bool is_data(struct span cell)
{
    cell = span_trim(cell);
    return cell.size > 0 && (isdigit((unsigned char)*cell.data) || span_find(cell, SPAN("@")));
}

static bool is_name(struct span cell)
{
    cell = span_trim(cell);
    for (size_t i = 0; i < cell.size; i++) {
        unsigned char byte = (unsigned char)cell.data[i];
        if (isascii(byte) && !isalpha(byte) && (i == 0 || !strchr(" _-()", byte)))
            return false;
    }
    return cell.size > 0;
}

bool title_row_is_names(const struct cells *row)
{
    const struct span *cells = cells_of(row);

    for (size_t i = 0; i < row->count; i++)
        if (!is_name(cells[i]) || (i > 0 && span_equals(cells[i], cells[i - 1])))
            return false;
    return true;
}

bool title_row_has_data(const struct cells *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (is_data(cells_of(row)[i]))
            return true;
    return false;
}

static bool has_year(struct span cell)
{
    size_t digits = 0;

    for (size_t i = 0; i < cell.size && digits < YEAR_DIGITS; i++)
        digits = isdigit((unsigned char)cell.data[i]) ? digits + 1 : 0;
    return digits == YEAR_DIGITS;
}

static bool is_sentence(struct span cell)
{
    size_t spaces = 0;

    for (size_t i = 0; i < cell.size; i++)
        spaces += cell.data[i] == ' ';
    return spaces >= SENTENCE_SPACES;
}

bool title_has_wording(const struct cells *header)
{
    for (size_t i = 0; i < header->count; i++) {
        struct span cell = cells_of(header)[i];
        if (has_year(cell) || is_sentence(cell) || span_find(cell, SPAN(":")))
            return true;
    }
    return false;
}
