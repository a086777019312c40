/*
 * Preloaded into Redis, this adds an offset to its wall clock and leaves its monotonic clock alone.
 * CLOCK_OFFSET_FILE names a file that holds the offset: 64 bits of microseconds, changed in place.
 *
 * libfaketime cannot do this, as it deadlocks with Redis's jemalloc when they start.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
    US_PER_SECOND = 1000000,
    NS_PER_US = 1000
};

static const _Atomic int64_t *offset_us;

__attribute__((constructor)) static void map_offset(void)
{
    const char *path = getenv("CLOCK_OFFSET_FILE");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        abort();
    offset_us = mmap(NULL, sizeof *offset_us, PROT_READ, MAP_SHARED, file, 0);
    if (offset_us == MAP_FAILED)
        abort();
    close(file);
}

/* Another library's constructor may ask before ours has run. */
static int64_t stepped_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * US_PER_SECOND + now.tv_nsec / NS_PER_US +
           (offset_us ? *offset_us : 0);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    int64_t us = stepped_us();
    *now = (struct timeval){.tv_sec = us / US_PER_SECOND, .tv_usec = us % US_PER_SECOND};
    return 0;
}

time_t time(time_t *copy)
{
    time_t now = stepped_us() / US_PER_SECOND;
    if (copy)
        *copy = now;
    return now;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
