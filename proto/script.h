/*
 * What the C code and the Lua scripts share. The build gives the scripts every name below, so each
 * must stand on its own line. A value is a number, an earlier name, or a word in quotes.
 */
#pragma once

/* The places where an unfinished job can be, in the order in which jobs move through them. */
enum {
    PLACE_NONE, /* also ends a scan */
    PLACE_DELAYED,
    PLACE_READY,
    PLACE_RESERVED,
    PLACE_MOVING, /* a scan that starts here first sees the jobs that run now or next */
    FIRST_PLACE = PLACE_DELAYED,
    LAST_PLACE = PLACE_RESERVED,
};

/* A queue's keys. A script's QUEUE line names them in lower case, without the prefix. */
enum queue_key {
    KEY_NONE,
    KEY_DELAYED = PLACE_DELAYED,
    KEY_READY = PLACE_READY,
    KEY_RESERVED = PLACE_RESERVED,
    KEY_NOTIFY,
    KEY_CONTROL,
    KEY_FAILED,
    KEY_RECORDS,
    KEY_FAILED_EXPORT,
    KEY_FLOWS,
    KEY_EXPIRIES,
    KEY_BATCHES,
    KEY_STEPS,
    KEY_STATS,
    KEY_RENEWALS,
    KEY_GROUPS, /* lua/lib/group/group_store.lua describes this and the next seven */
    KEY_TURNS,
    KEY_TIMERS,
    KEY_SIZES,
    KEY_HEADS,
    KEY_STARTED,
    KEY_RETURNING,
    KEY_ENDED,
    KEY_LAST_SERIAL, /* only the queue of a lease_queue has it */
    QUEUE_KEY_COUNT,
};

enum queue_state {
    QUEUE_OPEN,
    QUEUE_PAUSED,
    QUEUE_EMPTY,      /* of delayed and reserved jobs too */
    QUEUE_LIMITED,    /* it has ready jobs, but its rate or concurrency allows no more for now */
    QUEUE_UNDECLARED, /* the caller has declared settings for it, and Redis lacks them */
};

enum declare_result {
    DECLARATION_KEPT, /* it was in force already */
    DECLARATION_APPLIED,
    DECLARATION_DEFERRED,
};

/* In a reserve call's report, in place of a time. */
enum {
    BEYOND_HORIZON = -1,
    NOT_CHECKED = -2,
};

/* Two of the values that jobs can be grouped by. */
#define BY_GROUP "group"
#define BY_NONE "none"

enum {
    MAX_GROUP_BYTES = 256,  /* of a name */
    PARKED_SCORE_BITS = 52, /* see PARKED_SCORE in lua/lib/places.lua */
    PAUSE_FOREVER = -1,     /* in place of a duration */
};

/* The names of enum settle_action. */
#define ACTION_DONE "done"
#define ACTION_RETRY "retry"
#define ACTION_RETURN "return"
#define ACTION_FAIL "fail"
#define ACTION_AMEND "amend"

enum settle_result {
    SETTLED_NOTHING, /* it was no longer reserved */
    SETTLED_AS_ASKED,
    SETTLED_OUT_OF_EXCEPTIONS,
};

enum late_result {
    LATE_MOVED,
    LATE_DONE,
    LATE_CLAIMED, /* its record is on its way to the application's own store */
};

/* What a queue knows an id as. All but the first are likely, not certain. */
enum id_kind {
    ID_FAILED = 1,
    ID_BATCH = 2,
    ID_RESULT = 4,     /* of a job or chain, kept or pending */
    ID_UNFINISHED = 8, /* ready, delayed or reserved; in a long queue any id may be */
};

/* The parts of a failed job's record. */
enum record_part {
    PART_PAYLOAD,
    PART_ATTEMPTS,
    PART_SUMMARY,
    PART_FAILED_AT,
};

enum lock_action {
    LOCK_TAKE,
    LOCK_RENEW,
    LOCK_RELEASE,
    LOCK_BREAK, /* whoever has it; that owner's next renewal fails */
};

enum {
    SERIALS_PER_CALL = 1000, /* a reserve call's jobs count up from its number times this */
    MIN_CLOCK_STEP_MS = 250, /* a smaller jump of the server's clock is taken for network delay */
    JOB_NUMBER_BYTES = 6,    /* the id of a batch's job ends in its number */
};

/* See lua/lib/lease/renewals.lua. */
enum {
    BULKY_JOB_BYTES = 65536,
    FAR_LEASES = 10, /* how many leases ahead a far score is */
};

/* A script, as the build embeds it. */
struct redis_script {
    const char *sha1;
    const char *source;
    const char *anchored_sha1; /* of anchor_check followed by the source: see codis_anchor.h */
    const char *anchor_check;
    enum queue_key queue_keys[QUEUE_KEY_COUNT]; /* its QUEUE line, ending in KEY_NONE */
};
