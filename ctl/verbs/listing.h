/* One page of a list of jobs. */
#pragma once

#include "core/store/queue/filter.h"
#include "ctl/verbs/verb.h"

/* The first member of a listing verb's settings, so that both tables can fill them. */
struct listing_settings {
    struct job_filter filter;
    int64_t limit; /* negative if not given */
    int64_t page;
    bool is_reversed;
};

#define LISTING_DEFAULTS                                                                           \
    {                                                                                              \
        .limit = -1, .page = 1                                                                     \
    }

extern const struct option_table page_options;

struct listing {
    struct table *table;
    int64_t page;
    int64_t to_skip;
    int64_t to_show;
    bool has_more;
};

struct listing listing_begin(const struct invocation *call, const struct column *columns);

/* Whether the next job gets a row. Once `has_more` is set, no other will. */
bool listing_shows_next(struct listing *listing);

/* Prints the rows, and how to get more. Passes `status` on. */
int listing_finish(const struct invocation *call, struct listing *listing, const char *if_empty,
                   int status);
