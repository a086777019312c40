/* The flags that every artisan command takes, so that a `queue:work` line can be copied whole. */
#pragma once

#include "core/config/options.h"

enum {
    MAX_CONSOLE_WORDS = 3
};

struct artisan_flags {
    const char *environment;
    int64_t verbosity;
    bool is_silent;
    bool forbids_interaction;
    const char *ansi; /* the last of --ansi and --no-ansi, or NULL */
};

extern const struct option_table artisan_options;

/* Stores those that PHP's console is to get, and returns how many they are. */
size_t artisan_flags_console_words(const struct artisan_flags *flags,
                                   const char *words[MAX_CONSOLE_WORDS]);
