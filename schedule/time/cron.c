#include "schedule/time/cron.h"

#include "base/text.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#define BIT(number) (UINT64_C(1) << (number))

enum {
    SUNDAY = 0,
    MONDAY = 1,
    FRIDAY = 5,
    SATURDAY = 6,
    WEEK = 7,
    /* The rarest day, such as a fifth Monday in February, can be 40 years from the last. */
    SEARCHED_DAYS = 41 * 366,
    MAX_CLOCK_CHANGE = 2 * DAY,
};

enum field_index {
    FIELD_SECOND,
    FIELD_MINUTE,
    FIELD_HOUR,
    FIELD_DAY,
    FIELD_MONTH,
    FIELD_WEEKDAY,
    FIELD_COUNT,
};

struct field {
    const char *title;
    int64_t min;
    int64_t max;
    size_t offset;
    const char *const *names; /* from `min` on */
};

static const char *const month_names[] = {
    "january", "february",  "march",   "april",    "may",      "june", "july",
    "august",  "september", "october", "november", "december", NULL,
};

static const char *const weekday_names[] = {
    "sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", NULL,
};

static const struct field fields[FIELD_COUNT] = {
    {"second", 0, 59, offsetof(struct cron, seconds), NULL},
    {"minute", 0, 59, offsetof(struct cron, minutes), NULL},
    {"hour", 0, 23, offsetof(struct cron, hours), NULL},
    {"day of the month", 1, 31, offsetof(struct cron, days), NULL},
    {"month", 1, 12, offsetof(struct cron, months), month_names},
    {"day of the week", 0, 7, offsetof(struct cron, weekdays), weekday_names},
};

static const char *const nicknames[][2] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
};

static bool ends_in(struct span text, char letter)
{
    return text.size > 1 && toupper((unsigned char)text.data[text.size - 1]) == letter;
}

static bool is_open(struct span text)
{
    return text.data[0] == '*' || text.data[0] == '?';
}

/* A number, or three letters or more of a name. */
static bool read_value(const struct field *field, struct span text, int64_t *value)
{
    for (size_t i = 0; field->names && field->names[i] && text.size >= 3; i++) {
        if (strncasecmp(text.data, field->names[i], text.size) == 0) {
            *value = field->min + (int64_t)i;
            return true;
        }
    }
    return span_to_count(text, value) && *value >= field->min && *value <= field->max;
}

/* `*`, N or N-M, each perhaps with /STEP. */
static bool read_range(const struct field *field, struct span item, uint64_t *set)
{
    bool is_weekday = field == &fields[FIELD_WEEKDAY];
    int64_t first = field->min, last = field->max, step = 1;
    struct span range, start;

    span_split(&item, '/', &range);
    if (item.data && (!span_to_count(item, &step) || step == 0))
        return false;
    if (range.size != 1 || !is_open(range)) {
        span_split(&range, '-', &start);
        if (!read_value(field, start, &first) || (range.data && !read_value(field, range, &last)))
            return false;
        if (!range.data && !item.data)
            last = first;
    }
    if (is_weekday && last == SUNDAY && first > SUNDAY)
        last = WEEK;
    for (int64_t value = first; value <= last; value += step)
        *set |= BIT(is_weekday ? value % WEEK : value);
    return first <= last;
}

static bool read_special_day(struct span item, struct cron *cron)
{
    int64_t day;

    if (text_equals_any_case(item, SPAN("L")))
        return cron->has_last_day = true;
    if (text_equals_any_case(item, SPAN("LW")))
        return cron->has_last_workday = true;
    if (!ends_in(item, 'W') ||
        !read_value(&fields[FIELD_DAY], span_head(item, item.size - 1), &day))
        return false;
    cron->near_days |= BIT(day);
    return true;
}

static bool read_special_weekday(struct span item, struct cron *cron)
{
    const struct field *field = &fields[FIELD_WEEKDAY];
    struct span name;
    int64_t weekday, nth;

    if (ends_in(item, 'L') && read_value(field, span_head(item, item.size - 1), &weekday)) {
        cron->last_weekdays |= BIT(weekday % WEEK);
        return true;
    }
    span_split(&item, '#', &name);
    if (!read_value(field, name, &weekday) || !span_to_count(item, &nth) || nth < 1 || nth > 5)
        return false;
    cron->nth_weekdays |= BIT(WEEK * (nth - 1) + weekday % WEEK);
    return true;
}

