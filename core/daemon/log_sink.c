#include "core/daemon/log_sink.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    CONGESTED_BYTES = 512 << 10,
    STALL_MS = 2000, /* a reader that takes nothing for this long has stopped */
    ROTATION_CHECK_MS = 500,
};

struct log_sink {
    char *path_pattern;
    int fd;
    struct stat file;
    struct buffer pending;
    int64_t blocked_since_ms; /* NEVER while the reader keeps up */
    size_t dropped;
    void (*on_recovery)(size_t dropped);
    struct event_base *base;
    struct event *writable;
    struct timer *flush;
    struct timer *rotation_check;
};

static void flush(void *owner);

static void on_writable(UNUSED evutil_socket_t fd, UNUSED short what, void *owner)
{
    flush(owner);
}

static void use_descriptor(struct log_sink *sink, int fd)
{
    if (sink->writable)
        event_free(sink->writable);
    if (sink->fd > STDERR_FILENO)
        close(sink->fd);
    sink->fd = fd;
    sink->writable = allocated(event_new(sink->base, fd, EV_WRITE, on_writable, sink));
    fstat(fd, &sink->file);
}

/* Opens the file that the path names now, unless it is the open one. On failure that one stays. */
static int follow_path(struct log_sink *sink, struct error *error)
{
    char path[PATH_MAX];
    time_t now = time(NULL);
    struct tm local;
    struct stat named;

    if (strftime(path, sizeof path, sink->path_pattern, localtime_r(&now, &local)) == 0)
        return fail(error, EX_CONFIG, "the log's path is too long");
    if (sink->fd >= 0 && stat(path, &named) == 0 && named.st_ino == sink->file.st_ino &&
        named.st_dev == sink->file.st_dev)
        return 0;

    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (fd < 0)
        return fail(error, EX_CONFIG, "cannot open the log %s: %s", path, strerror(errno));
    use_descriptor(sink, fd);
    return 0;
}

static void check_rotation(void *owner)
{
    struct log_sink *sink = owner;
    struct error ignored;

    follow_path(sink, &ignored);
    timer_start(sink->rotation_check, ROTATION_CHECK_MS);
}

/*
 * Stdout is shared with other processes, so it cannot be made non-blocking. But a pipe that polls
 * as writable takes PIPE_BUF bytes at once, and whole lines of that size are never interleaved.
 */
static ssize_t write_some(const struct log_sink *sink, struct span bytes, int wait_ms)
{
    if (S_ISREG(sink->file.st_mode))
        return write(sink->fd, bytes.data, bytes.size);
    if (poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, wait_ms) <= 0)
        return 0;

    bytes = span_head(bytes, PIPE_BUF);
    const char *last_break = memrchr(bytes.data, '\n', bytes.size);
    ssize_t size = write(sink->fd, bytes.data,
                         last_break ? (size_t)(last_break + 1 - bytes.data) : bytes.size);
    return size < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : size;
}

/* Returns whether the reader took all of it. */
static bool write_pending(struct log_sink *sink, int wait_ms)
{
    struct span rest = buffer_span(&sink->pending);
    struct error ignored;
    ssize_t size = 0;

    if (sink->path_pattern)
        follow_path(sink, &ignored);
    while (rest.size > 0 && (size = write_some(sink, rest, wait_ms)) > 0) {
        rest = span_after(rest, (size_t)size);
        sink->blocked_since_ms = NEVER;
    }
    if (size < 0) {
        /* A full disk or a closed pipe must not stop the jobs. */
        for (; rest.size > 0; rest = span_after(rest, 1))
            sink->dropped += rest.data[0] == '\n';
    }
    buffer_drop(&sink->pending, sink->pending.size - rest.size);

    size_t dropped = sink->dropped;
    if (size > 0 && dropped > 0) {
        sink->dropped = 0;
        sink->on_recovery(dropped);
    }
    return size > 0;
}

static void flush(void *owner)
{
    struct log_sink *sink = owner;

    write_pending(sink, 0);
    if (sink->pending.size > 0) {
        sink->blocked_since_ms = smaller(sink->blocked_since_ms, monotonic_ms());
        event_add(sink->writable, NULL);
    }
}

struct log_sink *log_sink_open(struct event_base *base, const char *path_pattern,
                               void (*on_recovery)(size_t dropped), struct error *error)
{
    struct log_sink *sink = allocate(1, sizeof *sink);

    *sink = (struct log_sink){.fd = -1, .blocked_since_ms = NEVER, .base = base};
    sink->on_recovery = on_recovery;
    sink->flush = timer_new(base, flush, sink);
    if (!path_pattern) {
        use_descriptor(sink, STDOUT_FILENO);
        return sink;
    }

    sink->path_pattern = text_copy(path_pattern);
    if (follow_path(sink, error) < 0) {
        log_sink_close(sink);
        return NULL;
    }
    sink->rotation_check = timer_new(base, check_rotation, sink);
    timer_start(sink->rotation_check, ROTATION_CHECK_MS);
    return sink;
}

void log_sink_close(struct log_sink *sink)
{
    if (!sink)
        return;
    if (sink->pending.size > 0 && write_pending(sink, STALL_MS) && sink->pending.size > 0)
        write_pending(sink, STALL_MS); /* what on_recovery had to say */
    if (sink->writable)
        event_free(sink->writable);
    if (sink->fd > STDERR_FILENO)
        close(sink->fd);
    timer_free(sink->flush);
    timer_free(sink->rotation_check);
    buffer_free(&sink->pending);
    free(sink->path_pattern);
    free(sink);
}

static bool is_full(const struct log_sink *sink)
{
    return sink->pending.size >= CONGESTED_BYTES && sink->blocked_since_ms != NEVER;
}

bool log_sink_is_congested(const struct log_sink *sink)
{
    return is_full(sink) && monotonic_ms() - sink->blocked_since_ms < STALL_MS;
}

struct buffer *log_sink_next_line(struct log_sink *sink)
{
    if (is_full(sink) && !log_sink_is_congested(sink)) {
        sink->dropped++;
        return NULL;
    }
    if (sink->blocked_since_ms == NEVER && sink->pending.size >= CONGESTED_BYTES)
        flush(sink);
    if (sink->blocked_since_ms == NEVER)
        timer_start_soon(sink->flush);
    return &sink->pending;
}
