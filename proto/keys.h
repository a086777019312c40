/*
 * The names of a queue's keys.
 *
 * On a cluster, a prefix with a hash tag keeps them together by itself, so they have two spellings:
 * Laravel 13.5 and later write `{shop}:queues:{mail}` through a cluster client, and all others
 * `{shop}:queues:mail`. Both are one queue, with one set of our own keys and one of our leases.
 */
#pragma once

#include "base/buffer.h"

struct key_space {
    const char *prefix;
    bool tags_queues;    /* on a cluster, where `{NAME}` and NAME are one queue */
    bool prefers_braces; /* where there are two spellings */
};

#define DEFAULT_QUEUE "default"
#define OWN_KEY_STEM "queue-work:" /* follows the prefix in all keys but Laravel's */

/* What stands between a key's first `{` and the next `}`; absent if that is nothing. */
struct span hash_tag_of(struct span key);

/* Returns NULL, or why `name` cannot name a queue. */
const char *queue_name_problem(struct span name);

/* What to tell someone who gives these valid names but likely means others; or NULL. */
const char *queue_names_warning(const char *names);

/* The form in which names are compared: on a cluster, `mail` for `{mail}`. */
struct span queue_canonical_name(const struct key_space *space, struct span name);
bool queue_is_same(const struct key_space *space, const char *a, const char *b);

/* Whether the queue is among those of `list`, which stand between commas. */
bool queue_is_listed(const struct key_space *space, struct span list, struct span name);

bool queue_has_two_spellings(const struct key_space *space, const char *queue);

/* Laravel's `queues:NAME` followed by `suffix`. Release with free, like all below. */
char *key_of_queue(const struct key_space *space, const char *queue, const char *suffix);

/* The same in one of two spellings, whichever the name has. */
char *key_of_spelling(const struct key_space *space, const char *queue, bool has_braces,
                      const char *suffix);

/* Where we reserve jobs. It is one key for both spellings, so that a limit counts them all. */
char *key_of_leases(const struct key_space *space, const char *queue);

/* Our `queue-work:{NAME}:WHAT`, in the same hash slot as the queue. */
char *key_beside_queue(const struct key_space *space, const char *queue, const char *what);

/* A SCAN pattern that takes `prefix` literally, and goes on with the pattern `rest`. */
char *key_pattern(const char *prefix, const char *rest);

/* The queue whose jobs or settings `key` holds; absent if it holds none. */
struct span key_find_queue(const struct key_space *space, struct span key);

/* The distinct names in a list with commas. The array ends in NULL; release with texts_free. */
char **queue_names_split(const char *list, size_t *count);
