#include "dispatch/settings.h"

#include "core/report/flow_wait.h"
#include "core/startup/job_flags.h"
#include "core/startup/location.h"

#include <ctype.h>
#include <stdlib.h>

static int option_delimiter(const char *text, void *field, struct error *error)
{
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    if (strlen(text) != 1 || !isascii(*text) || strchr("\"\r\n", *text))
        return fail(error, EX_USAGE, "give one character, such as ';', or tab");
    *(char *)field = *text;
    return 0;
}

#define FIELD(name) offsetof(struct dispatch_settings, name)

static const struct option_table dispatch_options = {
    "What to send:",
    (const struct option_spec[]){
        {"data", "JSON", option_text, FIELD(data), "The job's data: JSON, @FILE, or - for stdin",
         0},
        {"lines", NULL, option_switch, FIELD(reads_json_lines),
         "A job for each JSON line on stdin, with that as its data", 0},
        {"each", NULL, option_switch, FIELD(reads_text_lines),
         "A job for each line on stdin, which fills {}, {.}, {/}, {/.}, {//} and {#}", 0},
        {"csv", NULL, option_switch, FIELD(reads_csv),
         "A job for each row of CSV on stdin, whose cells are its data and fill {NAME} and {1}", 0},
        {"delimiter", "CHARACTER", option_delimiter, FIELD(delimiter),
         "With --csv: what is between cells, where the header does not show it", 0},
        {"null", NULL, option_switch, FIELD(splits_at_nul), "With --each: items end in NUL", '0'},
        {"dir", "DIR", option_text, FIELD(folder), "Where a command runs (default: here)", 0},
        {"batch", NULL, option_switch, FIELD(is_batch),
         "With --each, --lines or --csv: make one batch of the jobs, and print its id", 0},
        {"wait", NULL, option_switch, FIELD(waits),
         "Wait for the job or batch, print its results, and exit 1 if it fails", 0},
        {"quiet", NULL, option_switch, FIELD(is_quiet), "Print no ids and no progress", 'q'},
        {0},
    },
};

const struct command_syntax dispatch_syntax = {
    .usage = "JOB [KEY=TEXT | KEY:=JSON]...\n-- PROGRAM [ARGUMENT...]",
    .summary = "Push jobs onto a Redis queue, and print their ids."
               "\vA DURATION is seconds, or has a unit: 250ms, 5m, 2h, 1d. A command never runs "
               "through a shell, and only on a worker with --allow-commands.",
    .tables = (const struct option_table *const[]){&dispatch_options, &job_option_table,
                                                   &flow_wait_options, &location_options, NULL},
};

static const char *conflict_in(const struct command_line *line,
                               const struct dispatch_settings *settings)
{
    if (line->command && !*line->command)
        return "a program must follow --";
    if (line->command && line->word_count > 0)
        return "give a job's name or a command after --, not both";
    if (!line->command && line->word_count == 0)
        return "name the job: dispatch JOB [KEY=TEXT]..., or dispatch -- PROGRAM (see --help)";
    if (settings->reads_json_lines + settings->reads_text_lines + settings->reads_csv +
            !!settings->data >
        1)
        return "give only one of --data, --lines, --each and --csv";
    if (line->command && (settings->data || settings->reads_json_lines))
        return "a command takes no --data or --lines: use --each or --csv to fill its arguments";
    if (settings->splits_at_nul && !settings->reads_text_lines)
        return "-0 goes with --each";
    if (settings->delimiter && !settings->reads_csv)
        return "--delimiter goes with --csv";
    if (settings->folder && !line->command)
        return "--dir goes with a command after --";
    if (!line->command && strchr(line->words[0], '='))
        return "the job's name must come before any KEY=TEXT";
    return NULL;
}

static bool names_two_queues(const struct command_line *line, const char *last)
{
    for (size_t i = 0; i < line->flag_count; i++)
        if (line->flags[i].spec == option_find(&job_option_table, "queue") &&
            strcmp(line->flags[i].value, last) != 0)
            return true;
    return false;
}

static const char *flow_conflict_in(const struct command_line *line,
                                    const struct dispatch_settings *settings)
{
    const struct job_options *job = &settings->job;
    bool has_steps = job->then.count > 0 || job->catch_job || job->finally_job;

    if (settings->wait_timeout_ms >= 0 && !settings->waits)
        return "--wait-timeout goes with --wait";
    if (settings->is_batch && !dispatch_reads_lines(settings))
        return "--batch goes with --each, --lines or --csv";
    if (has_steps && dispatch_reads_lines(settings) && !settings->is_batch && !settings->waits)
        return "with a job for each line or row, --then, --catch and --finally need --batch";
    if ((has_steps || settings->is_batch) && names_two_queues(line, job->queue))
        return "a batch or chain stays on one queue, so that each step is atomic on a cluster "
               "too: give --queue once, and have a job dispatch to the other queue";
    return NULL;
}

int dispatch_settings_read(const struct command_line *line, struct dispatch_settings *settings,
                           struct error *error)
{
    *settings = (struct dispatch_settings){.job = job_option_defaults, .wait_timeout_ms = -1};
    if (command_line_apply(line, &dispatch_options, settings, error) < 0 ||
        command_line_apply(line, &job_option_table, &settings->job, error) < 0 ||
        command_line_apply(line, &flow_wait_options, &settings->wait_timeout_ms, error) < 0)
        return -1;
    settings->job.traceparent = getenv("TRACEPARENT");
    if (settings->waits && settings->job.keep_result_ms < 0)
        settings->job.keep_result_ms = 0;

    const char *conflict = conflict_in(line, settings);
    if (!conflict)
        conflict = flow_conflict_in(line, settings);
    return conflict ? fail(error, EX_USAGE, "%s", conflict) : 0;
}
