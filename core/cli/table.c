#include "core/cli/table.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "core/cli/terminal.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Rows are aligned a page at a time, so that a long table needs little memory. */
enum {
    PAGE_BYTES = 256 << 10
};

struct layout {
    size_t width;
    bool is_numeric;
};

struct table {
    bool is_json;
    const struct column *columns;
    struct layout *layouts; /* one for each column */
    size_t column_count;
    size_t row_count;
    bool has_heading;
    struct buffer cells; /* not yet printed; each ends in a NUL */
};

static int output_error;

void output_write(struct span bytes)
{
    if (bytes.size > 0 && fwrite(bytes.data, 1, bytes.size, stdout) < bytes.size)
        output_error = errno;
}

void output_json(json_t *value)
{
    struct buffer line = {0};

    json_write_line(&line, value);
    output_write(buffer_span(&line));
    buffer_free(&line);
}

int output_check(struct error *error)
{
    if (fflush(stdout) != 0)
        output_error = errno;
    if (output_error == 0 || output_error == EPIPE)
        return 0;
    return fail(error, EX_IOERR, "cannot write the output: %s", strerror(output_error));
}

struct table *table_new(const struct column *columns, bool is_json)
{
    struct table *table = allocate(1, sizeof *table);

    *table = (struct table){.is_json = is_json, .columns = columns};
    while (columns[table->column_count].name)
        table->column_count++;
    table->layouts = allocate(table->column_count, sizeof *table->layouts);
    for (size_t i = 0; i < table->column_count; i++)
        table->layouts[i].width = strlen(columns[i].name);
    return table;
}

static size_t width_of(struct span text)
{
    size_t characters = 0;
    for (size_t i = 0; i < text.size; i++)
        characters += (text.data[i] & 0xc0) != 0x80;
    return characters;
}

static void add_aligned(struct buffer *out, const struct table *table, size_t index,
                        struct span cell)
{
    const struct layout *column = &table->layouts[index];
    bool is_last = index + 1 == table->column_count;
    int padding = (int)(column->width - width_of(cell));

    buffer_printf(out, "%*s%.*s%*s", column->is_numeric ? padding : 0, "", SPAN_ARGS(cell),
                  is_last ? 0 : 2 + (column->is_numeric ? 0 : padding), "");
    if (is_last)
        buffer_add_byte(out, '\n');
}

static void add_heading(struct buffer *out, const struct table *table)
{
    bool is_bold = terminal_wants_colour(STDOUT_FILENO);

    buffer_add(out, span_of(is_bold ? COLOUR_BOLD : ""));
    for (size_t i = 0; i < table->column_count; i++) {
        char *heading = text_copy(table->columns[i].name);
        for (char *at = heading; *at; at++)
            *at = (char)(*at == '_' ? ' ' : toupper((unsigned char)*at));
        add_aligned(out, table, i, span_of(heading));
        free(heading);
    }
    buffer_add(out, span_of(is_bold ? COLOUR_OFF : ""));
}

static void print_page(struct table *table)
{
    struct span rest = buffer_span(&table->cells);
    struct buffer page = {0};
    struct span cell;

    if (!table->has_heading)
        add_heading(&page, table);
    table->has_heading = true;
    for (size_t i = 0; rest.size > 0 && span_split(&rest, '\0', &cell); i++)
        add_aligned(&page, table, i % table->column_count, cell);
    output_write(buffer_span(&page));
    buffer_free(&page);
    buffer_clear(&table->cells);
}

/* The row's value for a column, or NULL if that counts as null. */
static json_t *value_in(const json_t *row, const struct column *column)
{
    json_t *value = json_object_get(row, column->member);
    bool is_empty = json_is_string(value) && json_string_length(value) == 0;

    return json_is_null(value) || (is_empty && column->format == CELL_OPTIONAL) ? NULL : value;
}

static json_t *cell_json(json_t *value, enum cell_format format)
{
    if (format == CELL_TIME)
        return json_timestamp(json_integer_value(value));
    if (format == CELL_DURATION)
        return json_seconds(json_integer_value(value));
    if (format == CELL_RATE)
        return json_real((double)(int64_t)(json_real_value(value) * 100 + 0.5) / 100);
    return json_incref(value);
}

json_t *columns_select(const struct column *columns, json_t *row)
{
    json_t *selected = json_object();

    for (const struct column *column = columns; column->name; column++) {
        json_t *value = value_in(row, column);
        JSON_SET(selected, {column->name, value ? cell_json(value, column->format) : json_null()});
    }
    json_decref(row);
    return selected;
}

static void add_cell(struct buffer *out, const json_t *value, enum cell_format format)
{
    size_t start = out->size;

    if (!value) {
        buffer_add_byte(out, '-');
    } else if (format == CELL_TIME) {
        clock_add_timestamp(out, json_integer_value(value));
        out->data[start + SPAN("2027-03-27").size] = ' ';
        out->size = start + SPAN("2027-03-27 02:30:00").size;
    } else if (format == CELL_DURATION) {
        buffer_add(out, span_of(duration_text(json_integer_value(value)).text));
    } else if (format == CELL_SIZE) {
        buffer_add(out, span_of(size_text(json_integer_value(value)).text));
    } else if (format == CELL_RATE) {
        buffer_printf(out, "%.2f", json_real_value(value));
    } else if (json_is_integer(value)) {
        buffer_add_integer(out, json_integer_value(value));
    } else if (json_is_boolean(value)) {
        buffer_add(out, span_of(json_is_true(value) ? "yes" : "no"));
    } else {
        text_add_printable(out, json_span(value));
    }
}

void table_add(struct table *table, json_t *row)
{
    table->row_count++;
    if (table->is_json) {
        output_json(columns_select(table->columns, row));
        return;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        enum cell_format format = table->columns[i].format;
        const json_t *value = value_in(row, &table->columns[i]);
        struct layout *layout = &table->layouts[i];
        size_t start = table->cells.size;

        add_cell(&table->cells, value, format);
        size_t width = width_of(span_after(buffer_span(&table->cells), start));
        buffer_add_byte(&table->cells, '\0');
        layout->width = width > layout->width ? width : layout->width;
        layout->is_numeric |=
            format == CELL_DURATION || (format != CELL_TIME && json_is_number(value));
    }
    json_decref(row);
    if (table->cells.size >= PAGE_BYTES)
        print_page(table);
}

void table_finish(struct table *table, const char *if_empty)
{
    if (table->cells.size > 0)
        print_page(table);
    if (table->row_count == 0 && !table->is_json && if_empty)
        puts(if_empty);
    buffer_free(&table->cells);
    free(table->layouts);
    free(table);
}
