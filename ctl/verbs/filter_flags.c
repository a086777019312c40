#include "ctl/verbs/filter_flags.h"

#include "core/store/queue/filter.h"

#define FIELD(name) offsetof(struct job_filter, name)

/* 0 would stand for no filter, and so take every job where none was meant. */
static int read_newer_than(const char *text, void *field, struct error *error)
{
    if (option_duration(text, field, error) < 0)
        return -1;
    return *(int64_t *)field > 0 ? 0
                                 : fail(error, EX_USAGE, "no job is that new: give more than 0");
}

const struct option_table filter_options = {
    "Which jobs:",
    (const struct option_spec[]){
        {"name", "PATTERN", option_text, FIELD(name),
         "Those of this name, where * and ? are wildcards", 0},
        {"text", "TEXT", option_text, FIELD(text),
         "Those with this in their id, payload, reason or output", 0},
        {"batch", "ID", option_text, FIELD(batch), "Those of this batch", 0},
        {"older-than", "DURATION", option_duration, FIELD(older_than_ms),
         "Those that were dispatched, or failed, at least this long ago", 0},
        {"newer-than", "DURATION", read_newer_than, FIELD(newer_than_ms),
         "Those that were dispatched, or failed, less than this long ago", 0},
        {0},
    },
};
