#include "core/process/process.h"

#include "base/clock.h"
#include "base/lines.h"
#include "base/units.h"
#include "core/daemon/log.h"
#include "core/process/exit_reason.h"
#include "core/process/tree.h"
#include "proto/handler/answer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STOP_GRACE_MS = 1000,
    OUTPUT_LINE_BYTES = 16 << 10,
    MAX_GROWTH_BYTES_PER_MS = 2 << 20,
    MIN_MEMORY_WAIT_MS = 20,
    MAX_MEMORY_WAIT_MS = 1000,
};

/* Our end of one of the child's descriptors. */
struct port {
    struct process *process;
    int child_fd;
    struct stream *stream;
    struct lines lines;
    int daemon_fd; /* a copy of our end, if daemons may go on writing to it; else 0 */
};

enum stop_state {
    NOT_STOPPING,
    STOPPING_BY_TERM, /* also once KILL has followed it */
    STOPPING_BY_KILL,
    STOPPING_UNSTARTED,
};

struct process {
    struct guard_handle *guard;
    struct process **waiting_place; /* while it is pending */
    pid_t forked_pid;               /* 0 if it was executed */
    int64_t inherited_bytes;
    struct port ports[CHILD_FD_COUNT]; /* none for stdin */
    int channel_child_end;             /* the child's end of a socket, to see what it left unread */
    struct launch_names names;
    int64_t timeout_ms;
    int64_t memory_bytes;
    bool leaves_daemons;

    int64_t started_ms;
    int64_t allowed_until_ms; /* never before the moment when it was set */
    int64_t suspended_ms;     /* before that moment */

    enum stop_state stop;
    enum process_cause stop_cause;
    bool awaits_descendants; /* now, as the first process has ended */
    int64_t measured_bytes;
    struct timer *deadline; /* the timeout, then the end of the grace */
    struct timer *memory_check;
    struct timer *resumption; /* of output that the log had no room for */

    const struct process_listener *listener;
    void *owner;
};

static void deliver_line(struct port *port, struct span line, bool continues_last,
                         bool is_unfinished)
{
    const struct process *process = port->process;

    if (port->child_fd != CHANNEL_FD && process->listener->on_output)
        process->listener->on_output(process->owner, port->child_fd, line, is_unfinished);
    else if (port->child_fd == CHANNEL_FD && process->listener->on_channel_line && !continues_last)
        process->listener->on_channel_line(process->owner, line);
}

static void set_reading_output(struct process *process, bool is_reading)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (process->ports[fd].stream)
            stream_set_reading(process->ports[fd].stream, is_reading);
}

static void pace_output(void *owner)
{
    struct process *process = owner;
    bool must_wait = log_is_congested();

    set_reading_output(process, !must_wait);
    if (must_wait)
        timer_start(process->resumption, LOG_CONGESTION_WAIT_MS);
}

static void on_port_data(void *owner, struct span bytes)
{
    struct port *port = owner;
    struct span line;

    for (bool was_cut = port->lines.is_cut; lines_next(&port->lines, &bytes, &line);) {
        deliver_line(port, line, was_cut, port->lines.is_cut);
        was_cut = port->lines.is_cut;
    }
    if (port->child_fd != CHANNEL_FD && log_is_congested())
        pace_output(port->process);
}

static void on_port_close(UNUSED void *owner, UNUSED int cause)
{
    /* The guard's report is what tells that the process has ended. */
}

static void finish_port(struct port *port)
{
    struct span line;

    if (!port->stream)
        return;
    stream_drain(port->stream);
    bool was_cut = port->lines.is_cut;
    if (lines_last(&port->lines, &line))
        deliver_line(port, line, was_cut, true);
}

static void stop_waiting(struct process *process)
{
    if (process->waiting_place)
        *process->waiting_place = NULL;
    process->waiting_place = NULL;
}

