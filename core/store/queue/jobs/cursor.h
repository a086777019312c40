/*
 * Reading a list or sorted set by the page while others change it.
 *
 * An index alone would not do, as every job that leaves the front shifts all the rest. So a cursor
 * also knows the entries on either side of it, and looks for them near where they should now be.
 * If both have gone, it goes on from the nearest point that is sure to pass over nothing.
 */
#pragma once

#include "core/redis/redis.h"

/* A zeroed one starts at the first job, and goes on to the last. */
struct job_cursor {
    int64_t offset;      /* of the next job, from the end at which the walk starts */
    int64_t length;      /* of the key, at that time */
    uint64_t last_mark;  /* a hash of the entry before the cursor, or 0 */
    uint64_t next_mark;  /* likewise, after it */
    double score;        /* of that one, in a sorted set */
    int64_t searched;    /* how far from their expected place the two have been looked for */
    int64_t deadline_ms; /* monotonic: no further page is read after it; 0 for none */
    int64_t read_count;  /* the walk adds the jobs that it passes, taken or not */
    bool is_at_end;      /* set by the walk */
};

/* In a sorted set, a cursor before the first entry that has this score or lies beyond it. */
struct job_cursor cursor_beyond(double score);

/* Where it stands, in letters, digits and dots. */
struct cursor_text {
    char text[6 * 20];
};
struct cursor_text cursor_text(const struct job_cursor *cursor);

/* Reads that, or a bare offset. Leaves the deadline as it is. */
bool cursor_parse(const char *text, struct job_cursor *cursor);

struct page_entry {
    struct span member;
    const redisReply *score; /* NULL in a list */
};

/* Good only during the visit. */
struct page {
    const struct page_entry *entries;
    size_t count;
    int64_t offset; /* of the first */
    int64_t length; /* of the key */
};

/* A cursor that stands before one of the page's entries. */
struct job_cursor cursor_at(const struct page *page, size_t index);

struct paged_key {
    struct redis *redis;
    const char *key;
    bool is_sorted_set;
    bool is_last_first;
    int64_t longest_page; /* which is also cut to about a megabyte */

    /* Returns how many of the entries it has passed: fewer than all stops the walk. Or -1. */
    int64_t (*visit)(void *owner, const struct page *page, struct error *error);
    void *owner;
};

/* Runs the loop until the end of the key, the cursor's deadline, or the visitor's stop. */
int cursor_walk(const struct paged_key *key, struct job_cursor *cursor, struct error *error);
