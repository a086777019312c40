#include "worker/fetch/poll_round.h"

bool poll_round_includes(const struct poll_round *round, const struct queue_view *view)
{
    return view->polls_in_flight == 0 && (view->was_woken || view->next_poll_ms <= round->start_ms);
}

int64_t poll_round_next_ms(const struct poll_round *round, const struct queue_view *view)
{
    return poll_round_includes(round, view) ? 0 : larger(view->next_poll_ms, round->next_ms);
}

void poll_round_advance(struct poll_round *round, const struct queue_view *views, size_t count,
                        int64_t sleep_ms, int64_t now_ms)
{
    bool has_backlog = false;
    bool is_any_due = false;

    for (const struct queue_view *view = views; view < views + count; view++) {
        if (!view_is_usable(view))
            continue;
        if (round->next_ms == 0 && view->asked_us / 1000 < round->start_ms &&
            poll_round_includes(round, view))
            return;
        has_backlog |= view_backlog(view) > 0;
        is_any_due |= view->next_poll_ms <= now_ms;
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
