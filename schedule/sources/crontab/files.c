#include "schedule/sources/crontab/files.h"

#include "base/text.h"
#include "core/config/config.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* What the name of a folder says of the files in it. */
static enum crontab_format format_in(struct span folder)
{
    if (span_ends_with(folder, SPAN("/cron.d")))
        return CRONTAB_SYSTEM;
    return span_equals(folder, SPAN("/etc/crontabs")) ||
                   span_ends_with(folder, SPAN("/spool/cron/crontabs")) ||
                   span_ends_with(folder, SPAN("/spool/cron"))
               ? CRONTAB_USER
               : CRONTAB_UNKNOWN;
}

static char *real_path(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? real : text_copy(path);
}

static enum crontab_format format_at(const char *path)
{
    char *real = real_path(path);
    const char *slash = strrchr(real, '/');
    enum crontab_format format = strcmp(real, "/etc/crontab") == 0 ? CRONTAB_SYSTEM
                                 : slash ? format_in(span_between(real, slash))
                                         : CRONTAB_UNKNOWN;
    free(real);
    return format;
}

/* Whoever can change such a file can run anything as any user that we can become. */
static int check_owner(const char *path, const struct stat *status, uid_t user, struct error *error)
{
    if (status->st_uid != 0 && status->st_uid != geteuid() && status->st_uid != user)
        return fail(error, EX_CONFIG,
                    "%s belongs to another user, so cron would not run it: chown root it", path);
    if (!S_ISLNK(status->st_mode) && (status->st_mode & (S_IWGRP | S_IWOTH)))
        return fail(error, EX_CONFIG,
                    "others may write to %s, so cron would not run it: chmod go-w it", path);
    return 0;
}

/* Notes the file, and returns whether another flag has named it already. */
static bool was_read(struct crontab_set *set, const struct stat *status)
{
    const uint64_t id[] = {status->st_dev, status->st_ino};

    for (size_t at = 0; at < set->files.size; at += sizeof id)
        if (memcmp(set->files.data + at, id, sizeof id) == 0)
            return true;
    buffer_add(&set->files, (struct span){(const char *)id, sizeof id});
    return false;
}

static int read_open_file(struct crontab_set *set, struct crontab_file file, int fd,
                          struct error *error)
{
    struct buffer bytes = {0};
    int status = config_read_open_file(fd, file.path, &bytes, error);

    file.text = buffer_span(&bytes);
    if (status == 0)
        status = crontab_read(set, &file, error);
    buffer_free(&bytes);
    return status;
}

static int read_file(struct crontab_set *set, struct crontab_file file, bool checks_owner,
                     struct error *error)
{
    int fd = open(strcmp(file.path, "-") == 0 ? "/dev/stdin" : file.path, O_RDONLY | O_CLOEXEC);
    const struct passwd *user = file.user ? getpwnam(file.user) : NULL;
    uid_t owner = user ? user->pw_uid : 0;
    struct stat content, link;
    int status = 0;

    if (fd < 0 || fstat(fd, &content) < 0 || (checks_owner && lstat(file.path, &link) < 0))
        status = fail(error, EX_CONFIG, "cannot read %s: %s", file.path, strerror(errno));
    else if (checks_owner && (check_owner(file.path, &link, owner, error) < 0 ||
                              check_owner(file.path, &content, owner, error) < 0))
        status = -1;
    else if (!was_read(set, &content))
        status = read_open_file(set, file, fd, error);
    if (fd >= 0)
        close(fd);
    return status;
}

static int read_entry(struct crontab_set *set, struct crontab_file file, const char *name,
                      struct error *error)
{
    struct stat status;

    if (*name == '.' || stat(file.path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    if (file.user || name[strspn(name, NAME_BYTES)] == '\0')
        return read_file(set, file, true, error);

    struct buffer shown = {0};
    text_add_printable(&shown, span_of(file.path));
    warnx("%s is left out, as cron takes only names of letters, digits, _ and -",
          buffer_text(&shown));
    buffer_free(&shown);
    return 0;
}

/* cron's own folders of users' crontabs name each file after its user. */
static int read_folder(struct crontab_set *set, const char *folder, enum crontab_format format,
                       struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort), status = 0;

    if (count < 0)
        return fail(error, EX_CONFIG, "cannot read %s: %s", folder, strerror(errno));

    char *real = real_path(folder);
    enum crontab_format usual = format_in(span_of(real));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = text_format("%s%s%s", folder,
                                 span_ends_with(span_of(folder), SPAN("/")) ? "" : "/", name);
        struct crontab_file file = {
            .path = path,
            .format = format == CRONTAB_UNKNOWN ? usual : format,
            .user = usual == CRONTAB_USER ? name : NULL,
            .may_be_empty = true,
        };
        /* BusyBox notes there which crontabs have changed. */
        if (status == 0 && strcmp(name, "cron.update") != 0)
            status = read_entry(set, file, name, error);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(real);
    return status;
}

int crontab_read_path(struct crontab_set *set, const char *path, enum crontab_format format,
                      struct error *error)
{
    struct stat status;
    bool is_stdin = strcmp(path, "-") == 0;

    if (!is_stdin && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return read_folder(set, path, format, error);

    enum crontab_format usual = is_stdin ? CRONTAB_UNKNOWN : format_at(path);
    struct crontab_file file = {.path = path, .format = format == CRONTAB_UNKNOWN ? usual : format};
    return read_file(set, file, usual == CRONTAB_SYSTEM, error);
}
