#include "ctl/verbs/jobs/listing.h"

#include "core/startup/limit_flags.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_LIMIT = 100
};

#define FIELD(name) offsetof(struct listing_settings, name)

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
        {"name", "PATTERN", option_text, FIELD(filter.name),
         "Those of this name, where * and ? are wildcards", 0},
        {"text", "TEXT", option_text, FIELD(filter.text),
         "Those with this in their id, name, tags, data, reason or output", 0},
        {"tag", "TAG", option_text, FIELD(filter.tag), "Those with this tag", 0},
        {"batch", "ID", option_text, FIELD(filter.batch), "Those of this batch", 0},
        {"group", "NAME", option_group, FIELD(filter.group), "Those of this group", 0},
        {"older-than", "DURATION", option_duration, FIELD(filter.older_than_ms),
         "Those that were dispatched, or failed, at least this long ago", 0},
        {"newer-than", "DURATION", read_newer_than, FIELD(filter.newer_than_ms),
         "Those that were dispatched, or failed, less than this long ago", 0},
        {0},
    },
};

const struct option_table page_options = {
    "How many:",
    (const struct option_spec[]){
        {"limit", "N", option_count, FIELD(limit),
         "Jobs to a page; 0 is all (default: 100, but all for --json with no --page)", 0},
        {"page", "N", option_positive, FIELD(page), "Which page (default: 1)", 0},
        {"reverse", NULL, option_switch, FIELD(is_reversed), "Start from the other end", 0},
        {0},
    },
};

struct listing listing_begin(const struct invocation *call, const struct column *columns)
{
    const struct listing_settings *settings = call->settings;
    struct listing listing = {call, table_new(columns, call->is_json), .to_show = settings->limit};

    if (listing.to_show < 0)
        listing.to_show =
            call->is_json && !command_line_value(call->line, "page") ? 0 : DEFAULT_LIMIT;
    if (listing.to_show == 0)
        listing.to_show = INT64_MAX;
    if (__builtin_mul_overflow(settings->page - 1, listing.to_show, &listing.to_skip))
        listing.to_skip = INT64_MAX;
    return listing;
}

bool listing_shows_next(struct listing *listing)
{
    if (listing->to_skip > 0) {
        listing->to_skip--;
        return false;
    }
    listing->has_more = listing->to_show == 0 || ferror(stdout); /* as when `head` has left */
    listing->to_show -= !listing->has_more;
    return !listing->has_more;
}

int listing_finish(struct listing *listing, const char *if_empty, int status)
{
    const struct listing_settings *settings = listing->call->settings;

    if (settings->page > 1)
        if_empty = "There is no such page.";
    else if (filter_is_set(&settings->filter))
        if_empty = "No job matches.";
    table_finish(listing->table, status == 0 ? if_empty : NULL);
    if (listing->has_more && !listing->call->is_json && !ferror(stdout)) {
        fflush(stdout);
        fprintf(stderr, "There are more: add --page=%" PRId64 ", or --limit=0 for all.\n",
                settings->page + 1);
        if (listing->next_page.size > 0)
            fprintf(stderr, "If the queue is moving, use this in place of --page: %s\n",
                    buffer_text(&listing->next_page));
    }
    buffer_free(&listing->next_page);
    return status;
}
