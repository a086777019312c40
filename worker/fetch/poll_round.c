#include "worker/fetch/poll_round.h"

bool poll_round_includes(const struct poll_round *round, const struct source *source)
{
    return source->looks_in_flight == 0 &&
           (source->was_woken || source->next_look_ms <= round->start_ms);
}

int64_t poll_round_next_ms(const struct poll_round *round, const struct source *source)
{
    return poll_round_includes(round, source) ? 0 : larger(source->next_look_ms, round->next_ms);
}

void poll_round_advance(struct poll_round *round, const struct source *sources, size_t count,
                        int64_t sleep_ms, int64_t now_ms)
{
    bool has_backlog = false;
    bool is_any_due = false;

    for (const struct source *source = sources; source < sources + count; source++) {
        if (!source_is_usable(source))
            continue;
        if (round->next_ms == 0 && source->asked_us / 1000 < round->start_ms &&
            poll_round_includes(round, source))
            return;
        has_backlog |= source_backlog(source) > 0;
        is_any_due |= source->next_look_ms <= now_ms;
    }

    /* Polls of earlier queues hold up the jobs of later ones, so they get half the time at most. */
    int64_t length_ms = round->start_ms ? now_ms - round->start_ms : 0;
    if (round->next_ms == 0)
        round->next_ms = now_ms + (length_ms > sleep_ms / 2 ? length_ms : 0);
    if (!has_backlog)
        round->next_ms = smaller(round->next_ms, now_ms);
    if (is_any_due && now_ms >= round->next_ms)
        *round = (struct poll_round){.start_ms = now_ms};
}
