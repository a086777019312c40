#include "base/units.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    SECOND = 1000,
    MINUTE = 60 * SECOND,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

/* Past any real use, and safe to add to the time. */
static const double MAX_QUANTITY = 1e15;

struct unit {
    const char *names;
    double factor;
};

static const struct unit duration_units[] = {
    {"ms msec msecs millisecond milliseconds", 1},
    {"s sec secs second seconds", SECOND},
    {"m min mins minute minutes", MINUTE},
    {"h hr hrs hour hours", HOUR},
    {"d day days", DAY},
    {"w week weeks", 7.0 * DAY},
    {NULL, 0},
};

static const struct unit size_units[] = {
    {"b byte bytes", 1},     {"k kb ki kib", 0x1p10}, {"m mb mi mib", 0x1p20},
    {"g gb gi gib", 0x1p30}, {"t tb ti tib", 0x1p40}, {NULL, 0},
};

static int is_numeric(int byte)
{
    return isdigit(byte) || byte == '.';
}

static struct span take_while(struct span *rest, int (*belongs)(int))
{
    size_t size = 0;
    while (size < rest->size && belongs((unsigned char)rest->data[size]))
        size++;
    struct span taken = span_head(*rest, size);
    *rest = span_trim(span_after(*rest, size));
    return taken;
}

static double factor_of(const struct unit *unit, struct span word)
{
    for (struct span name; unit->names; unit++)
        for (struct span names = span_of(unit->names); span_split(&names, ' ', &name);)
            if (text_equals_any_case(name, word))
                return unit->factor;
    return 0;
}

/* Sums numbers with units. A number alone counts in `bare_factor`. */
static bool quantity_parse(struct span text, const struct unit *units, double bare_factor,
                           int64_t *quantity)
{
    struct span rest = span_trim(text);
    double total = 0;

    for (bool is_first = true; is_first || rest.size > 0; is_first = false) {
        double number;
        if (rest.size == 0 || !span_to_real(take_while(&rest, is_numeric), &number))
            return false;
        bool is_bare = is_first && rest.size == 0;
        double factor = is_bare ? bare_factor : factor_of(units, take_while(&rest, isalpha));
        total += number * factor;
        if (factor == 0 || total > MAX_QUANTITY)
            return false;
    }
    /* A tiny limit must not round to 0, which means none. */
    *quantity = total > 0 && total < 1 ? 1 : (int64_t)(total + 0.5);
    return true;
}

int duration_parse(struct span text, int64_t *ms, struct error *error)
{
    if (quantity_parse(text, duration_units, SECOND, ms))
        return 0;
    return fail(error, EX_USAGE,
                "\"%.*s\" is not a duration: give seconds, or a unit as in 250ms, 5m, 2h or 1d",
                SPAN_ARGS(text));
}

int size_parse(struct span text, int64_t *bytes, struct error *error)
{
    if (quantity_parse(text, size_units, 0x1p20, bytes))
        return 0;
    return fail(error, EX_USAGE, "\"%.*s\" is not a size: give MB, or a unit as in 512MB or 2GB",
                SPAN_ARGS(text));
}

struct short_text duration_text(int64_t ms)
{
    static const struct {
        int64_t ms;
        char letter;
    } steps[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {SECOND, 's'}};
    struct short_text out;

    for (size_t i = 0; i + 1 < COUNT_OF(steps); i++) {
        if (ms < steps[i].ms)
            continue;
        int64_t minor = ms % steps[i].ms / steps[i + 1].ms;
        int length = sprintf(out.text, "%" PRId64 "%c", ms / steps[i].ms, steps[i].letter);
        if (minor > 0)
            sprintf(out.text + length, "%d%c", (int)minor, steps[i + 1].letter);
        return out;
    }
    if (ms >= SECOND || ms == 0)
        sprintf(out.text, "%.3gs", (double)ms / SECOND);
    else
        sprintf(out.text, "%" PRId64 "ms", ms);
    return out;
}

struct short_text size_text(int64_t bytes)
{
    struct short_text out;
    bool is_small = bytes < 1 << 20;
    int64_t unit = is_small ? 1 << 10 : 1 << 20;

    sprintf(out.text, "%" PRId64 " %s", (bytes + unit - 1) / unit, is_small ? "KB" : "MB");
    return out;
}

int64_t number_list_at(const struct number_list *list, size_t index)
{
    struct span rest = span_of(list->text);
    struct span item = NO_SPAN;
    struct error impossible;
    int64_t number = 0;

    for (size_t i = 0; i <= index && i < list->count; i++)
        span_split(&rest, ',', &item);
    if (list->count > 0)
        list->parse(item, &number, &impossible);
    return number;
}
