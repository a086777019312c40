#include "core/process/forker.h"

#include "base/clock.h"
#include "core/daemon/log.h"
#include "core/process/fork_safety.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FORK_TIMEOUT_MS = 10000,
    /* A deploy may have removed an obstacle without our hearing of it. */
    OBSTACLE_MS = 60000,
    PACKET_BYTES = 4096,
};

enum template_state {
    TEMPLATE_NONE,
    TEMPLATE_STARTING,
    TEMPLATE_BOOTING,
    TEMPLATE_READY,
    TEMPLATE_UNSAFE, /* it has gone, and processes are executed */
};

struct request {
    struct process *process; /* NULL once it waits no longer */
    const struct process_spec *spec;
    size_t own_arguments;
    int64_t ticket; /* 0 until the present template has been asked */
    TAILQ_ENTRY(request) entry;
};

struct forker {
    struct guards *guards;
    struct process_spec spec;
    char **argv;
    size_t holders;

    enum template_state state;
    struct process *template;
    int socket;
    struct event *readable;
    int64_t begun_ms;
    struct stat folder; /* as the boot found it */
    char *logged_obstacle;

    TAILQ_HEAD(, request) requests;
    int64_t last_ticket;
    struct timer *step;
    struct timer *timeout;
    LIST_ENTRY(forker) entry;
};

static LIST_HEAD(, forker) forkers;

static struct request *first_waiting(const struct forker *forker)
{
    struct request *request;
    TAILQ_FOREACH (request, &forker->requests, entry)
        if (request->process)
            break;
    return request;
}

static const struct request *waiting_with_ticket(const struct forker *forker, int64_t ticket)
{
    const struct request *request;
    TAILQ_FOREACH (request, &forker->requests, entry)
        if (request->ticket == ticket && request->process)
            break;
    return request;
}

static void forget_finished(struct forker *forker)
{
    for (struct request *request, *next = TAILQ_FIRST(&forker->requests); (request = next);) {
        next = TAILQ_NEXT(request, entry);
        if (!request->process) {
            TAILQ_REMOVE(&forker->requests, request, entry);
            free(request);
        }
    }
}

/* Children that are still on their way die with the socket. */
static void discard_template(struct forker *forker)
{
    struct request *request;

    if (forker->readable) {
        event_free(forker->readable);
        close(forker->socket);
    }
    process_free(forker->template);
    forker->readable = NULL;
    forker->template = NULL;
    forker->state = TEMPLATE_NONE;
    TAILQ_FOREACH (request, &forker->requests, entry)
        request->ticket = 0;
    timer_stop(forker->timeout);
    timer_start_soon(forker->step);
}

static void give_up(struct forker *forker, struct span obstacle)
{
    if (!span_equals(obstacle, span_of(forker->logged_obstacle))) {
        log_warning("each handler in %s boots by itself, which takes more memory, because %.*s "
                    "(--no-fork silences this)",
                    forker->spec.folder, SPAN_ARGS(obstacle));
        free(forker->logged_obstacle);
        forker->logged_obstacle = span_copy(obstacle);
    }
    discard_template(forker);
    forker->state = TEMPLATE_UNSAFE;
}

static void fail_to_start(const struct request *request, const char *description)
{
    if (request)
        pending_fail(request->process, &(struct process_end){PROCESS_NOT_STARTED, EX_OSERR,
                                                             .description = description});
}

static struct stat folder_now(const struct forker *forker)
{
    struct stat folder;
    return stat(forker->spec.folder, &folder) == 0 ? folder : (struct stat){0};
}

static bool has_folder_moved(const struct forker *forker)
{
    struct stat folder = folder_now(forker);
    return folder.st_dev != forker->folder.st_dev || folder.st_ino != forker->folder.st_ino;
}

static void take_booted(struct forker *forker)
{
    struct buffer obstacle = {0};

    if (fork_is_safe(process_guard_pid(forker->template), &obstacle)) {
        process_collect_output(forker->template);
        process_disown(forker->template);
        forker->state = TEMPLATE_READY;
    } else {
        give_up(forker, buffer_span(&obstacle));
    }
    buffer_free(&obstacle);
}

