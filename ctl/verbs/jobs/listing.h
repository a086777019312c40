/* Which jobs a verb lists or acts on, and one page of such a list. */
#pragma once

#include "core/store/queue/jobs/filter.h"
#include "ctl/verbs/verb.h"

/* The first member of a listing verb's settings, so that the tables below can fill them. */
struct listing_settings {
    struct job_filter filter; /* first, so that filter_options fills a bare one too */
    int64_t limit;            /* negative if not given */
    int64_t page;
    bool is_reversed;
};

#define LISTING_DEFAULTS                                                                           \
    {                                                                                              \
        .limit = -1, .page = 1                                                                     \
    }

extern const struct option_table filter_options, page_options;

struct listing {
    const struct invocation *call;
    struct table *table;
    int64_t to_skip;
    int64_t to_show;
    bool has_more;
    struct buffer next_page; /* a flag that gives it, if there is a better one than --page */
};

struct listing listing_begin(const struct invocation *call, const struct column *columns);

/* Whether the next job gets a row. Once `has_more` is set, no other will. */
bool listing_shows_next(struct listing *listing);

/* Prints the rows, and how to get more. Passes `status` on. */
int listing_finish(struct listing *listing, const char *if_empty, int status);
