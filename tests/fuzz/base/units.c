/* Durations, sizes and times are refused, or safe to count with. */
#include "base/units.h"
#include "base/moment.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    const int64_t largest = INT64_MAX / 1000;
    char *text = span_copy(input);
    struct error error;
    int64_t value;

    if (duration_parse(input, &value, &error) == 0) {
        int64_t again;
        require(value >= 0 && value < largest);
        require(duration_parse(span_of(duration_text(value).text), &again, &error) == 0);
        require(llabs(again - value) <= value / 20);
    }
    if (size_parse(input, &value, &error) == 0)
        require(value >= 0 && value < largest);
    if (moment_parse(text, INT64_C(1800000000000), &value, &error) == 0)
        require(llabs(value) < largest);
    free(text);
}
