#include "core/store/queue/jobs/cursor.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PAGE_BYTES = 1 << 20,
    PAGE_GROWTH = 8,
    /* A read starts this fraction of a page early, as the key moves while the request travels. */
    OVERLAP_DIVISOR = 8,
    /* Jobs move to the front without limit, but are seldom pushed back further than this. */
    MAX_SETBACK = 10000,
    CURSOR_FIELDS = 6,
};

/* Keeps the sums below far from overflow, whatever a cursor's text says. */
static const uint64_t MAX_OFFSET = UINT64_C(1) << 48;

static bool cursor_has_time(const struct job_cursor *cursor)
{
    return cursor->deadline_ms == 0 || monotonic_ms() < cursor->deadline_ms;
}

struct cursor_text cursor_text(const struct job_cursor *cursor)
{
    struct cursor_text out;
    uint64_t score_bits;

    memcpy(&score_bits, &cursor->score, sizeof score_bits);
    snprintf(out.text, sizeof out.text,
             "%" PRId64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64, cursor->offset,
             (uint64_t)cursor->length, (uint64_t)cursor->searched, cursor->last_mark,
             cursor->next_mark, score_bits);
    return out;
}

bool cursor_parse(const char *text, struct job_cursor *cursor)
{
    uint64_t fields[CURSOR_FIELDS] = {0};
    size_t count = 0;

    if (text[strspn(text, "0123456789abcdef.")] != '\0')
        return false;
    for (char *end = NULL; !end || *end; text = end + 1, count++) {
        if (count == CURSOR_FIELDS)
            return false;
        fields[count] = strtoull(text, &end, count == 0 ? 10 : 16);
        if (end == text || (*end && *end != '.'))
            return false;
    }
    *cursor = (struct job_cursor){.offset = (int64_t)fields[0],
                                  .length = (int64_t)fields[1],
                                  .searched = (int64_t)fields[2],
                                  .last_mark = fields[3],
                                  .next_mark = fields[4],
                                  .deadline_ms = cursor->deadline_ms};
    memcpy(&cursor->score, &fields[5], sizeof cursor->score);
    return (count == 1 || count == CURSOR_FIELDS) && !isnan(cursor->score) &&
           (fields[0] | fields[1] | fields[2]) < MAX_OFFSET;
}

/* A member whose score has changed has moved, and so is another entry. */
static uint64_t mark_of(const struct page_entry *entry)
{
    return span_hash(span_hash(SPAN_HASH_START, entry->member), reply_span(entry->score)) | 1;
}

struct job_cursor cursor_beyond(double score)
{
    /* Marks are odd, so the search for this one ends at once. */
    return (struct job_cursor){.next_mark = 2, .score = score, .searched = 1};
}

static double score_of(const struct page_entry *entry)
{
    const char *text = reply_span(entry->score).data;
    return text ? strtod(text, NULL) : 0;
}

struct job_cursor cursor_at(const struct page *page, size_t index)
{
    const struct page_entry *next = &page->entries[index];

    return (struct job_cursor){
        .offset = page->offset + (int64_t)index,
        .length = page->length,
        .last_mark = index > 0 ? mark_of(next - 1) : 0,
        .next_mark = mark_of(next),
        .score = score_of(next),
    };
}

struct walk {
    const struct paged_key *key;
    struct job_cursor *cursor;
    struct error *error;
    int64_t length;    /* of the key, a moment ago */
    int64_t page_size; /* sizes are unknown until read, so each page goes by those of the last */

    /* The latest read. */
    redisReply *reply;
    struct page_entry *entries;
    size_t count;
    int64_t offset;
    bool has_end;
};

/* Offsets from `start` up to `end`, which is not among them. */
struct range {
    int64_t start, end;
};

static struct redis_request *command_on(const struct walk *walk, const char *name)
{
    struct redis_request *request = redis_command(name);

    redis_add_key(request, walk->key->key);
    return request;
}

static int call_for_count(const struct walk *walk, struct redis_request *request, int64_t *count)
{
    redisReply *reply = redis_call(walk->key->redis, request, walk->error);
    if (!reply)
        return -1;
    *count = reply_integer(reply);
    freeReplyObject(reply);
    return 0;
}

static struct redis_request *range_request(const struct walk *walk, struct range range)
{
    const struct paged_key *key = walk->key;
    const char *set_command = key->is_last_first ? "ZREVRANGE" : "ZRANGE";
    struct redis_request *request = command_on(walk, key->is_sorted_set ? set_command : "LRANGE");
    bool counts_back = key->is_last_first && !key->is_sorted_set;

    redis_add_integer(request, counts_back ? -range.end : range.start);
    redis_add_integer(request, counts_back ? -range.start - 1 : range.end - 1);
    if (key->is_sorted_set)
        redis_add(request, SPAN("WITHSCORES"));
    return request;
}

