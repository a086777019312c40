#include "ctl/verbs/jobs/done_jobs.h"

#include "ctl/views/done_job.h"

struct done_listing {
    struct listing *listing;
    struct buffer *extents;
};

static bool add_row(void *owner, const struct done_job *job)
{
    struct listing *listing = owner;

    if (listing_shows_next(listing))
        table_add(listing->table, done_job_row(job, listing->call->is_json));
    return !listing->has_more;
}

static int list_queue(void *owner, const struct store_queue *queue,
                      const struct done_extent *extent, struct error *error)
{
    const struct done_listing *done = owner;
    const struct invocation *call = done->listing->call;
    const struct listing_settings *settings = call->settings;
    struct done_walk walk = {settings->filter, .is_oldest_first = settings->is_reversed,
                             .visit = add_row, .owner = done->listing};

    if (extent->since_ms >= 0 || call->queues || retention_is_off(&extent->retention)) {
        done_extent_add_text(done->extents, queue, extent);
        buffer_add_byte(done->extents, '\n');
    }
    if (extent->since_ms >= 0 && done_jobs_walk(queue, &walk, error) < 0)
        return -1;
    return done->listing->has_more ? QUEUE_PIPELINE_STOP : 0;
}

int list_done_jobs(struct listing *listing, char *const *names, struct buffer *extents,
                   struct error *error)
{
    struct done_listing done = {listing, extents};
    return done_jobs_read_extents(listing->call->store, names, list_queue, &done, error);
}
