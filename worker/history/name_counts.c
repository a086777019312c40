#include "worker/history/name_counts.h"

#include "base/text.h"

#include <stdlib.h>

enum {
    SLOTS_PER_NAME = 8 /* that it may take */
};

struct name_count {
    struct figures figures;
    size_t name_size;
    char name[NAME_STATS_MAX_NAME_BYTES];
};

static struct span name_of(const struct name_count *count)
{
    return (struct span){count->name, count->name_size};
}

/* The name's own slot, or a free one, or else that of the name with the fewest attempts. */
static struct name_count **slot_for(const struct name_counts *counts, struct span name)
{
    uint64_t hash = span_hash(SPAN_HASH_START, name);
    struct name_count **weakest = NULL;

    for (uint64_t i = 0; i < SLOTS_PER_NAME; i++) {
        struct name_count **slot = &counts->slots[(hash + i) % NAME_COUNTS_SLOTS];

        if (!*slot || span_equals(name_of(*slot), name))
            return slot;
        if (!weakest ||
            figures_attempt_count(&(*slot)->figures) < figures_attempt_count(&(*weakest)->figures))
            weakest = slot;
    }
    return weakest;
}

struct figures *name_counts_of(struct name_counts *counts, struct span name)
{
    if (counts->latest && span_equals(name_of(counts->latest), name))
        return &counts->latest->figures;
    if (!counts->slots) {
        counts->slots = allocate(NAME_COUNTS_SLOTS, sizeof(struct name_count *));
        counts->rest = allocate(1, sizeof *counts->rest);
    }

    name = utf8_head(name, NAME_STATS_MAX_NAME_BYTES);
    struct name_count **slot = slot_for(counts, name);
    if (!*slot)
        *slot = allocate(1, sizeof **slot);

    struct name_count *count = counts->latest = *slot;
    if (!span_equals(name_of(count), name)) {
        figures_merge(counts->rest, &count->figures, 1);
        *count = (struct name_count){.name_size = name.size};
        memcpy(count->name, name.data, name.size);
    }
    return &count->figures;
}

void name_counts_take(struct name_counts *counts, const struct store_queue *queue,
                      struct request_list *requests)
{
    if (!counts->slots)
        return;
    for (size_t i = 0; i < NAME_COUNTS_SLOTS; i++)
        if (counts->slots[i])
            name_stats_add(requests, queue, name_of(counts->slots[i]), &counts->slots[i]->figures);
    if (figures_attempt_count(counts->rest) > 0)
        name_stats_add(requests, queue, SPAN(""), counts->rest);
    name_counts_free(counts);
}

void name_counts_free(struct name_counts *counts)
{
    for (size_t i = 0; counts->slots && i < NAME_COUNTS_SLOTS; i++)
        free(counts->slots[i]);
    free(counts->slots);
    free(counts->rest);
    *counts = (struct name_counts){0};
}
