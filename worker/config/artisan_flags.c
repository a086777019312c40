#include "worker/config/artisan_flags.h"

#include "base/clock.h"

static int count_flag(UNUSED const char *text, void *field, UNUSED struct error *error)
{
    ++*(int64_t *)field;
    return 0;
}

static int read_ansi(UNUSED const char *text, void *field, struct error *error)
{
    return option_text("--ansi", field, error);
}

static int read_no_ansi(UNUSED const char *text, void *field, struct error *error)
{
    return option_text("--no-ansi", field, error);
}

#define FIELD(name) offsetof(struct artisan_flags, name)

const struct option_table artisan_options = {
    "As for artisan:",
    (const struct option_spec[]){
        {"env", "NAME", option_text, FIELD(environment),
         "The application's environment, and so its .env file", 0},
        {"verbose", NULL, count_flag, FIELD(verbosity),
         "Make PHP's console more verbose; also -vv and -vvv", 'v'},
        {"silent", NULL, option_switch, FIELD(is_silent), "The same as --quiet", 0},
        {"no-interaction", NULL, option_switch, FIELD(forbids_interaction),
         "PHP's console asks no questions", 'n'},
        {"ansi", NULL, read_ansi, FIELD(ansi), "PHP's console writes in colour", 0},
        {"no-ansi", NULL, read_no_ansi, FIELD(ansi), "It does not", 0},
        {0},
    },
};

size_t artisan_flags_console_words(const struct artisan_flags *flags,
                                   const char *words[MAX_CONSOLE_WORDS])
{
    static const char *const levels[] = {"-v", "-vv", "-vvv"};
    size_t count = 0;

    if (flags->verbosity > 0)
        words[count++] = levels[smaller(flags->verbosity, COUNT_OF(levels)) - 1];
    if (flags->forbids_interaction)
        words[count++] = "--no-interaction";
    if (flags->ansi)
        words[count++] = flags->ansi;
    return count;
}
