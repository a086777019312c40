#include "core/laravel/release.h"
#include "core/process/handover.h"
#include "core/startup/location.h"
#include "core/startup/program.h"
#include "worker/config/pool_config.h"
#include "worker/run/job_variables.h"
#include "worker/worker.h"

static const struct command_syntax syntax = {
    .usage = "[--pool=NAME,...]\n[--laravel=DIR] [CONNECTION]\n[--jobs=DIR]\n[--resident] -- "
             "PROGRAM [ARGUMENT...]",
    .summary = "Reserve jobs from Redis queues and run them in child processes."
               "\vA DURATION is seconds, or has a unit: 250ms, 5m, 2h, 1d. A SIZE is MB, or has a "
               "unit. TERM stops after the running jobs, and a second one kills them; USR2 pauses, "
               "CONT resumes, HUP reloads the pools and replaces resident handlers.",
    .tables = (const struct option_table *const[]){&pool_options, &pool_config_options,
                                                   &horizon_options, &log_options,
                                                   &location_options, &artisan_options, NULL},
};

static int run(const struct command_line *line, struct event_base *base, struct error *error)
{
    /* As for artisan, one word may name the queue connection. */
    size_t max_words =
        !line->command && (laravel_is_in(NULL) || command_line_value(line, "laravel"));

    if (line->word_count > max_words)
        return fail(error, EX_USAGE, "\"%s\" is no flag: put -- before a program to run",
                    line->words[max_words]);
    job_variables_forget_inherited();
    release_find_link(line);
    return worker_run(line, base, error);
}

int main(int argc, char **argv)
{
    handover_run_if_asked(argc, argv);
    return program_main(&syntax, argc, argv, run);
}
