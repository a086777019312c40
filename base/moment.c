#include "base/moment.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

/* Spellings with one meaning everywhere. 01/02/2027 has two. */
static const char *const date_formats[] = {
    "%Y-%m-%d", "%Y/%m/%d", "%d %b %Y",     "%d-%b-%Y",      "%b %d, %Y",
    "%b %d %Y", "%d.%m.%Y", "%a, %d %b %Y", "%a, %b %d, %Y",
};

static const char *const time_formats[] = {
    "%I:%M:%S %p", "%I:%M %p", "%I %p", "%H:%M:%S", "%H:%M",
};

/* Below this a bare number is more likely a date or a delay than a time in 1973 or before. */
static const double MIN_UNIX_TIME = 1e8;
static const double MAX_UNIX_TIME = 1e11;

struct spelling {
    struct tm fields;
    bool has_date;
    bool has_zone;
    long zone_seconds;
    int64_t fraction_ms;
};

static bool take_any(const char **text, const char *const *formats, size_t count, struct tm *fields)
{
    for (size_t i = 0; i < count; i++) {
        struct tm tried = *fields;
        const char *end = strptime(*text, formats[i], &tried);
        if (end && tried.tm_year >= 70) {
            *text = end;
            *fields = tried;
            return true;
        }
    }
    return false;
}

static bool read_spelling(const char *text, struct spelling *spelling)
{
    struct tm *fields = &spelling->fields;

    fields->tm_hour = fields->tm_min = fields->tm_sec = 0;
    spelling->has_date = take_any(&text, date_formats, COUNT_OF(date_formats), fields);
    if (spelling->has_date)
        text += strspn(text, "Tt, ");
    if (!take_any(&text, time_formats, COUNT_OF(time_formats), fields))
        return spelling->has_date && *text == '\0';

    if (text[0] == '.' && isdigit((unsigned char)text[1])) {
        struct span fraction = {text, 1 + strspn(text + 1, "0123456789")};
        double seconds = 0;
        span_to_real(span_head(fraction, 10), &seconds);
        spelling->fraction_ms = (int64_t)(seconds * 1000 + 0.5);
        text += fraction.size;
    }
    text += strspn(text, " ");
    if (*text == '\0')
        return true;

    spelling->has_zone = true;
    if (strcasecmp(text, "UTC") == 0 || strcasecmp(text, "GMT") == 0 || strcasecmp(text, "Z") == 0)
        return true;
    struct tm zone = {0};
    text = strptime(text, "%z", &zone);
    spelling->zone_seconds = zone.tm_gmtoff;
    return text && *text == '\0';
}

/* False for a day that its month does not have. */
static bool resolve(const struct spelling *spelling, int days_later, int64_t *ms)
{
    struct tm fields = spelling->fields;
    fields.tm_mday += days_later;
    fields.tm_isdst = -1;

    time_t seconds =
        spelling->has_zone ? timegm(&fields) - spelling->zone_seconds : mktime(&fields);
    *ms = (int64_t)seconds * 1000 + spelling->fraction_ms;
    return fields.tm_mon == spelling->fields.tm_mon;
}

int moment_parse(const char *text, int64_t now_ms, int64_t *ms, struct error *error)
{
    double seconds;
    if (span_to_real(span_trim(span_of(text + (*text == '@'))), &seconds) &&
        seconds >= MIN_UNIX_TIME && seconds < MAX_UNIX_TIME) {
        *ms = (int64_t)(seconds * 1000 + 0.5);
        return 0;
    }

    struct spelling spelling = {0};
    time_t now = now_ms / 1000;
    localtime_r(&now, &spelling.fields);
    if (!read_spelling(text, &spelling))
        return fail(error, EX_USAGE,
                    "\"%s\" is not a time that can be read in only one way: write it as "
                    "\"2027-03-27 14:30\", 2027-03-27T14:30:00Z, 14:30 or Unix seconds",
                    text);

    if (spelling.has_date)
        return resolve(&spelling, 0, ms) ? 0 : fail(error, EX_USAGE, "\"%s\" is no real day", text);
    for (int days_later = -1; resolve(&spelling, days_later, ms), *ms < now_ms;)
        days_later++;
    return 0;
}

int time_of_day_parse(struct span text, int64_t *second, struct error *error)
{
    char *copy = span_copy(span_trim(text));
    const char *rest = copy;
    struct tm fields = {.tm_year = 70};
    bool is_time = take_any(&rest, time_formats, COUNT_OF(time_formats), &fields) && !*rest;

    free(copy);
    *second = (fields.tm_hour * 60 + fields.tm_min) * 60 + fields.tm_sec;
    if (is_time && fields.tm_sec < 60)
        return 0;
    return fail(error, EX_USAGE, "\"%.*s\" is no time of day such as 14:30 or 2:30pm",
                SPAN_ARGS(utf8_head(span_trim(text), 40)));
}