static int read_range(struct walk *walk, struct range range)
{
    const struct paged_key *key = walk->key;
    int64_t bytes = 0;

    freeReplyObject(walk->reply);
    walk->reply = redis_call(key->redis, range_request(walk, range), walk->error);
    if (!walk->reply)
        return -1;
    walk->count = reply_count(walk->reply) / (key->is_sorted_set ? 2 : 1);
    walk->entries = reallocate(walk->entries, walk->count + 1, sizeof *walk->entries);
    walk->offset = range.start;
    walk->has_end = (int64_t)walk->count < range.end - range.start;

    for (size_t i = 0; i < walk->count; i++) {
        size_t at = key->is_sorted_set ? 2 * i : key->is_last_first ? walk->count - 1 - i : i;

        walk->entries[i] =
            (struct page_entry){reply_span(reply_at(walk->reply, at)),
                                key->is_sorted_set ? reply_at(walk->reply, at + 1) : NULL};
        bytes += (int64_t)walk->entries[i].member.size;
    }
    if (walk->count > 0)
        walk->page_size = smaller(smaller(PAGE_GROWTH * walk->page_size, key->longest_page),
                                  1 + PAGE_BYTES * (int64_t)walk->count / (bytes + 1));
    return 0;
}

/*
 * Exact if the key has only drained or only grown at its back. If it has done both, the cursor's
 * place is nearer to the front.
 */
static int64_t expected_offset(const struct walk *walk)
{
    int64_t growth = walk->length - walk->cursor->length;
    int64_t shift = walk->key->is_last_first ? larger(0, growth) : smaller(0, growth);

    return larger(0, walk->cursor->offset + shift);
}

/* Whether the cursor stands before the entry at `index`, or at the key's end. */
static bool is_cursor_at(const struct walk *walk, int64_t index)
{
    const struct job_cursor *cursor = walk->cursor;
    int64_t count = (int64_t)walk->count;

    if (index < 0 || index >= count + walk->has_end)
        return false;
    return (index < count && mark_of(&walk->entries[index]) == cursor->next_mark) ||
           (index > 0 && mark_of(&walk->entries[index - 1]) == cursor->last_mark);
}

enum finding {
    FINDING_FAILED = -1,
    NOT_FOUND,
    FOUND,
};

/* Entries may be identical, so it takes the nearest to `expected` that fits. */
static enum finding look_in(struct walk *walk, struct range range, int64_t expected, size_t *index)
{
    range.start = larger(0, range.start);
    if (range.end <= range.start)
        return NOT_FOUND;
    if (read_range(walk, range) < 0)
        return FINDING_FAILED;

    int64_t count = (int64_t)walk->count;
    int64_t middle = larger(0, smaller(expected - range.start, count));
    for (int64_t step = 0; step <= 2 * count; step++) {
        int64_t at = step % 2 ? middle - (step + 1) / 2 : middle + step / 2;
        if (is_cursor_at(walk, at)) {
            *index = (size_t)at;
            return FOUND;
        }
    }
    return NOT_FOUND;
}

/* Where the cursor's entries can be: anywhere in a list, and in a set among those of its score. */
static int find_bounds(const struct walk *walk, struct range *bounds)
{
    int64_t below, up_to;

    *bounds = (struct range){0, walk->length};
    if (!walk->key->is_sorted_set)
        return 0;
    for (int i = 0; i < 2; i++) {
        struct redis_request *request = command_on(walk, "ZCOUNT");
        char *score = text_format("%s%.17g", i == 0 ? "(" : "", walk->cursor->score);

        redis_add(request, SPAN("-inf"));
        redis_add(request, span_of(score));
        free(score);
        if (call_for_count(walk, request, i == 0 ? &below : &up_to) < 0)
            return -1;
    }
    *bounds = walk->key->is_last_first
                  ? (struct range){larger(0, walk->length - up_to), larger(0, walk->length - below)}
                  : (struct range){below, up_to};
    return 0;
}

/* Whether an entry of a sorted set comes before all that have the cursor's score. */
static bool is_before_score(const struct walk *walk, size_t index)
{
    double score = score_of(&walk->entries[index]);

    return walk->key->is_last_first ? score > walk->cursor->score : score < walk->cursor->score;
}

/*
 * Both of the cursor's entries have gone. In a list, so have all in front of them, unless the two
 * were deleted. In a set, all that is left to see has their score or lies beyond it.
 */
static enum finding start_anew(struct walk *walk, struct range bounds, size_t *index)
{
    const struct paged_key *key = walk->key;
    int64_t start = larger(0, bounds.start - 1 - walk->page_size / OVERLAP_DIVISOR);