static void begin_stop(struct process *process, enum process_cause cause, enum order_kind order)
{
    if (process->waiting_place) {
        stop_waiting(process);
        process->stop = STOPPING_UNSTARTED;
        timer_start_soon(process->deadline);
    }
    if (!process->guard || (process->stop != NOT_STOPPING && order == ORDER_TERMINATE))
        return;
    if (process->stop == NOT_STOPPING) {
        process->stop = order == ORDER_TERMINATE ? STOPPING_BY_TERM : STOPPING_BY_KILL;
        process->stop_cause = cause;
    }
    guard_order(process->guard, order);
    if (order == ORDER_TERMINATE)
        timer_start(process->deadline, STOP_GRACE_MS);
}

static int64_t time_left_ms(const struct process *process)
{
    return process->started_ms + process->timeout_ms + process_suspended_ms(process) -
           monotonic_ms();
}

static void wait_for_timeout(struct process *process)
{
    if (process->timeout_ms > 0 && process->stop == NOT_STOPPING)
        timer_start(process->deadline, larger(0, time_left_ms(process)));
}

static bool process_is_suspended(const struct process *process)
{
    return monotonic_ms() >= process->allowed_until_ms;
}

static void on_deadline(void *owner)
{
    struct process *process = owner;

    if (process->stop == STOPPING_UNSTARTED)
        pending_fail(process, &(struct process_end){PROCESS_STOPPED, EX_SIGNAL_BASE + SIGKILL,
                                                    .description = "stopped"});
    else if (process->stop != NOT_STOPPING)
        begin_stop(process, PROCESS_TIMED_OUT, ORDER_KILL);
    else if (time_left_ms(process) <= 0)
        begin_stop(process, PROCESS_TIMED_OUT, ORDER_TERMINATE);
    else if (!process_is_suspended(process))
        wait_for_timeout(process);
}

int64_t process_time_to_grow_ms(int64_t bytes)
{
    return bytes / MAX_GROWTH_BYTES_PER_MS;
}

static void wait_to_check_memory(struct process *process)
{
    int64_t wait_ms = process_time_to_grow_ms(process->memory_bytes - process->measured_bytes);
    timer_start(process->memory_check,
                larger(MIN_MEMORY_WAIT_MS, smaller(wait_ms, MAX_MEMORY_WAIT_MS)));
}

static void check_memory(void *owner)
{
    struct process *process = owner;

    process->measured_bytes = process_memory(process, process->memory_bytes);
    if (process->measured_bytes > process->memory_bytes)
        begin_stop(process, PROCESS_OVER_MEMORY, ORDER_KILL);
    else
        wait_to_check_memory(process);
}

static void describe_stop(const struct process *process, struct buffer *text)
{
    if (process->stop_cause == PROCESS_TIMED_OUT)
        buffer_printf(text, "timed out after %s", duration_text(process->timeout_ms).text);
    else if (process->stop_cause == PROCESS_OVER_MEMORY)
        buffer_printf(text, "memory reached %s, over the limit of %s",
                      size_text(process->measured_bytes).text,
                      size_text(process->memory_bytes).text);
    else
        buffer_add(text, SPAN("stopped"));
}

static struct process_end end_of(const struct process *process, const struct guard_report *report,
                                 struct buffer *text)
{
    enum {
        CANNOT_RUN = 126,
        NOT_FOUND = 127
    };

    if (!report) {
        buffer_add(text, SPAN("killed by signal 9 (SIGKILL), because its guard process died"));
        return (struct process_end){.cause = PROCESS_UNGUARDED, .status = EX_SIGNAL_BASE + SIGKILL};
    }
    if (report->failed_step != START_SUCCEEDED) {
        exit_reason_add_start_failure(text, &process->names, report);
        return (struct process_end){
            .cause = exit_reason_is_transient(report) ? PROCESS_NOT_STARTED : PROCESS_CANNOT_RUN,
            .status = report->cause == ENOENT ? NOT_FOUND : CANNOT_RUN,
        };
    }

    bool has_exited = WIFEXITED(report->cause);
    int status = has_exited ? WEXITSTATUS(report->cause) : EX_SIGNAL_BASE + WTERMSIG(report->cause);

