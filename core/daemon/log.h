/* The log of a long-running program: a line per event, as text or JSON. Values stay text. */
#pragma once

#include "core/config/options.h"
#include "core/loop/loop.h"

enum log_level {
    LOG_LEVEL_INFO, /* dropped under --quiet */
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
};

struct log_settings {
    const char *path;
    bool is_json;
    bool is_quiet;
};

extern const struct option_table log_options;

int log_open(struct event_base *base, const struct log_settings *settings, struct error *error);
void log_close(void);

bool log_is_quiet(void);
bool log_is_json(void);

/* While this holds, make no more lines than you must: ask again after LOG_CONGESTION_WAIT_MS. */
bool log_is_congested(void);

enum {
    LOG_CONGESTION_WAIT_MS = 5
};

/* A text line shows the values in order, each between `before` and `after`. */
struct log_field {
    const char *name;   /* in JSON; NULL to show it in text only */
    struct span value;  /* absent to leave the field out */
    const char *before; /* NULL to show it in JSON only */
    const char *after;
    const char *colour;
    bool is_json; /* a number or a list, which JSON shows as it is */
};

void log_fields(enum log_level level, const struct log_field *fields, size_t count);
void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
