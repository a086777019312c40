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

enum owner_rule {
    ANY_OWNER,
    REFUSE_IF_UNSAFE,
    SKIP_IF_UNSAFE, /* so that one file does not stop a folder's others */
};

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

static enum crontab_format format_at(const char *real)
{
    const char *slash = strrchr(real, '/');

    if (strcmp(real, "/etc/crontab") == 0)
        return CRONTAB_SYSTEM;
    return slash ? format_in(span_between(real, slash)) : CRONTAB_UNKNOWN;
}

/* Whoever can change such a file can run anything as any user that we can become. */
static const char *owner_problem(const struct crontab_file *file, const struct stat *status)
{
    const struct passwd *user =
        file->user && file->format == CRONTAB_USER ? getpwnam(file->user) : NULL;

    if (status->st_uid != 0 && status->st_uid != geteuid() &&
        (!user || status->st_uid != user->pw_uid))
        return "it belongs to another user: chown root it";
    if (!S_ISLNK(status->st_mode) && (status->st_mode & (S_IWGRP | S_IWOTH)))
        return "others may write to it: chmod go-w it";
    return NULL;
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

static void warn_left_out(const char *path, const char *cause)
{
    struct buffer shown = {0};

    text_add_printable(&shown, span_of(path));
    warnx("%s is left out, as %s", buffer_text(&shown), cause);
    buffer_free(&shown);
}

static int read_file(struct crontab_set *set, struct crontab_file file, enum owner_rule rule,
                     struct error *error)
{
    int fd = open(strcmp(file.path, "-") == 0 ? "/dev/stdin" : file.path, O_RDONLY | O_CLOEXEC);
    struct stat content, link;
    const char *problem = NULL;
    int status = 0;

    if (fd < 0 || fstat(fd, &content) < 0 || (rule != ANY_OWNER && lstat(file.path, &link) < 0))
        status = fail(error, EX_CONFIG, "cannot read %s: %s", file.path, strerror(errno));
    else if (rule != ANY_OWNER && !(problem = owner_problem(&file, &link)))
        problem = owner_problem(&file, &content);

    if (problem && rule == SKIP_IF_UNSAFE)
        warn_left_out(file.path, problem);
    else if (problem)
        status = fail(error, EX_CONFIG, "%s: cron would not run it, as %s", file.path, problem);
    else if (status == 0 && !was_read(set, &content))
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
    if (file.user && !set->is_for_display && !getpwnam(file.user))
        warn_left_out(file.path, "there is no such user");
    else if (!file.user && name[strspn(name, NAME_BYTES)] != '\0')
        warn_left_out(file.path, "cron takes only names of letters, digits, _ and -");
    else
        return read_file(set, file, SKIP_IF_UNSAFE, error);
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

/* Root must not run as itself what a user can change with `crontab -e`. */
static const char *other_user_at(const char *real)
{
    const char *name = format_at(real) == CRONTAB_USER ? strrchr(real, '/') + 1 : NULL;
    const struct passwd *user = name && geteuid() == 0 ? getpwnam(name) : NULL;

    return user && user->pw_uid != 0 ? name : NULL;
}

int crontab_read_path(struct crontab_set *set, const char *path, enum crontab_format format,
                      struct error *error)
{
    struct stat folder;

    if (strcmp(path, "-") == 0)
        return read_file(set, (struct crontab_file){.path = path, .format = format}, ANY_OWNER,
                         error);
    if (stat(path, &folder) == 0 && S_ISDIR(folder.st_mode))
        return read_folder(set, path, format, error);

    char *real = real_path(path);
    enum crontab_format usual = format_at(real);
    struct crontab_file file = {.path = path,
                                .format = format == CRONTAB_UNKNOWN ? usual : format,
                                .user = other_user_at(real)};
    int status = read_file(
        set, file, usual == CRONTAB_SYSTEM || file.user ? REFUSE_IF_UNSAFE : ANY_OWNER, error);
    free(real);
    return status;
}
