/*
 * What a scheduler asks of Redis: claims on instants, locks, its history and its timetable. Each
 * request may be sent again after a lost reply. Instants are Unix seconds.
 */
#pragma once

#include "core/store/schedule/schedule_view.h"
#include "proto/json/json.h"

/* The reply, a string, is the instant's owner; empty if the instant is too old to tell. */
struct redis_request *schedule_ops_claim(struct store *store, const char *scope, int64_t instant,
                                         const char *owner);

/* The same, for the one run that a task has in this boot. */
struct redis_request *schedule_ops_claim_boot(struct store *store, const char *scope,
                                              const char *boot, const char *owner);

/* The key of a job task's claims, beside its queue so that one script can claim and push. */
char *schedule_ops_claims_beside(struct store *store, const char *queue, const char *scope);

/* core/lease/lease_timing.h derives the rest from it. Every scheduler must use the same. */
enum {
    LOCK_LEASE_MS = 5000
};

/* The time and the spans repeat parts of an earlier lock_state, and may be absent. */
struct lock_request {
    enum lock_action action;
    const char *owner;
    int64_t since_ms;             /* to renew */
    struct span abandoned_expiry; /* to take a lapsed lock whose holder has had its time */
    struct span settled_doubt;    /* to say that the holders of lost locks have had theirs */
    bool has_reconnected;         /* since the last take */
};

struct redis_request *schedule_ops_lock(struct store *store, const char *scope,
                                        const struct lock_request *lock);

struct lock_state {
    struct span holder;        /* empty if there is none, like the other texts */
    struct span lapsed_expiry; /* if the holder's lease has ended */
    struct span doubt;         /* names an event in which the server may have lost locks */
    int64_t server_ms;
    int64_t since_ms;        /* if the caller has it */
    struct span predecessor; /* who had it until this call gave it to `holder` */
};

struct lock_state schedule_ops_read_lock(const redisReply *reply);

/* The monotonic time since which the server of the locks has answered without a break, or NEVER. */
int64_t schedule_ops_steady_since_ms(struct store *store);

struct schedule_control {
    bool is_all_paused;
    bool is_task_paused;
    int64_t interruption; /* changes with each schedule_interruption */
};

struct redis_request *schedule_ops_control(struct store *store, const char *task);
struct schedule_control schedule_ops_read_control(const redisReply *reply);

struct task_notice {
    const char *scope;
    const char *when;
    const char *zone;
    const char *action;
    int64_t next;  /* 0 for none */
    int64_t start; /* a task that is new, or has new times, has missed nothing before this */
    bool runs_when_paused;
};

/* The reply lists, for each task, the time up to which its instants have been dealt with. */
struct redis_request *schedule_ops_publication(struct store *store, const struct task_notice *tasks,
                                               size_t count);

/* The reply is the text of what was last saved: the names of a Laravel schedule's events. */
struct redis_request *schedule_ops_event_names(struct store *store);
struct redis_request *schedule_ops_save_event_names(struct store *store, json_t *names);

/* An event on its way to the history. Release with task_record_free. */
struct task_record {
    char *task;
    char *scope;
    enum task_status status;
    char *reason;
    struct buffer event;
    bool is_outcome;
    bool is_shared;  /* every scheduler may report it, and only the first counts */
    int64_t instant; /* 0 if it was run by hand */
    int64_t next;
};

/* Fills the members up to `is_outcome`. */
struct task_record task_record_of(const char *scope, const struct task_event *event);
void task_record_free(struct task_record *record);

/* The reply has for each record 1 if Redis took it, else 0. */
struct redis_request *schedule_ops_recording(struct store *store, const struct task_record *records,
                                             size_t count, bool is_repeat);
