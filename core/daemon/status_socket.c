#include "core/daemon/status_socket.h"

#include "base/clock.h"
#include "base/identity.h"
#include "core/config/config.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A socket's name is its prefix, the two hashes of its configuration's path, and a nonce. */
static const char *const name_prefixes[] = {
    [STATUS_SOCKET_WORKER] = "queue-work/",
    [STATUS_SOCKET_SCHEDULER] = "queue-schedule/",
};

static const struct status_socket_report empty_report = {
    .pools = "", .names = "", .log = "", .problem = ""};

enum {
    MAX_ANSWER_BYTES = 64 << 10,
    ACCEPT_RETRY_MS = 100,
};

struct status_socket {
    int socket;
    struct event *readable;
    struct timer *pause;
    void (*describe)(void *owner, struct status_socket_report *report);
    void *owner;
};

/* Hashes of the path with its links followed, and as typed: a deploy may move a `current` link. */
struct path_hashes {
    char real[24];
    char typed[24];
};

static const char *config_path_of(const struct command_line *line)
{
    const char *path = command_line_value(line, "config");
    return path ? path : DEFAULT_CONFIG;
}

char *status_socket_folder(const struct command_line *line)
{
    char *path = text_copy(config_path_of(line));
    char *folder = dirname(path);
    char *real = realpath(folder, NULL);

    folder = real ? real : text_copy(folder);
    free(path);
    return folder;
}

static void write_hash(char mark[24], char kind, char *path)
{
    snprintf(mark, 24, "/%c%016" PRIx64 "/", kind, span_hash(SPAN_HASH_START, span_of(path)));
    free(path);
}

static struct path_hashes path_hashes_of(const struct command_line *line)
{
    const char *path = config_path_of(line);
    const char *slash = strrchr(path, '/');
    char *folder = status_socket_folder(line);
    char *current = get_current_dir_name();
    struct path_hashes path_hashes;

    write_hash(path_hashes.real, 'r', text_format("%s/%s", folder, slash ? slash + 1 : path));
    path += span_starts_with(span_of(path), SPAN("./")) ? 2 : 0;
    write_hash(path_hashes.typed, 't',
               *path == '/' || !current ? text_copy(path) : text_format("%s/%s", current, path));
    free(current);
    free(folder);
    return path_hashes;
}

static socklen_t abstract_address(struct sockaddr_un *address, const char *name)
{
    size_t size = strnlen(name, sizeof address->sun_path - 1);

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, size);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + size);
}