static int read_field(enum field_index index, struct span text, struct cron *cron,
                      struct error *error)
{
    const struct field *field = &fields[index];
    struct span item;

    while (span_split(&text, ',', &item)) {
        if (!read_range(field, item, (uint64_t *)((char *)cron + field->offset)) &&
            !(index == FIELD_DAY && read_special_day(item, cron)) &&
            !(index == FIELD_WEEKDAY && read_special_weekday(item, cron)))
            return fail(error, EX_USAGE,
                        "\"%.*s\" is no %s: give %d to %d%s, a rising range of those, or *",
                        SPAN_ARGS(utf8_head(item, 40)), field->title, (int)field->min,
                        (int)field->max, field->names ? " or a name" : "");
    }
    return 0;
}

static int days_in_month(const struct tm *date)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = date->tm_year + 1900;
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

    return lengths[date->tm_mon] + (date->tm_mon == 1 && is_leap);
}

/* The days of this month for which `date` is the nearest of Monday to Friday within it. */
static uint64_t days_served_by(const struct tm *date, int last)
{
    int day = date->tm_mday;
    uint64_t served = BIT(day);

    if (date->tm_wday == SATURDAY || date->tm_wday == SUNDAY)
        return 0;
    if (date->tm_wday == FRIDAY)
        served |= BIT(day + 1) | (day + 2 == last ? BIT(last) : 0);
    if (date->tm_wday == MONDAY)
        served |= BIT(day - 1) | (day == 3 ? BIT(1) : 0);
    return served & (BIT(last + 1) - 1);
}

bool cron_matches_day(const struct cron *cron, int64_t local)
{
    struct tm date = {0};

    gmtime_r(&(time_t){local}, &date);
    int day = date.tm_mday, weekday = date.tm_wday, last = days_in_month(&date);
    uint64_t days = cron->days | (cron->has_last_day ? BIT(last) : 0);
    uint64_t near_days = cron->near_days | (cron->has_last_workday ? BIT(last) : 0);
    uint64_t weekdays = cron->weekdays | (day + WEEK > last ? cron->last_weekdays : 0) |
                        cron->nth_weekdays >> (day - 1) / WEEK * WEEK;
    bool is_day = (days & BIT(day)) || (near_days & days_served_by(&date, last));
    bool is_weekday = weekdays & BIT(weekday);

    return (cron->months & BIT(date.tm_mon + 1)) &&
           (cron->takes_either_day ? is_day || is_weekday : is_day && is_weekday);
}

/* The first second of a day from `second` on that matches, or DAY. */
static int64_t first_second_from(const struct cron *cron, int64_t second)
{
    while (second < DAY) {
        if (!(cron->hours & BIT(second / HOUR)))
            second += HOUR - second % HOUR;
        else if (!(cron->minutes & BIT(second / MINUTE % 60)) ||
                 !(cron->seconds >> second % MINUTE))
            second += MINUTE - second % MINUTE;
        else
            return second + __builtin_ctzll(cron->seconds >> second % MINUTE);
    }
    return DAY;
}

/* The first wall-clock time from `local` on that matches, or NEVER. */
static int64_t first_match_from(const struct cron *cron, int64_t local)
{
    int64_t second = (local % DAY + DAY) % DAY, midnight = local - second;

    for (int i = 0; i < SEARCHED_DAYS; i++, midnight += DAY, second = 0)
        if (cron_matches_day(cron, midnight) && (second = first_second_from(cron, second)) < DAY)
            return midnight + second;
    return NEVER;
}

/* Where the search starts on the wall clock, for instants from `time` on. */
static int64_t search_start(const struct cron *cron, struct zone *zone, int64_t time)
{
    int64_t local = time + zone_offset(zone, time);
    int64_t change = zone_next_change(zone, time - MAX_CLOCK_CHANGE, time);

    if (cron->follows_real_time || change == NEVER)
        return local;

    /* The old clock had got this far: from there on lies the gap, or what is not a repeat. */
    int64_t reached = change + zone_offset(zone, change - 1);
    return time == change ? reached : larger(local, reached);
}

int64_t cron_next(const struct cron *cron, struct zone *zone, int64_t after)
{
    int64_t limit = after + (int64_t)SEARCHED_DAYS * DAY;

    for (int64_t time = after + 1; time < limit;) {
        int64_t local = first_match_from(cron, search_start(cron, zone, time));
        if (local == NEVER)
            break;

        int64_t instant = larger(time, local - zone_offset(zone, time));
        int64_t change = zone_next_change(zone, time, instant);
        if (change == NEVER)
            return instant;
        time = change;
    }
    return NEVER;
}

