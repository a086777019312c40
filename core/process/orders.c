#include "core/process/orders.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    FD_BYTES = ORDER_FD_COUNT * sizeof(int)
};

union rights {
    struct cmsghdr header;
    char space[CMSG_SPACE(FD_BYTES)];
};

bool packet_send(int socket, struct span bytes, const int fds[ORDER_FD_COUNT], int flags)
{
    struct iovec body = {(void *)bytes.data, bytes.size};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    union rights rights = {.space = {0}};

    if (fds) {
        rights.header.cmsg_len = CMSG_LEN(FD_BYTES);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&rights.header), fds, FD_BYTES);
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL | flags) == (ssize_t)bytes.size;
}

ssize_t packet_receive(int socket, void *bytes, size_t capacity, int fds[ORDER_FD_COUNT], int flags)
{
    struct iovec body = {bytes, capacity};
    union rights rights = {.space = {0}};
    struct msghdr message = {
        .msg_iov = &body,
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = sizeof rights,
    };

    ssize_t size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | flags);
    size_t count =
        rights.header.cmsg_len ? (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;

    memcpy(fds, CMSG_DATA(&rights.header), FD_BYTES);
    /* Only some arrive if we are short of descriptors. */
    for (size_t i = 0; count != ORDER_FD_COUNT && i < ORDER_FD_COUNT; i++) {
        if (i < count)
            close(fds[i]);
        fds[i] = -1;
    }
    return size;
}

bool order_send(int socket, const struct order *order, const int fds[ORDER_FD_COUNT])
{
    return packet_send(socket, (struct span){(const char *)order, sizeof *order}, fds,
                       MSG_DONTWAIT);
}

bool order_receive(int socket, struct order *order, int fds[ORDER_FD_COUNT])
{
    return packet_receive(socket, order, sizeof *order, fds, 0) == sizeof *order &&
           (order->kind != ORDER_START || fds[0] >= 0);
}