    *index = 0;
    if (!key->is_sorted_set && key->is_last_first) {
        walk->count = 0;
        walk->has_end = true;
        return FOUND;
    }
    if (read_range(walk, (struct range){start, bounds.start + walk->page_size + 1}) < 0)
        return FINDING_FAILED;
    while (key->is_sorted_set && *index < walk->count && is_before_score(walk, *index))
        ++*index;

    /* The set may have moved since its bounds were counted. */
    bool has_start = start == 0 || *index > 0;
    return has_start && (*index < walk->count || walk->has_end) ? FOUND : NOT_FOUND;
}

/* Looks one page further on each side of the expected place. */
static enum finding widen_search(struct walk *walk, size_t *index)
{
    struct range bounds;
    if (find_bounds(walk, &bounds) < 0)
        return FINDING_FAILED;

    int64_t expected = larger(bounds.start, smaller(expected_offset(walk), bounds.end));
    int64_t size = walk->page_size, overlap = 1 + size / OVERLAP_DIVISOR;
    int64_t near = walk->cursor->searched, far = near + size;
    int64_t setback = smaller(llabs(walk->length - walk->cursor->length) + size, MAX_SETBACK);
    bool may_be_set_back = near <= setback || walk->key->is_sorted_set;
    bool may_be_before =
        expected - near >= bounds.start && (may_be_set_back || !walk->key->is_last_first);
    bool may_be_after =
        expected + near <= bounds.end && (may_be_set_back || walk->key->is_last_first);
    enum finding finding = NOT_FOUND;

    if (!may_be_before && !may_be_after)
        return start_anew(walk, bounds, index);
    if (may_be_before)
        finding = look_in(walk, (struct range){expected - far, expected - near + overlap}, expected,
                          index);
    if (may_be_after && finding == NOT_FOUND)
        finding = look_in(walk, (struct range){expected + near - overlap, expected + far}, expected,
                          index);
    walk->cursor->searched = far;
    return finding;
}

/* If it finds the cursor's place, that is before the entry at `index` of the latest read. */
static enum finding find_place(struct walk *walk, size_t *index)
{
    struct job_cursor *cursor = walk->cursor;
    const char *counter = walk->key->is_sorted_set ? "ZCARD" : "LLEN";

    if (call_for_count(walk, command_on(walk, counter), &walk->length) < 0)
        return FINDING_FAILED;
    if (!cursor->next_mark) {
        struct range range = {cursor->offset, cursor->offset + walk->page_size + 1};
        *index = 0;
        return read_range(walk, range) < 0 ? FINDING_FAILED : FOUND;
    }
    if (cursor->searched > 0)
        return widen_search(walk, index);

    int64_t expected = expected_offset(walk), size = walk->page_size;
    cursor->searched = 1;
    return look_in(walk, (struct range){expected - size / OVERLAP_DIVISOR, expected + size + 1},
                   expected, index);
}

/* Leaves the read's last entry for the next page, which will know its place by it. */
static int visit_from(struct walk *walk, size_t first, bool *has_stopped)
{
    struct job_cursor *cursor = walk->cursor;
    size_t end = walk->has_end ? walk->count : walk->count - 1;
    const struct page whole = {walk->entries, walk->count, walk->offset, walk->length};
    const struct page page = {walk->entries + first, end > first ? end - first : 0,
                              walk->offset + (int64_t)first, walk->length};
    int64_t passed = page.count > 0 ? walk->key->visit(walk->key->owner, &page, walk->error) : 0;
    if (passed < 0)
        return -1;

    size_t next = first + (size_t)passed;
    struct job_cursor moved = *cursor;
    if (next < walk->count)
        moved = cursor_at(&whole, next);
    if (next == 0 && moved.next_mark == cursor->next_mark)
        moved.last_mark = cursor->last_mark;
    moved.searched = 0;
    moved.deadline_ms = cursor->deadline_ms;
    moved.read_count = cursor->read_count + passed;
    moved.is_at_end = walk->has_end && next == walk->count;
    *cursor = moved;
    *has_stopped = (size_t)passed < page.count;
    return 0;
}

int cursor_walk(const struct paged_key *key, struct job_cursor *cursor, struct error *error)
{
    struct walk walk = {key, cursor, error, .page_size = 1};
    bool has_stopped = false;
    int status = 0;

    cursor->is_at_end = false;
    do {
        size_t index = 0;
        enum finding finding = find_place(&walk, &index);

        status = finding == FOUND ? visit_from(&walk, index, &has_stopped) : finding;
    } while (status == 0 && !has_stopped && !cursor->is_at_end && cursor_has_time(cursor));
    freeReplyObject(walk.reply);
    free(walk.entries);
    return status;
}
