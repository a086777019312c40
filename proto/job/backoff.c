#include "proto/job/backoff.h"

#include "base/clock.h"
#include "base/identity.h"

size_t backoff_count(const struct backoff *backoff)
{
    if (!backoff_is_range(backoff))
        return backoff->list_ms.count;

    size_t count = 1;
    while (backoff_at(backoff, count - 1) < backoff->last_ms)
        count++;
    return count;
}

int64_t backoff_at(const struct backoff *backoff, size_t index)
{
    if (!backoff_is_range(backoff))
        return number_list_at(&backoff->list_ms, index);

    int64_t ms = backoff->first_ms;
    for (; index > 0 && ms < backoff->last_ms; index--)
        ms += smaller(ms, backoff->last_ms - ms);
    return ms;
}

/* It adds up to a half. Near the range's end it takes off up to a third instead. */
int64_t backoff_jitter(int64_t ms, int64_t first_ms, int64_t last_ms)
{
    int64_t longest = ms + smaller(ms / 2, last_ms - ms);
    int64_t shortest = larger(first_ms, longest - longest / 3);
    uint64_t random;

    if (shortest >= longest)
        return ms;
    random_bytes(&random, sizeof random);
    return shortest + (int64_t)(random % (uint64_t)(longest - shortest + 1));
}