static void take_text(struct forker *forker, struct span rest)
{
    struct span verb = NO_SPAN;
    int64_t ticket;

    span_split(&rest, ' ', &verb);
    if (span_equals(verb, SPAN("started")) && forker->state == TEMPLATE_STARTING)
        forker->state = TEMPLATE_BOOTING;
    else if (span_equals(verb, SPAN("booted")) && forker->state == TEMPLATE_BOOTING)
        take_booted(forker);
    else if (span_equals(verb, SPAN("unsafe")))
        give_up(forker, rest);
    else if (span_equals(verb, SPAN("failed")) && span_to_count(rest, &ticket))
        fail_to_start(waiting_with_ticket(forker, ticket), "there were no resources to fork it");
}

static void take_child(struct forker *forker, struct handover *handover,
                       const int fds[ORDER_FD_COUNT])
{
    const struct request *request = waiting_with_ticket(forker, handover->ticket);

    memcpy(handover->fds, fds, sizeof handover->fds);
    timer_stop(forker->timeout);
    if (request && !has_folder_moved(forker)) {
        pending_adopt(request->process, forker->guards, request->spec, handover);
        return;
    }
    for (int i = 0; i < ORDER_FD_COUNT; i++)
        close(fds[i]);
}

static void on_readable(evutil_socket_t socket, UNUSED short what, void *owner)
{
    struct forker *forker = owner;
    union {
        char text[PACKET_BYTES];
        struct handover handover;
    } packet;
    int fds[ORDER_FD_COUNT];

    ssize_t size = packet_receive(socket, &packet, sizeof packet, fds, MSG_DONTWAIT);
    timer_start_soon(forker->step);
    if (size == 0)
        event_del(forker->readable); /* Its guard will say why. */
    else if (size > 0 && fds[0] >= 0)
        take_child(forker, &packet.handover, fds);
    else if (size > 0)
        take_text(forker, (struct span){packet.text, (size_t)size});
}

static void on_output(void *owner, int fd, struct span line, bool is_unfinished)
{
    const struct request *request = first_waiting(owner);

    if (request)
        pending_add_output(request->process, fd, line, is_unfinished);
}

/* What it said last may be unread. */
static enum template_state last_state(const struct forker *forker)
{
    char byte;
    bool has_spoken = recv(forker->socket, &byte, 1, MSG_DONTWAIT | MSG_PEEK) > 0;

    return forker->state == TEMPLATE_STARTING && has_spoken ? TEMPLATE_BOOTING : forker->state;
}

static void on_end(void *owner, const struct process_end *end)
{
    struct forker *forker = owner;
    enum template_state state = last_state(forker);
    bool has_crashed = end->cause == PROCESS_SIGNALLED && end->status == EX_SIGNAL_BASE + SIGSEGV;

    forker->template = NULL;
    discard_template(forker);
    if (state == TEMPLATE_READY)
        return;
    if (has_crashed || (state == TEMPLATE_STARTING && end->cause == PROCESS_EXITED)) {
        char *obstacle = text_format("the shared boot could not run: %s", end->description);
        give_up(forker, span_of(obstacle));
        free(obstacle);
        return;
    }
    for (const struct request *request; (request = first_waiting(forker));)
        pending_fail(request->process, end);
}

static bool start_template(struct forker *forker, struct error *error)
{
    static const struct process_listener listener = {.on_output = on_output, .on_end = on_end};
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0) {
        error_set(error, EX_OSERR, "cannot start %s: %s", forker->argv[0], strerror(errno));
        return false;
    }
    forker->begun_ms = monotonic_ms();
    forker->folder = folder_now(forker);
    forker->spec.channel_fd = pair[1];
    forker->template = process_start(forker->guards, &forker->spec, &listener, forker, error);
    close(pair[1]);
    if (!forker->template) {
        close(pair[0]);
        return false;
    }
    forker->state = TEMPLATE_STARTING;
    forker->socket = pair[0];
    forker->readable = allocated(
        event_new(guards_base(forker->guards), pair[0], EV_READ | EV_PERSIST, on_readable, forker));
    event_add(forker->readable, NULL);
    return true;
}

