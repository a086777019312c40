/* Any lines are an error on one of them, or rows of UTF-8 that all have the same width. */
#include "dispatch/csv/csv_reader.h"
#include "base/text.h"
#include "dispatch/csv/libcsv.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    struct error error;
    struct span lines, line;
    size_t width = 0;
    int64_t count = 0;
    int found = 0;

    require(libcsv.csv_init || libcsv_load(&error) == 0);
    struct csv_reader *reader = csv_reader_new(0);
    while (found >= 0 && span_split(&input, '\n', &lines)) {
        while (found >= 0 && span_split(&lines, '\r', &line)) {
            struct csv_row row;
            found = csv_reader_take(reader, line, &row, &error);
            count++;
            require(found == 0 ||
                    (csv_reader_line(reader) >= 1 && csv_reader_line(reader) <= count));
            if (found <= 0)
                continue;
            require(width == 0 || row.count == width);
            width = row.count;
            for (size_t i = 0; i < row.count; i++)
                require(utf8_is_valid(row.names[i]) && utf8_is_valid(row.cells[i]));
        }
    }
    csv_reader_free(reader);
}