/* Returns how many words there are, even if not all fit. */
static size_t split_words(struct span text, struct span words[FIELD_COUNT])
{
    size_t count = 0;

    while ((text = span_trim(text)).size > 0) {
        size_t size = 0;
        while (size < text.size && !isspace((unsigned char)text.data[size]))
            size++;
        if (count < FIELD_COUNT)
            words[count] = span_head(text, size);
        count++;
        text = span_after(text, size);
    }
    return count;
}

static int read_fields(const struct span words[FIELD_COUNT], struct cron *cron, struct error *error)
{
    *cron = (struct cron){
        .takes_either_day = !is_open(words[FIELD_DAY]) && !is_open(words[FIELD_WEEKDAY]),
        .follows_real_time = is_open(words[FIELD_MINUTE]) || is_open(words[FIELD_HOUR]),
    };
    for (enum field_index index = 0; index < FIELD_COUNT; index++)
        if (read_field(index, words[index], cron, error) < 0)
            return -1;
    return 0;
}

static int read_expression(struct span text, struct cron *cron, struct error *error)
{
    struct span words[FIELD_COUNT + 1] = {SPAN("0")};

    text = span_trim(text);
    for (size_t i = 0; i < COUNT_OF(nicknames); i++)
        if (text_equals_any_case(text, span_of(nicknames[i][0])))
            text = span_of(nicknames[i][1]);
    if (span_starts_with(text, SPAN("@")))
        return fail(error, EX_USAGE,
                    "\"%.*s\" is not @hourly, @daily, @midnight, @weekly, @monthly or @yearly",
                    SPAN_ARGS(utf8_head(text, 40)));

    size_t count = split_words(text, words + 1);
    if (count != FIELD_COUNT && count != FIELD_COUNT - 1)
        return fail(error, EX_USAGE,
                    "\"%.*s\" has %zu field%s: give minute, hour, day, month and day of the week, "
                    "perhaps after the second",
                    SPAN_ARGS(utf8_head(text, 80)), count, count == 1 ? "" : "s");
    return read_fields(words + (count == FIELD_COUNT), cron, error);
}

int cron_parse(struct span text, struct cron *cron, struct error *error)
{
    if (read_expression(text, cron, error) < 0)
        return -1;
    if (first_match_from(cron, 0) == NEVER)
        return fail(error, EX_USAGE, "it never comes, as no such month has that day");
    return 0;
}

bool cron_never_comes(struct span text)
{
    struct cron cron;

    return read_expression(text, &cron, &(struct error){0}) == 0 &&
           first_match_from(&cron, 0) == NEVER;
}

/* N~M, either of which may be missing. With /STEP, chance picks where within a step it starts. */
static bool add_chosen(struct buffer *out, const struct field *field, struct span item,
                       uint64_t chance)
{
    int64_t first = field->min, step = 0;
    int64_t last = field == &fields[FIELD_WEEKDAY] ? SATURDAY : field->max;
    struct span range, start;

    span_split(&item, '/', &range);
    span_split(&range, '~', &start);
    if (!range.data || (start.size > 0 && !read_value(field, start, &first)) ||
        (range.size > 0 && !read_value(field, range, &last)) || first > last ||
        (item.data && (!span_to_count(item, &step) || step == 0)))
        return false;

    int64_t choices = step ? smaller(step, last - first + 1) : last - first + 1;
    buffer_add_integer(out, first + (int64_t)(chance % (uint64_t)choices));
    if (step)
        buffer_printf(out, "-%d/%.*s", (int)last, SPAN_ARGS(item));
    return true;
}

void cron_add_without_chance(struct buffer *out, struct span text, uint64_t seed)
{
    struct span words[FIELD_COUNT], item;

    if (split_words(text, words) != FIELD_COUNT - FIELD_MINUTE) {
        buffer_add(out, text);
        return;
    }
    for (enum field_index index = FIELD_MINUTE; index < FIELD_COUNT; index++) {
        for (struct span rest = words[index - FIELD_MINUTE]; span_split(&rest, ',', &item);) {
            seed = span_hash(seed, item);
            if (!add_chosen(out, &fields[index], item, seed >> 16))
                buffer_add(out, item);
            buffer_add_byte(out, rest.data ? ',' : ' ');
        }
    }
}