/* If the socket is full, the next child to arrive brings us here again. */
static void ask_for_fork(struct forker *forker, struct request *request)
{
    char *const *end = request->spec->argv;
    struct buffer packet = {0};

    if (!timer_is_running(forker->timeout))
        timer_start(forker->timeout, FORK_TIMEOUT_MS);
    if (request->ticket)
        return;
    while (*end)
        end++;
    buffer_printf(&packet, "/proc/%d/exe%c" HANDOVER_FLAG "%c%" PRId64, getpid(), '\0', '\0',
                  ++forker->last_ticket);
    for (char *const *word = end - request->own_arguments; word < end; word++)
        buffer_printf(&packet, "%c%s", '\0', *word);
    if (packet_send(forker->socket, buffer_span(&packet), NULL, MSG_DONTWAIT))
        request->ticket = forker->last_ticket;
    buffer_free(&packet);
}

static void serve(struct forker *forker, struct request *request)
{
    struct error error;
    bool is_well = true;

    if (forker->state == TEMPLATE_NONE)
        is_well = start_template(forker, &error);
    else if (forker->state == TEMPLATE_UNSAFE)
        is_well = pending_execute(request->process, forker->guards, request->spec, &error);
    else if (forker->state == TEMPLATE_READY)
        ask_for_fork(forker, request);
    if (!is_well)
        fail_to_start(request, error.message);
}

static void step(void *owner)
{
    struct forker *forker = owner;
    struct request *request;

    forget_finished(forker);
    if (TAILQ_EMPTY(&forker->requests))
        timer_stop(forker->timeout);
    else if (forker->state != TEMPLATE_NONE && has_folder_moved(forker))
        discard_template(forker);
    TAILQ_FOREACH (request, &forker->requests, entry)
        if (request->process)
            serve(forker, request);
}

static void on_timeout(void *owner)
{
    if (first_waiting(owner))
        give_up(owner, SPAN("the booted process stopped answering"));
}

static bool has_template(const struct forker *forker, const struct process_spec *template)
{
    size_t i = 0;

    while (forker->argv[i] && template->argv[i] && strcmp(forker->argv[i], template->argv[i]) == 0)
        i++;
    return !forker->argv[i] && !template->argv[i] && forker->spec.nice == template->nice &&
           strcmp(forker->spec.folder, template->folder) == 0;
}

struct forker *forker_hold(struct guards *guards, const struct process_spec *template)
{
    struct forker *forker;

    LIST_FOREACH (forker, &forkers, entry) {
        if (has_template(forker, template)) {
            forker->holders++;
            forker_renew(forker, monotonic_ms());
            return forker;
        }
    }
    forker = allocate(1, sizeof *forker);
    *forker = (struct forker){
        .guards = guards,
        .spec = *template,
        .argv = texts_copy(template->argv),
        .holders = 1,
        .step = timer_new(guards_base(guards), step, forker),
        .timeout = timer_new(guards_base(guards), on_timeout, forker),
    };
    forker->spec.argv = forker->argv;
    forker->spec.channel = CHANNEL_GIVEN;
    forker->spec.moves_descriptors = forker->spec.merges_output = true;
    TAILQ_INIT(&forker->requests);
    LIST_INSERT_HEAD(&forkers, forker, entry);
    return forker;
}

void forker_release(struct forker *forker)
{
    if (!forker || --forker->holders > 0)
        return;
    discard_template(forker);
    forget_finished(forker);
    LIST_REMOVE(forker, entry);
    timer_free(forker->step);
    timer_free(forker->timeout);
    texts_free(forker->argv);
    free(forker->logged_obstacle);
    free(forker);
}

struct process *forker_start(struct forker *forker, const struct process_spec *spec,
                             size_t own_arguments, const struct process_listener *listener,
                             void *owner)
{
    struct request *request = allocate(1, sizeof *request);

    if (forker->state == TEMPLATE_UNSAFE)
        forker_renew(forker, monotonic_ms() - OBSTACLE_MS);
    *request = (struct request){.spec = spec, .own_arguments = own_arguments};
    pending_new(&request->process, forker->guards, spec, listener, owner);
    TAILQ_INSERT_TAIL(&forker->requests, request, entry);
    timer_start_soon(forker->step);
    return request->process;
}

void forker_renew(struct forker *forker, int64_t begun_by_ms)
{
    if (forker->begun_ms <= begun_by_ms)
        discard_template(forker);
}
