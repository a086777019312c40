#include "schedule/run/boot.h"

#include "core/config/config.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Anyone may have put a file in /tmp, so only one that is ours alone counts. Gives -1 for none. */
static int open_record(void)
{
    const char *folder = getenv("STATE_DIRECTORY") ? getenv("STATE_DIRECTORY") : getenv("TMPDIR");
    char *path = text_format("%s/queue-schedule-boot-%ju", folder && *folder ? folder : "/tmp",
                             (uintmax_t)geteuid());
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat file;

    free(path);
    if (fd < 0 || (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
                   file.st_nlink == 1 && flock(fd, LOCK_EX) == 0))
        return fd;
    close(fd);
    return -1;
}

/* The file has the boot's identity, and then a line for each task that has run in it. */
static bool note_in(int fd, const char *boot, const char *task)
{
    struct buffer record = {0};

    config_read_open_file(fd, "", &record, &(struct error){0});
    char *head = text_format("%s\n", boot), *line = text_format("\n%s\n", task);
    bool is_this_boot = span_starts_with(buffer_span(&record), span_of(head));
    bool is_first = !is_this_boot || !span_find(buffer_span(&record), span_of(line));

    if (is_first && (is_this_boot || ftruncate(fd, 0) == 0))
        dprintf(fd, "%s%s\n", is_this_boot ? "" : head, task);
    free(line);
    free(head);
    buffer_free(&record);
    return is_first;
}

bool boot_note_run(const char *task)
{
    int fd = open_record();
    if (fd < 0)
        return true;

    char *boot = boot_identity();
    bool is_first = note_in(fd, boot, task);
    free(boot);
    close(fd);
    return is_first;
}
