#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t monotonic_ms(void)
{
    return monotonic_us() / 1000;
}

int64_t monotonic_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t unix_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

void clock_add_timestamp(struct buffer *out, int64_t ms)
{
    /* A busy log asks for the same second very many times. */
    static time_t cached_second = -1;
    static char date[40];
    static char zone[32];

    time_t second = ms / 1000;
    if (second != cached_second) {
        struct tm local = {0};
        localtime_r(&second, &local);
        strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S.", &local);
        int minutes = (int)(labs(local.tm_gmtoff) / 60);
        snprintf(zone, sizeof zone, "%c%02d:%02d", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
                 minutes % 60);
        cached_second = second;
    }
    buffer_add(out, span_of(date));
    for (int place = 100; place > 0; place /= 10)
        buffer_add_byte(out, (char)('0' + ms / place % 10));
    buffer_add(out, span_of(zone));
}
