#include "schedule/run/boot.h"

#include "core/config/config.h"

#include <sys/stat.h>

/* The kernel gives the host's own PID namespace this inode. */
#define HOST_PID_NAMESPACE 0xEFFFFFFCU

enum {
    FIELDS_FROM_NAME_TO_START = 21 /* in /proc/PID/stat */
};

/* When PID 1 started; absent if /proc hides it. */
static struct span first_process_start(struct buffer *line)
{
    struct span field = NO_SPAN;

    config_read_file("/proc/1/stat", line, &(struct error){0});
    const char *name_end = strrchr(buffer_text(line), ')');
    struct span rest = span_of(name_end);
    for (int i = 0; i < FIELDS_FROM_NAME_TO_START; i++)
        span_split(&rest, ' ', &field);
    return field;
}

char *boot_identity(void)
{
    struct buffer boot = {0}, line = {0};
    struct stat namespace = {0};

    config_read_file("/proc/sys/kernel/random/boot_id", &boot, &(struct error){0});
    stat("/proc/self/ns/pid", &namespace);

    /* A namespace's inode may be used again, so a container is also known by when it started. */
    struct span start =
        namespace.st_ino == HOST_PID_NAMESPACE ? NO_SPAN : first_process_start(&line);
    char *identity = text_format("%.*s/%ju/%.*s", SPAN_ARGS(span_trim(buffer_span(&boot))),
                                 (uintmax_t) namespace.st_ino, SPAN_ARGS(start));
    buffer_free(&boot);
    buffer_free(&line);
    return identity;
}
