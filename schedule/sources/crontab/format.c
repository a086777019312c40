#include "schedule/sources/crontab/format.h"

#include "base/text.h"
#include "core/process/program_path.h"
#include "schedule/sources/crontab/lines.h"
#include "schedule/time/cron.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define SHELL_WORDS                                                                                \
    "case,cd,command,echo,eval,exec,exit,export,for,if,printf,set,source,test,time,trap,ulimit,"   \
    "umask,unset,until,while"
#define FLAGS                                                                                      \
    "give the file as --system-crontab if its lines name a user, or else as --user-crontab"

enum {
    MAX_QUOTED_BYTES = 40
};

static bool could_name_user(struct span word)
{
    for (size_t i = 0; i < word.size; i++)
        if (!isalnum((unsigned char)word.data[i]) && (i == 0 || !strchr(".-@", word.data[i])) &&
            word.data[i] != '_')
            return false;
    return word.size > 0;
}

static bool is_user(struct span word)
{
    char *name = span_copy(word);
    bool exists = getpwnam(name);

    free(name);
    return exists;
}

/* `path` is the crontab's own PATH, if it has one. */
static bool is_program(struct span word, struct span path)
{
    char *name = span_copy(word);
    char *folders = text_format("%.*s:" USUAL_PATH, SPAN_ARGS(path));
    char *found = program_path_find(name, folders);
    bool exists = found || list_position(SPAN(SHELL_WORDS), word) >= 0;

    free(found);
    free(folders);
    free(name);
    return exists;
}

/* As in `git pull` and `node /srv/job.js`, which users named git and node cannot run. */
static bool is_no_program(struct span word, struct span path)
{
    char *name = span_copy(word);
    bool is_plain_file = *name == '/' && access(name, F_OK) == 0 && access(name, X_OK) < 0;

    free(name);
    return could_name_user(word) ? !is_program(word, path) : is_plain_file;
}

/* What one entry shows, by the words after its times. */
static enum crontab_format format_of(struct span rest, struct span path)
{
    struct span first = crontab_take_word(&rest);

    /* These could as well be a program's own options. */
    if (could_name_user(first) && is_user(first) && !is_program(first, path))
        crontab_take_options(&rest);

    struct span second = crontab_take_word(&rest);
    if (!could_name_user(first) || second.size == 0 || strchr("-<>|&;#%", *second.data) ||
        span_starts_with(second, SPAN("2>")) || span_starts_with(second, SPAN("1>")))
        return CRONTAB_USER;

    bool names_user = is_user(first), names_program = is_program(first, path);
    if (names_user != names_program)
        return names_user ? CRONTAB_SYSTEM : CRONTAB_USER;
    return names_program && is_no_program(second, path) ? CRONTAB_USER : CRONTAB_UNKNOWN;
}

bool crontab_is_time_field(struct span word)
{
    struct cron cron;
    char *expression = text_format("* * * * %.*s", SPAN_ARGS(word));
    bool is_field = span_equals(word, SPAN("?")) || span_equals(word, SPAN("L")) ||
                    cron_parse(span_of(expression), &cron, &(struct error){0}) == 0;

    free(expression);
    return is_field && !is_user(word) && !is_program(word, NO_SPAN);
}

int crontab_find_format(struct span text, enum crontab_format *format, size_t *line_number,
                        struct error *error)
{
    struct crontab_lines lines = {.text = text};
    struct crontab_line line;
    struct span path = NO_SPAN;
    struct {
        size_t line;
        struct span word;
    } first[CRONTAB_SYSTEM + 1] = {0}; /* the first entry that shows each format */

    while (crontab_next_line(&lines, &line)) {
        if (span_equals(line.name, SPAN("PATH")))
            path = line.value;
        if (line.rest.size == 0)
            continue;
        struct span rest = line.rest, word = crontab_take_word(&rest);
        enum crontab_format shown = format_of(line.rest, path);
        if (!first[shown].line && !crontab_is_time_field(word)) {
            first[shown].line = lines.number;
            first[shown].word = utf8_head(word, MAX_QUOTED_BYTES);
        }
    }

    *format = first[CRONTAB_SYSTEM].line ? CRONTAB_SYSTEM : CRONTAB_USER;
    if (first[CRONTAB_SYSTEM].line && first[CRONTAB_USER].line) {
        *line_number = first[CRONTAB_SYSTEM].line;
        return fail(error, EX_CONFIG, "\"%.*s\" is a user, but line %zu names none: " FLAGS,
                    SPAN_ARGS(first[CRONTAB_SYSTEM].word), first[CRONTAB_USER].line);
    }
    if (first[CRONTAB_UNKNOWN].line && !first[*format].line) {
        *line_number = first[CRONTAB_UNKNOWN].line;
        return fail(error, EX_CONFIG, "\"%.*s\" could be a user or a program: " FLAGS,
                    SPAN_ARGS(first[CRONTAB_UNKNOWN].word));
    }
    return 0;
}
