/* A program run under a guard: its output in lines, its limits, and why it ended. */
#pragma once

#include "core/loop/stream.h"
#include "core/process/guards.h"
#include "core/process/handover.h"

enum process_channel {
    CHANNEL_NONE,   /* descriptor 3 is /dev/null */
    CHANNEL_PIPE,   /* the process writes to it */
    CHANNEL_SOCKET, /* both sides do */
    CHANNEL_GIVEN,  /* it is a copy of `channel_fd` */
};

/* Nothing here needs to outlive process_start. */
struct process_spec {
    const char *program; /* searched for in our PATH; NULL for argv[0] */
    char *const *argv;
    struct span variables; /* NAME=VALUE, each followed by a NUL */
    bool replaces_environment;
    const char *folder;
    const char *user;
    int nice; /* added to our own */
    struct span input;
    enum process_channel channel;
    int channel_fd;
    bool moves_descriptors;   /* see MOVED_FD_BASE */
    bool merges_output;       /* stderr goes to stdout */
    bool shares_streams;      /* it has our own stdin, stdout and stderr, and no `input` */
    bool leaves_daemons;      /* what it started may outlive it, if it ends by itself */
    bool awaits_descendants;  /* what it started may finish, under the same guard and limits */
    int64_t allowed_until_ms; /* see process_allow_until; 0 for no limit, like the next two */
    int64_t timeout_ms;       /* time suspended does not count */
    int64_t memory_bytes;
};

enum process_cause {
    PROCESS_EXITED,
    PROCESS_SIGNALLED,
    PROCESS_TIMED_OUT,
    PROCESS_OVER_MEMORY,
    PROCESS_STOPPED,     /* by process_stop or process_kill */
    PROCESS_UNGUARDED,   /* its guard was killed, and so was it */
    PROCESS_CANNOT_RUN,  /* the program, folder or user is wrong */
    PROCESS_NOT_STARTED, /* resources ran out; worth another try */
};

struct process_end {
    enum process_cause cause;
    int status;              /* as a shell would give it; 0 only if it exited with 0 */
    const char *description; /* "exit status 7", "timed out after 2s" */
    uint64_t channel_read;   /* how many of the bytes sent to CHANNEL_SOCKET it had read */
};

/* All but on_end may be NULL. A line longer than its limit comes in pieces. */
struct process_listener {
    void (*on_output)(void *owner, int fd, struct span line, bool is_unfinished);
    void (*on_channel_line)(void *owner, struct span line); /* only the first piece */

    /* Comes last, once no process of the tree is left. The process is freed when it returns. */
    void (*on_end)(void *owner, const struct process_end *end);

    /*
     * With `awaits_descendants`, comes before on_end if the first process ends while others of its
     * tree still run. on_end then repeats `end`, unless we or a limit had to stop those others.
     */
    void (*on_first_exit)(void *owner, const struct process_end *end);
};

struct process;

/* Returns NULL only if resources ran out. No callback runs inside any call here but the last. */
struct process *process_start(struct guards *guards, const struct process_spec *spec,
                              const struct process_listener *listener, void *owner,
                              struct error *error);

/*
 * Its guard suspends the whole tree at this monotonic time, even if we are frozen then, and resumes
 * it only once it is given a time that is still to come. Replaces the last; NEVER means no limit.
 */
void process_allow_until(struct process *process, int64_t deadline_ms);

/* On the monotonic clock. */
int64_t process_started_ms(const struct process *process);

/* In all so far, with the present suspension. */
int64_t process_suspended_ms(const struct process *process);

/* Signals the first process alone, which sees it only once it is resumed, if suspended. */
void process_signal(struct process *process, int signal);

/* Sends the whole tree TERM, and KILL a second later. A suspended one is killed at once. */
void process_stop(struct process *process);
void process_kill(struct process *process);

/* After on_first_exit: kills part of what is left. See tree_kill_marked. */
bool process_kill_marked(struct process *process, const char *name, const char *value);

/* From now on, what leaves its process group is not killed with it, and needs its own guard. */
void process_disown(struct process *process);

/* Not for use in its on_end. */
pid_t process_guard_pid(const struct process *process);

/* Kills and frees it, with no more callbacks. Not to be called from one of its own. */
void process_free(struct process *process);

/* The stream of a CHANNEL_SOCKET. */
struct stream *process_channel(struct process *process);

/* The tree's resident bytes now: see tree_memory. A forked one's leave out what it inherited. */
int64_t process_memory(const struct process *process, int64_t exact_above);

/* The least time in which a process is likely to take this much more memory. */
int64_t process_time_to_grow_ms(int64_t bytes);

/* Delivers the output that has been written so far. */
void process_collect_output(struct process *process);

/* Also delivers an unfinished last line, for a process that turns to other work. */
void process_finish_output(struct process *process);

/*
 * The rest is for a pending process: one that its owner holds already, though it has yet to start.
 * The owner may stop or free it, but it has no channel. Adopt, execute and fail each end the wait.
 */

/* Stores it in `*place`, and sets that to NULL when the wait ends, for whatever reason. */
void pending_new(struct process **place, struct guards *guards, const struct process_spec *spec,
                 const struct process_listener *listener, void *owner);

/* It is this forked child. Takes over the descriptors. */
void pending_adopt(struct process *process, struct guards *guards, const struct process_spec *spec,
                   const struct handover *handover);

/* Starts it as process_start would. After a failure, call pending_fail. */
bool pending_execute(struct process *process, struct guards *guards,
                     const struct process_spec *spec, struct error *error);

/* Calls its on_end, and frees it. */
void pending_fail(struct process *process, const struct process_end *end);

/* Passes on a line from the boot that it waits for, as its own. */
void pending_add_output(struct process *process, int fd, struct span line, bool is_unfinished);