    /* Without a TERM to make it, a process that exited had finished before our KILL came. */
    if (process->stop != NOT_STOPPING && report->was_running &&
        (!has_exited || process->stop == STOPPING_BY_TERM || process->awaits_descendants)) {
        describe_stop(process, text);
        return (struct process_end){.cause = process->stop_cause,
                                    .status = status ? status : EX_SIGNAL_BASE + SIGTERM};
    }
    exit_reason_add_wait_status(text, report->cause);
    return (struct process_end){.cause = has_exited ? PROCESS_EXITED : PROCESS_SIGNALLED,
                                .status = status};
}

/* A daemon's next line would kill it if nobody read the pipe, so `cat` does for as long as it
 * lives. */
static void leave_reader(const struct port *port)
{
    struct pollfd pipe_end = {port->daemon_fd, POLLIN, 0};

    if (port->daemon_fd <= 0 || (poll(&pipe_end, 1, 0) > 0 && (pipe_end.revents & POLLHUP)) ||
        fork() != 0)
        return;
    setsid();
    dup2(port->daemon_fd, STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFL, 0);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    execl("/bin/cat", "cat", NULL);
    _exit(EXIT_FAILURE);
}

static void on_report(void *owner, const struct guard_report *report)
{
    struct process *process = owner;
    struct buffer description = {0};
    bool is_last = !report || !report->has_descendants;

    if (is_last)
        process->guard = NULL;
    for (int fd = STDOUT_FILENO; fd < CHILD_FD_COUNT; fd++) {
        finish_port(&process->ports[fd]);
        if (is_last)
            leave_reader(&process->ports[fd]);
    }

    struct process_end end = end_of(process, report, &description);
    end.description = buffer_text(&description);
    if (process->channel_child_end >= 0) {
        int unread = 0;
        ioctl(process->channel_child_end, FIONREAD, &unread);
        end.channel_read =
            (uint64_t)larger(0, (int64_t)stream_sent(process_channel(process)) - unread);
    }
    process->awaits_descendants = !is_last;
    if (is_last) {
        process->listener->on_end(process->owner, &end);
        process_free(process);
    } else if (process->listener->on_first_exit) {
        process->listener->on_first_exit(process->owner, &end);
    }
    buffer_free(&description);
}

static void add_string(struct buffer *strings, const char *text)
{
    buffer_add(strings, span_of(text));
    buffer_add_byte(strings, '\0');
}

static int file_of_strings(const struct process_spec *spec, struct order *order)
{
    struct buffer strings = {0};

    add_string(&strings, spec->folder);
    add_string(&strings, spec->user);
    add_string(&strings, spec->program ? spec->program : spec->argv[0]);
    while (spec->argv[order->argument_count])
        add_string(&strings, spec->argv[order->argument_count++]);
    buffer_add(&strings, spec->variables);

    int fd = file_holding(buffer_span(&strings));
    buffer_free(&strings);
    return fd;
}

static void attach_port(struct process *process, struct event_base *base, int child_fd, int our_end)
{
    static const struct stream_listener listener = {on_port_data, on_port_close};
    struct port *port = &process->ports[child_fd];

    *port = (struct port){
        .process = process,
        .child_fd = child_fd,
        .daemon_fd = process->leaves_daemons ? fcntl(our_end, F_DUPFD_CLOEXEC, 0) : 0,
        .stream = stream_new(base, our_end, &listener, port),
        .lines = {.limit = child_fd == CHANNEL_FD ? ANSWER_MAX_BYTES : OUTPUT_LINE_BYTES,
                  .separator = '\n'},
    };
}

/* Returns the child's end. */
static int open_port(struct process *process, struct event_base *base, int child_fd, bool is_socket)
{
    int ends[2];

    if ((is_socket ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                   : pipe2(ends, O_CLOEXEC)) < 0)
        return -1;
    attach_port(process, base, child_fd, ends[0]);
    return ends[1];
}

