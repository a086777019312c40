#include "ctl/verbs/retention.h"

#include "ctl/views/done_job.h"

enum {
    MAX_DAYS = 366,
    MIN_KB = 16, /* a few chunks */
    MAX_GB = 64,
};

int read_keep_done(const char *text, void *field, struct error *error)
{
    int64_t *ms = field;

    *ms = 0;
    if (strcmp(text, "none") == 0)
        return 0;
    if (option_duration(text, ms, error) < 0)
        return -1;
    if (*ms < 1000 || *ms > MAX_DAYS * INT64_C(86400000))
        return fail(error, EX_USAGE, "it must be from 1s to %dd, or none", MAX_DAYS);
    return 0;
}

int read_keep_size(const char *text, void *field, struct error *error)
{
    int64_t *bytes = field;

    *bytes = 0;
    if (strcmp(text, "none") == 0)
        return 0;
    if (option_size(text, bytes, error) < 0)
        return -1;
    if (*bytes < MIN_KB << 10 || *bytes > (int64_t)MAX_GB << 30)
        return fail(error, EX_USAGE, "it must be from %dKB to %dGB, or none", MIN_KB, MAX_GB);
    return 0;
}

static int add_row(void *rows, const struct store_queue *queue, const struct done_extent *extent,
                   UNUSED struct error *error)
{
    json_object_set_new_nocheck(rows, queue->name, done_extent_view(queue, extent));
    return 0;
}

json_t *retention_rows(struct store *store, char *const *names, struct error *error)
{
    json_t *rows = json_object();

    if (done_jobs_read_extents(store, names, add_row, rows, error) == 0)
        return rows;
    json_decref(rows);
    return NULL;
}
