#include "worker/run/job_folder.h"

#include "base/buffer.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct lookup {
    char *found;
    char *rival;      /* a second program that fits as well */
    char *unrunnable; /* a file that would fit if it were executable */
};

/* No part may be empty or start with a dot, which rules out "..", "/bin/sh" and hidden files. */
static bool stays_inside(struct span name)
{
    if (name.size >= PATH_MAX || memchr(name.data, '\0', name.size))
        return false;
    for (struct span part; span_split(&name, '/', &part);)
        if (part.size == 0 || *part.data == '.')
            return false;
    return true;
}

/* Takes over `path`. */
static void consider(struct lookup *lookup, char *path)
{
    struct stat file;
    char **place = NULL;

    if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
        place = access(path, X_OK) < 0 ? &lookup->unrunnable
                : lookup->found        ? &lookup->rival
                                       : &lookup->found;
    if (place && !*place)
        *place = path;
    else
        free(path);
}

/* An editor's backup, such as "send.sh~" or "send.sh.orig", has none. */
static bool is_extension(const char *text)
{
    if (text[0] != '.' || !text[1])
        return false;
    while (*++text)
        if (!isalnum((unsigned char)*text))
            return false;
    return true;
}

static void look_up(struct lookup *lookup, const char *path)
{
    consider(lookup, text_copy(path));
    if (lookup->found)
        return;

    const char *base = strrchr(path, '/') + 1;
    size_t base_size = strlen(base);
    char *parent = span_copy(span_between(path, base));
    DIR *entries = opendir(parent);

    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (strncmp(entry->d_name, base, base_size) == 0 && is_extension(entry->d_name + base_size))
            consider(lookup, text_format("%s%s", parent, entry->d_name));
    if (entries)
        closedir(entries);
    free(parent);
}

static char *class_as_path(struct span name)
{
    struct span class_name = SPAN("");
    span_split(&name, '@', &class_name);

    char *path = span_copy(class_name);
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
    return path;
}

static char *conclude(struct lookup *lookup, struct span name, const char *tried,
                      struct error *error)
{
    if (lookup->rival) {
        error_set(error, EX_CONFIG, "two handlers fit the job: %s and %s", lookup->found,
                  lookup->rival);
        free(lookup->found);
        lookup->found = NULL;
    } else if (!lookup->found && lookup->unrunnable) {
        error_set(error, EX_CONFIG, "the handler %s is not executable: chmod +x it",
                  lookup->unrunnable);
    } else if (!lookup->found) {
        error_set(error, EX_CONFIG, "no handler for %.*s: tried %s", SPAN_ARGS(name), tried);
    }
    free(lookup->rival);
    free(lookup->unrunnable);
    return lookup->found;
}

char *job_folder_find(const char *folder, struct span name, struct error *error)
{
    if (!stays_inside(name)) {
        error_set(error, EX_DATAERR, "no handler for %.*s: that is no name of a file in %s",
                  SPAN_ARGS(span_head(name, NAME_MAX)), folder);
        return NULL;
    }

    struct lookup lookup = {0};
    struct buffer tried = {0};
    char *names[] = {span_copy(name), class_as_path(name)};

    for (size_t i = 0; i < COUNT_OF(names) && !lookup.found; i++) {
        if (i > 0 && (strcmp(names[i], names[0]) == 0 || !stays_inside(span_of(names[i]))))
            continue;
        char *path = text_format("%s/%s", folder, names[i]);
        look_up(&lookup, path);
        if (!lookup.found)
            buffer_printf(&tried, "%s%s and %s.*", i > 0 ? ", " : "", path, path);
        free(path);
    }

    char *found = conclude(&lookup, name, buffer_text(&tried), error);
    buffer_free(&tried);
    free(names[0]);
    free(names[1]);
    return found;
}
