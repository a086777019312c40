#include "dispatch/csv/delimiter.h"

#include "base/text.h"

/* Its place in DELIMITERS, or -1. */
static int kind_of(char byte)
{
    const char *found = memchr(DELIMITERS, byte, DELIMITER_COUNT);
    return found ? (int)(DELIMITER_COUNT - strlen(found)) : -1;
}

void delimiter_count(struct delimiter_counts *row, struct span line)
{
    /* Inside a cell that has no quotes around it, a quote is text. */
    bool may_open = true;

    for (size_t i = 0; i < line.size; i++) {
        char byte = line.data[i];
        int kind = row->is_open ? -1 : kind_of(byte);

        if (byte == '"' && (may_open || row->is_open)) {
            row->is_open = !row->is_open;
            may_open = true;
        } else if (kind >= 0) {
            row->counts[kind]++;
            row->spaced_counts[kind] += i + 1 < line.size && line.data[i + 1] == ' ';
            may_open = true;
        } else if (byte != ' ') {
            may_open = false;
        }
    }
}

void delimiter_choose(const struct delimiter_counts *header, struct span first_row,
                      char found[DELIMITER_COUNT + 1])
{
    struct delimiter_counts row = {0};
    char fitting[DELIMITER_COUNT + 1] = "";
    size_t found_count = 0, fitting_count = 0;

    delimiter_count(&row, first_row);
    for (size_t kind = 0; kind < DELIMITER_COUNT; kind++) {
        if (header->counts[kind] == 0)
            continue;
        found[found_count++] = DELIMITERS[kind];
        if (row.counts[kind] == header->counts[kind])
            fitting[fitting_count++] = DELIMITERS[kind];
    }
    found[found_count] = '\0';
    if (fitting_count > 0 && !row.is_open)
        memcpy(found, fitting, sizeof fitting);
}

bool delimiter_is_spaced(const struct delimiter_counts *header, char delimiter)
{
    int kind = kind_of(delimiter);

    return kind >= 0 && header->counts[kind] > 0 &&
           header->spaced_counts[kind] == header->counts[kind];
}

char delimiter_of_sep_line(struct span line)
{
    const struct span key = SPAN("sep=");

    if (line.size > 2 && *line.data == '"' && span_ends_with(line, SPAN("\"")))
        line = span_between(line.data + 1, span_end(line) - 1);
    if (line.size <= key.size || !text_equals_any_case(span_head(line, key.size), key) ||
        !delimiter_line_is_empty(span_after(line, key.size + 1)))
        return 0;
    return line.data[key.size];
}

bool delimiter_line_is_empty(struct span line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (span_starts_with(span_after(line, i), SPAN("\"\"")) &&
            (i == 0 || line.data[i - 1] != '"'))
            i++;
        else if (line.data[i] != ' ' && kind_of(line.data[i]) < 0)
            return false;
    }
    return true;
}

const char *delimiter_name(char delimiter)
{
    return delimiter == ','    ? "a comma"
           : delimiter == ';'  ? "a semicolon"
           : delimiter == '\t' ? "a tab"
                               : "a |";
}
