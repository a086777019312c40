#include "core/loop/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

struct stream {
    int fd;
    struct event *readable;
    struct event *writable; /* made on first use */
    const struct stream_listener *listener;
    void *owner;
    struct buffer output;
    size_t flushed;   /* of `output` */
    uint64_t dropped; /* bytes sent and no longer in `output` */
    bool is_flushing;
    bool is_ending;
    bool is_closed;
};

static char input[256 << 10];

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static void close_stream(struct stream *stream, int cause)
{
    stream->is_closed = true;
    event_del(stream->readable);
    if (stream->writable)
        event_del(stream->writable);
    stream->listener->on_close(stream->owner, cause);
}

static void on_readable(evutil_socket_t fd, UNUSED short what, void *argument)
{
    struct stream *stream = argument;
    ssize_t size = read(fd, input, sizeof input);

    if (size > 0)
        stream->listener->on_data(stream->owner, (struct span){input, (size_t)size});
    else if (size == 0 || !would_block())
        close_stream(stream, size == 0 ? 0 : errno);
}

static void on_writable(evutil_socket_t fd, UNUSED short what, void *argument)
{
    struct stream *stream = argument;
    struct span rest = span_after(buffer_span(&stream->output), stream->flushed);
    ssize_t size = rest.size > 0 ? write(fd, rest.data, rest.size) : 0;

    if (size < 0 && !would_block()) {
        close_stream(stream, errno);
        return;
    }
    stream->flushed += size > 0 ? (size_t)size : 0;
    if (stream->flushed >= stream->output.size / 2) {
        buffer_drop(&stream->output, stream->flushed);
        stream->dropped += stream->flushed;
        stream->flushed = 0;
    }

    stream->is_flushing = stream->output.size > 0;
    if (stream->is_flushing)
        event_add(stream->writable, NULL);
    else if (stream->is_ending)
        shutdown(fd, SHUT_WR);
}

struct stream *stream_new(struct event_base *base, int fd, const struct stream_listener *listener,
                          void *owner)
{
    struct stream *stream = allocate(1, sizeof *stream);

    *stream = (struct stream){.fd = fd, .listener = listener, .owner = owner};
    stream->readable = allocated(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, stream));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    event_add(stream->readable, NULL);
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    event_free(stream->readable);
    if (stream->writable)
        event_free(stream->writable);
    close(stream->fd);
    buffer_free(&stream->output);
    free(stream);
}

struct buffer *stream_output(struct stream *stream)
{
    if (!stream->writable)
        stream->writable = allocated(
            event_new(event_get_base(stream->readable), stream->fd, EV_WRITE, on_writable, stream));
    if (!stream->is_flushing && !stream->is_closed) {
        stream->is_flushing = true;
        event_active(stream->writable, EV_WRITE, 0);
    }
    return &stream->output;
}

uint64_t stream_added(const struct stream *stream)
{
    return stream->dropped + stream->output.size;
}

uint64_t stream_sent(const struct stream *stream)
{
    return stream->dropped + stream->flushed;
}

void stream_end_output(struct stream *stream)
{
    stream->is_ending = true;
    stream_output(stream);
}

void stream_set_reading(struct stream *stream, bool is_reading)
{
    if (is_reading && !stream->is_closed)
        event_add(stream->readable, NULL);
    else
        event_del(stream->readable);
}

void stream_drain(struct stream *stream)
{
    /* Only what is there already, in case someone else still writes. */
    int left = 0;
    if (!stream->is_closed)
        ioctl(stream->fd, FIONREAD, &left);

    /* Not into `input`: we may be inside another stream's on_data, which is still reading that. */
    char bytes[16 << 10];
    ssize_t size;
    for (; left > 0 && (size = read(stream->fd, bytes, sizeof bytes)) > 0; left -= (int)size)
        stream->listener->on_data(stream->owner, (struct span){bytes, (size_t)size});
}

int file_holding(struct span bytes)
{
    int fd = memfd_create("queue-work", MFD_CLOEXEC);

    for (size_t done = 0; fd >= 0 && done < bytes.size;) {
        ssize_t size = pwrite(fd, bytes.data + done, bytes.size - done, (off_t)done);
        if (size < 0) {
            close(fd);
            return -1;
        }
        done += (size_t)size;
    }
    return fd;
}
