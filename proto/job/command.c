#include "proto/job/command.h"

#include "base/text.h"
#include "proto/json/scan.h"
#include "proto/json/value.h"

#include <stdlib.h>

static void add_item(struct buffer *out, struct span bytes)
{
    if (utf8_is_valid(bytes)) {
        value_add_string(out, bytes);
        return;
    }
    buffer_add(out, SPAN("{\"hex\":\""));
    text_add_hex(out, bytes);
    buffer_add(out, SPAN("\"}"));
}

void command_add_data(struct buffer *out, struct span words, struct span dir)
{
    buffer_add(out, SPAN("{\"argv\":["));
    for (struct span word; span_split(&words, '\0', &word);) {
        add_item(out, word);
        if (words.data)
            buffer_add_byte(out, ',');
    }
    buffer_add(out, SPAN("],\"dir\":"));
    add_item(out, dir);
    buffer_add_byte(out, '}');
}

/* The item as a C string, or NULL if it is not one. */
static char *parse_item(struct span value)
{
    struct buffer item = {0};
    bool is_valid = true;

    if (value_is_string(value)) {
        value_add_unescaped(&item, value_unquoted(value));
    } else {
        struct span hex = scan_member(value, SPAN("hex"));
        is_valid = value_is_string(hex) && text_add_unhexed(&item, value_unquoted(hex));
    }
    if (!is_valid || strlen(buffer_text(&item)) != item.size)
        buffer_free(&item);
    return item.data;
}

const char *command_parse(struct span data, struct command *command)
{
    struct scanner scanner = scan_array(scan_member(data, SPAN("argv")));
    struct json_member element;
    size_t count = 0;

    for (struct scanner counter = scanner; scan_next(&counter, &element);)
        count++;
    *command = (struct command){.argv = allocate(count + 1, sizeof(char *))};
    if (count == 0)
        return "its data has no \"argv\" list";

    for (char **argument = command->argv; scan_next(&scanner, &element); argument++) {
        *argument = parse_item(element.value);
        if (!*argument)
            return "an argument is not a string without NULs";
    }

    struct span dir = scan_member(data, SPAN("dir"));
    if (!value_is_set(dir))
        return NULL;
    command->dir = parse_item(dir);
    return command->dir ? NULL : "its \"dir\" is not a string without NULs";
}

void command_free(struct command *command)
{
    texts_free(command->argv);
    free(command->dir);
    *command = (struct command){0};
}