static int open_channel(struct process *process, struct event_base *base,
                        const struct process_spec *spec)
{
    if (spec->channel == CHANNEL_NONE)
        return open("/dev/null", O_RDWR | O_CLOEXEC);
    if (spec->channel == CHANNEL_GIVEN)
        return fcntl(spec->channel_fd, F_DUPFD_CLOEXEC, 0);
    return open_port(process, base, CHANNEL_FD, spec->channel == CHANNEL_SOCKET);
}

static void open_standard_streams(struct process *process, struct event_base *base,
                                  const struct process_spec *spec, int fds[ORDER_FD_COUNT])
{
    if (spec->shares_streams) {
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            fds[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        return;
    }
    fds[STDIN_FILENO] = file_holding(spec->input);
    fds[STDOUT_FILENO] = open_port(process, base, STDOUT_FILENO, false);
    fds[STDERR_FILENO] = spec->merges_output ? fcntl(fds[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0)
                                             : open_port(process, base, STDERR_FILENO, false);
}

static bool hand_to_guard(struct process *process, struct guards *guards,
                          const struct process_spec *spec, int fds[ORDER_FD_COUNT])
{
    struct event_base *base = guards_base(guards);
    struct order order = {
        .kind = ORDER_START,
        .nice = spec->nice,
        .replaces_environment = spec->replaces_environment,
        .moves_descriptors = spec->moves_descriptors,
        .leaves_daemons = spec->leaves_daemons,
        .awaits_descendants = spec->awaits_descendants,
        .allowed_until_ms = process->allowed_until_ms,
    };

    open_standard_streams(process, base, spec, fds);
    fds[CHANNEL_FD] = open_channel(process, base, spec);
    fds[CHILD_FD_COUNT] = file_of_strings(spec, &order);
    for (int i = 0; i < ORDER_FD_COUNT; i++)
        if (fds[i] < 0)
            return false;

    process->guard = guards_start(guards, &order, fds, on_report, process);
    return process->guard;
}

static struct process *process_new(struct guards *guards, const struct process_spec *spec,
                                   const struct process_listener *listener, void *owner)
{
    struct event_base *base = guards_base(guards);
    struct process *process = allocate(1, sizeof *process);
    int64_t now_ms = monotonic_ms();

    *process = (struct process){
        .channel_child_end = -1,
        .names = launch_names_copy(spec->program ? spec->program : spec->argv[0], spec->folder,
                                   spec->user),
        .timeout_ms = spec->timeout_ms,
        .memory_bytes = spec->memory_bytes,
        .leaves_daemons = spec->leaves_daemons,
        .allowed_until_ms = spec->allowed_until_ms ? larger(spec->allowed_until_ms, now_ms) : NEVER,
        .deadline = timer_new(base, on_deadline, process),
        .memory_check = timer_new(base, check_memory, process),
        .resumption = timer_new(base, pace_output, process),
        .listener = listener,
        .owner = owner,
    };
    return process;
}

static void begin_watching(struct process *process)
{
    stop_waiting(process);
    process->started_ms = monotonic_ms();
    wait_for_timeout(process);
    if (process->memory_bytes > 0)
        wait_to_check_memory(process);
}

bool pending_execute(struct process *process, struct guards *guards,
                     const struct process_spec *spec, struct error *error)
{
    int fds[ORDER_FD_COUNT];
    bool has_started = hand_to_guard(process, guards, spec, fds);

    if (!has_started)
        error_set(error, EX_OSERR, "cannot start %s: %s", process->names.program, strerror(errno));
    for (int i = 0; i < ORDER_FD_COUNT; i++) {
        if (i == CHANNEL_FD && spec->channel == CHANNEL_SOCKET)
            process->channel_child_end = fds[i];
        else if (fds[i] >= 0)
            close(fds[i]);
    }
    if (has_started)
        begin_watching(process);
    return has_started;
}

struct process *process_start(struct guards *guards, const struct process_spec *spec,
                              const struct process_listener *listener, void *owner,
                              struct error *error)
{
    struct process *process = process_new(guards, spec, listener, owner);

    if (pending_execute(process, guards, spec, error))
        return process;
    process_free(process);
    return NULL;
}

void pending_new(struct process **place, struct guards *guards, const struct process_spec *spec,
                 const struct process_listener *listener, void *owner)
{
    *place = process_new(guards, spec, listener, owner);
    (*place)->waiting_place = place;
}

void pending_adopt(struct process *process, struct guards *guards, const struct process_spec *spec,
                   const struct handover *handover)
{
    struct order order = {.kind = ORDER_WATCH, .awaits_descendants = spec->awaits_descendants};

    for (int fd = STDOUT_FILENO; fd < CHILD_FD_COUNT; fd++)
        attach_port(process, guards_base(guards), fd, handover->fds[fd]);
    process->channel_child_end = handover->fds[HANDOVER_CHANNEL_CHILD_END];
    process->forked_pid = handover->child;
    process->inherited_bytes = handover->inherited_bytes;
    process->guard = guards_adopt(guards, handover->fds[HANDOVER_ORDERS], handover->guard,
                                  handover->child, &order, on_report, process);
    begin_watching(process);
}

void pending_add_output(struct process *process, int fd, struct span line, bool is_unfinished)
{
    if (process->listener->on_output)
        process->listener->on_output(process->owner, fd, line, is_unfinished);
}

void pending_fail(struct process *process, const struct process_end *end)
{
    stop_waiting(process);
    process->listener->on_end(process->owner, end);
    process_free(process);
}

void process_disown(struct process *process)
{
    guard_order(process->guard, ORDER_DISOWN);
}

pid_t process_guard_pid(const struct process *process)
{
    return guard_pid(process->guard);
}

void process_allow_until(struct process *process, int64_t deadline_ms)
{
    if (!process->guard || deadline_ms == process->allowed_until_ms)
        return;
    process->suspended_ms = process_suspended_ms(process);
    process->allowed_until_ms = larger(deadline_ms, monotonic_ms());
    guard_allow_until(process->guard, deadline_ms);
    wait_for_timeout(process);
}

int64_t process_started_ms(const struct process *process)
{
    return process->started_ms;
}

int64_t process_suspended_ms(const struct process *process)
{
    return process->suspended_ms + larger(0, monotonic_ms() - process->allowed_until_ms);
}

void process_signal(struct process *process, int signal)
{
    if (process->guard)
        guard_signal(process->guard, signal);
}

void process_stop(struct process *process)
{
    begin_stop(process, PROCESS_STOPPED, ORDER_TERMINATE);
}

void process_kill(struct process *process)
{
    begin_stop(process, PROCESS_STOPPED, ORDER_KILL);
}

bool process_kill_marked(struct process *process, const char *name, const char *value)
{
    return process->guard && tree_kill_marked(guard_pid(process->guard), name, value);
}

void process_free(struct process *process)
{
    if (!process)
        return;
    stop_waiting(process);
    if (process->guard)
        guard_abandon(process->guard);
    for (int fd = 0; fd < CHILD_FD_COUNT; fd++) {
        stream_free(process->ports[fd].stream);
        lines_free(&process->ports[fd].lines);
        if (process->ports[fd].daemon_fd > 0)
            close(process->ports[fd].daemon_fd);
    }
    if (process->channel_child_end >= 0)
        close(process->channel_child_end);
    launch_names_free(&process->names);
    timer_free(process->deadline);
    timer_free(process->memory_check);
    timer_free(process->resumption);
    free(process);
}

struct stream *process_channel(struct process *process)
{
    return process->ports[CHANNEL_FD].stream;
}

int64_t process_memory(const struct process *process, int64_t exact_above)
{
    if (!process->guard)
        return 0;
    if (!process->forked_pid)
        return tree_memory(guard_pid(process->guard), exact_above);
    return larger(0, tree_own_memory(guard_pid(process->guard), process->forked_pid) -
                         process->inherited_bytes);
}

void process_collect_output(struct process *process)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (process->ports[fd].stream)
            stream_drain(process->ports[fd].stream);
}

void process_finish_output(struct process *process)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        finish_port(&process->ports[fd]);
}