static int packet_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* An answer is one packet: two flags, then four texts that each end in a NUL. */
static void answer(struct status_socket *status_socket, int client)
{
    struct status_socket_report report = empty_report;
    struct buffer packet = {0};

    status_socket->describe(status_socket->owner, &report);
    buffer_printf(&packet, "%d%d%.8000s%c%.8000s%c%.8000s%c%.8000s%c", report.has_started,
                  report.is_stopping, report.pools, 0, report.names, 0, report.log, 0,
                  report.problem, 0);
    send(client, packet.data, packet.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    buffer_free(&packet);
}

static bool read_answer(struct span packet, struct status_socket_report *report)
{
    const char **texts[] = {&report->pools, &report->names, &report->log, &report->problem};
    struct span text;

    if (packet.size < 3 || span_end(packet)[-1] != '\0')
        return false;
    report->has_started = packet.data[0] == '1';
    report->is_stopping = packet.data[1] == '1';
    packet = span_after(packet, 2);
    for (size_t i = 0; i < COUNT_OF(texts) && packet.size > 0 && span_split(&packet, '\0', &text);
         i++)
        *texts[i] = text.data;
    return true;
}

static void listen_again(void *owner)
{
    event_add(((struct status_socket *)owner)->readable, NULL);
}

static void on_connection(evutil_socket_t listener, UNUSED short what, void *owner)
{
    struct status_socket *status_socket = owner;
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    /* With no descriptor to spare, trying again at once would spin. */
    if (client < 0) {
        timer_start(status_socket->pause, ACCEPT_RETRY_MS);
        return;
    }
    answer(status_socket, client);
    close(client);
    listen_again(status_socket);
}

struct status_socket *status_socket_new(struct event_base *base, const struct command_line *line,
                                        enum status_socket_role role,
                                        void (*describe)(void *owner,
                                                         struct status_socket_report *report),
                                        void *owner, struct error *error)
{
    struct path_hashes path_hashes = path_hashes_of(line);
    struct sockaddr_un address;
    uint64_t nonce;

    random_bytes(&nonce, sizeof nonce);
    char *name = text_format("%s%s%s%016" PRIx64, name_prefixes[role], path_hashes.real,
                             path_hashes.typed, nonce);
    socklen_t size = abstract_address(&address, name);
    free(name);

    int fd = packet_socket();
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0) {
        error_set(error, EX_OSERR, "cannot listen on a Unix socket: %s", strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }

    struct status_socket *status_socket = allocate(1, sizeof *status_socket);
    *status_socket = (struct status_socket){
        fd, allocated(event_new(base, fd, EV_READ, on_connection, status_socket)),
        timer_new(base, listen_again, status_socket), describe, owner};
    listen_again(status_socket);
    return status_socket;
}

void status_socket_free(struct status_socket *status_socket)
{
    if (!status_socket)
        return;
    event_free(status_socket->readable);
    timer_free(status_socket->pause);
    close(status_socket->socket);
    free(status_socket);
}

static void connect_to(struct instances *instances, const char *name,
                       const struct path_hashes *path_hashes)
{
    struct sockaddr_un address;
    socklen_t size = abstract_address(&address, name);
    struct ucred peer = {0};
    int fd = packet_socket();

    if (connect(fd, (struct sockaddr *)&address, size) == 0) {
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    } else if (errno != EAGAIN) {
        close(fd);
        return;
    }
    instances->items = reallocate(instances->items, instances->count + 1, sizeof *instances->items);
    instances->items[instances->count++] = (struct instance){
        .pid = peer.pid,
        .uid = peer.uid,
        .has_our_configuration =
            strstr(name, path_hashes->real) || strstr(name, path_hashes->typed),
        .report = empty_report,
        .socket = fd,
    };
}

/* All names are read first, because each connection adds one to the list. */
static int add_listening_names(struct buffer *names, const char *stem, struct error *error)
{
    enum {
        IS_LISTENING = 1 << 16
    };
    FILE *sockets = fopen("/proc/net/unix", "re");
    char row[512];

    if (!sockets)
        return fail(error, EX_OSERR, "cannot read /proc/net/unix: %s", strerror(errno));
    while (fgets(row, sizeof row, sockets)) {
        char flags[16], name[128];
        if (sscanf(row, "%*s %*s %*s %15s %*s %*s %*s @%127s", flags, name) == 2 &&
            strtoul(flags, NULL, 16) & IS_LISTENING &&
            span_starts_with(span_of(name), span_of(stem)))
            buffer_printf(names, "%s%c", name, 0);
    }
    fclose(sockets);
    return 0;
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct instance *)a)->pid - ((const struct instance *)b)->pid;
}

int instances_find(const struct command_line *line, enum status_socket_role role,
                   struct instances *instances, struct error *error)
{
    struct path_hashes path_hashes = path_hashes_of(line);
    struct buffer names = {0};
    struct span name;

    *instances = (struct instances){0};
    if (add_listening_names(&names, name_prefixes[role], error) < 0)
        return -1;
    for (struct span rest = buffer_span(&names); rest.size > 0 && span_split(&rest, '\0', &name);)
        connect_to(instances, name.data, &path_hashes);
    buffer_free(&names);
    if (instances->count > 1)
        qsort(instances->items, instances->count, sizeof *instances->items, compare_pids);
    return 0;
}

void instances_free(struct instances *instances)
{
    for (size_t i = 0; i < instances->count; i++) {
        close(instances->items[i].socket);
        buffer_free(&instances->items[i].answer);
    }
    free(instances->items);
    *instances = (struct instances){0};
}

void instance_await_report(struct instance *instance, int64_t deadline_ms)
{
    struct pollfd readable = {.fd = instance->socket, .events = POLLIN};
    struct buffer *answer = &instance->answer;

    if (instance->has_answered ||
        poll(&readable, 1, (int)smaller(larger(0, deadline_ms - monotonic_ms()), INT32_MAX)) <= 0)
        return;
    ssize_t size =
        recv(instance->socket, buffer_room(answer, MAX_ANSWER_BYTES), MAX_ANSWER_BYTES, 0);
    answer->size = (size_t)larger(0, size);
    instance->has_answered = read_answer(buffer_span(answer), &instance->report);
}
