/*
 * The C side of test_lease.py. For each two lines of input, a payload and what the script made of
 * it, prints two: the payload with that lease as C adds it, and the original as C recovers it.
 */
#include "proto/job/lease.h"

#include <stdio.h>

static bool read_line(char *line, int size)
{
    if (!fgets(line, size, stdin))
        return false;
    line[strcspn(line, "\n")] = '\0';
    return true;
}

int main(int argc, char **argv)
{
    char original[16384], reserved[16384];

    while (argc == 2 && read_line(original, sizeof original) &&
           read_line(reserved, sizeof reserved)) {
        struct buffer out = {0};
        struct payload payload;
        struct lease lease;

        if (!lease_find(span_of(reserved), span_of(argv[1]), &lease))
            return 1;
        if (!payload_parse(span_of(original), &payload))
            payload_add(&out, &payload, payload.attempt_count + 1, lease.text);
        buffer_add_byte(&out, '\n');
        lease_add_original(&out, span_of(reserved), &lease);
        puts(buffer_text(&out));
        buffer_free(&out);
    }
    return 0;
}
