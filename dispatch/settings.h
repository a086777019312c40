/* What dispatch is told to do: its flags and arguments, and whether they make sense together. */
#pragma once

#include "core/config/options.h"
#include "proto/job/job_options.h"

struct dispatch_settings {
    struct job_options job;
    const char *data;
    bool reads_json_lines;
    bool reads_text_lines;
    bool reads_csv;
    char delimiter; /* 0 if not given */
    bool splits_at_nul;
    const char *folder;
    bool is_quiet;
    bool is_batch;
    bool waits;
    int64_t wait_timeout_ms;
};

static inline bool dispatch_reads_lines(const struct dispatch_settings *settings)
{
    return settings->reads_json_lines || settings->reads_text_lines || settings->reads_csv;
}

extern const struct command_syntax dispatch_syntax;

int dispatch_settings_read(const struct command_line *line, struct dispatch_settings *settings,
                           struct error *error);
