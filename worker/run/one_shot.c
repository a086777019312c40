#include "worker/run/one_shot.h"

#include "core/daemon/log.h"
#include "proto/handler/kept_output.h"
#include "proto/job/command.h"
#include "proto/record.h"
#include "worker/job/job_flow.h"
#include "worker/job/job_log.h"
#include "worker/run/job_folder.h"
#include "worker/run/job_variables.h"

#include <stdlib.h>
#include <unistd.h>

/* How long to take no jobs after one could not start. */
enum {
    START_RETRY_MS = 500
};

struct run {
    struct one_shot *runner;
    struct job *job;
    struct process *process;
    struct kept_output output;
    bool keeps_result;
    struct buffer result; /* its stdout */
    struct outcome answer;
    char *answer_text; /* NULL until it has answered */
    LIST_ENTRY(run) entry;
};

struct one_shot {
    struct runner base;
    struct one_shot_settings settings;
    LIST_HEAD(, run) runs;
    struct timer *pause;
    size_t ceiling; /* on processes: halved when one cannot start, and raised by each that ran */
};

static void run_free(struct run *run)
{
    LIST_REMOVE(run, entry);
    run->runner->base.process_count--;
    kept_output_free(&run->output);
    buffer_free(&run->result);
    free(run->answer_text);
    free(run);
}

static void on_output(void *owner, int fd, struct span line, bool is_unfinished)
{
    struct run *run = owner;

    if (run->keeps_result && fd == STDOUT_FILENO) {
        flow_add_result(&run->result, line);
        flow_add_result(&run->result, is_unfinished ? NO_SPAN : SPAN("\n"));
    }
    kept_output_add(&run->output, fd, line);
    job_log_output(run->job, line);
}

static void on_channel_line(void *owner, struct span line)
{
    struct run *run = owner;
    struct answer answer;

    if (span_trim(line).size == 0)
        return;
    const char *problem = answer_parse(line, false, &answer);
    if (problem) {
        job_log_bad_answer(line, problem);
    } else if (answer.verb == ANSWER_PROGRESS) {
        job_log_progress(run->job, &answer);
    } else if (!run->answer_text) {
        run->answer = outcome_of_answer(&answer);
        run->answer_text = span_copy(run->answer.text);
        run->answer.text.data = run->answer_text;
    }
}

static void pause_after_failed_start(struct one_shot *runner, struct span cause)
{
    if (!timer_is_running(runner->pause)) {
        log_error("%.*s; trying again", SPAN_ARGS(cause));
        runner->ceiling = 1 + runner->base.process_count / 2;
    }
    timer_start(runner->pause, START_RETRY_MS);
}

static void on_end(void *owner, const struct process_end *end)
{
    struct run *run = owner;
    struct one_shot *runner = run->runner;
    struct outcome outcome = outcome_of_end(end);

    /* The worker's own handler being gone is not the job's fault. */
    bool is_our_fault =
        end->cause == PROCESS_NOT_STARTED ||
        (end->cause == PROCESS_CANNOT_RUN && runner->settings.handler && !job_is_command(run->job));
    if (end->cause != PROCESS_NOT_STARTED)
        runner->base.failed_boots = is_our_fault ? runner->base.failed_boots + 1 : 0;
    runner->ceiling += !is_our_fault && runner->ceiling < SIZE_MAX;
    if (is_our_fault) {
        outcome.ending = ENDING_UNSTARTED;
        pause_after_failed_start(runner, outcome.text);
    } else if (run->answer_text && (run->answer.ending != ENDING_DONE || end->status == 0) &&
               end->cause == PROCESS_EXITED) {
        outcome = run->answer;
    } else if (end->status == 0) {
        outcome = (struct outcome){.ending = ENDING_DONE};
    }
    outcome.output = kept_output_tail(&run->output, 0);
    outcome.error = kept_output_error(&run->output, 0);
    if (outcome.ending == ENDING_DONE && outcome.text.size == 0)
        buffer_add(&run->job->result, buffer_span(&run->result));
    runner_report(&runner->base, run->job, outcome);
    run_free(run);
}

static void start_process(struct one_shot *runner, struct job *job, struct process_spec spec)
{
    static const struct process_listener listener = {on_output, on_channel_line, .on_end = on_end};
    struct run *run = allocate(1, sizeof *run);
    struct buffer variables = {0};
    struct error error;

    job_variables_add(&variables, job);
    spec.variables = buffer_span(&variables);
    spec.channel = CHANNEL_PIPE;
    spec.timeout_ms = job->timeout_ms;
    spec.allowed_until_ms = job->allowed_until_ms;
    spec.nice = runner->settings.nice;
    spec.memory_bytes = runner->settings.memory_bytes;

    *run = (struct run){.runner = runner, .job = job, .keeps_result = job_flow_wants_result(job)};
    LIST_INSERT_HEAD(&runner->runs, run, entry);
    runner->base.process_count++;
    job->run = run;
    run->process = process_start(runner->base.guards, &spec, &listener, run, &error);
    buffer_free(&variables);
    if (!run->process) {
        run_free(run);
        pause_after_failed_start(runner, span_of(error.message));
        runner_report(&runner->base, job,
                      (struct outcome){ENDING_UNSTARTED, .text = span_of(error.message)});
    }
}

static int start_command(struct one_shot *runner, struct job *job, struct error *error)
{
    if (!runner->settings.allows_commands)
        return fail(error, EX_CONFIG,
                    "the job is a command, and this worker was not started with --allow-commands");

    struct command command;
    const char *problem = command_parse(job->payload.data, &command);
    if (!problem)
        start_process(runner, job,
                      (struct process_spec){.argv = command.argv, .folder = command.dir});
    command_free(&command);
    return problem ? fail(error, EX_DATAERR, "unreadable command: %s", problem) : 0;
}

static int start_handler(struct one_shot *runner, struct job *job, struct error *error)
{
    const struct one_shot_settings *settings = &runner->settings;
    struct process_spec spec = {
        .argv = settings->handler, .folder = settings->folder, .input = job->payload.data};

    if (settings->handler) {
        start_process(runner, job, spec);
        return 0;
    }
    if (!settings->job_folder)
        return fail(error, EX_CONFIG, "no handler for %.*s: this worker runs only commands",
                    SPAN_ARGS(span_head(job->name, RECORD_TEXT_BYTES / 2)));

    char *argv[] = {job_folder_find(settings->job_folder, job->name, error), NULL};
    if (!argv[0])
        return -1;
    spec.argv = argv;
    start_process(runner, job, spec);
    free(argv[0]);
    return 0;
}

static void start(struct runner *base, struct job *job)
{
    struct error error;

    if ((job_is_command(job) ? start_command : start_handler)((struct one_shot *)base, job,
                                                              &error) < 0)
        runner_report(base, job, (struct outcome){ENDING_ERROR, .text = span_of(error.message)});
}

static size_t room(const struct runner *base)
{
    const struct one_shot *runner = (const struct one_shot *)base;

    if (timer_is_running(runner->pause) || base->process_count >= runner->ceiling)
        return 0;
    return runner->ceiling - base->process_count;
}

static int64_t memory(const struct runner *base)
{
    const struct run *run;
    int64_t bytes = 0;

    LIST_FOREACH (run, &((const struct one_shot *)base)->runs, entry)
        bytes += process_memory(run->process, INT64_MAX);
    return bytes;
}

static void abort_job(struct job *job)
{
    process_stop(((struct run *)job->run)->process);
}

static void allow_job(struct job *job)
{
    process_allow_until(((struct run *)job->run)->process, job->allowed_until_ms);
}

static void kill_all(struct runner *base)
{
    struct run *run;
    LIST_FOREACH (run, &((struct one_shot *)base)->runs, entry)
        process_kill(run->process);
}

static void free_runner(struct runner *base)
{
    struct one_shot *runner = (struct one_shot *)base;

    for (struct run *run, *next = LIST_FIRST(&runner->runs); (run = next);) {
        next = LIST_NEXT(run, entry);
        process_free(run->process);
        run_free(run);
    }
    timer_free(runner->pause);
    free(runner);
}

struct runner *one_shot_new(const struct runner *base, const struct one_shot_settings *settings)
{
    static const struct runner_type type = {
        .room = room,
        .start = start,
        .abort = abort_job,
        .allow = allow_job,
        .kill = kill_all,
        .memory = memory,
        .free = free_runner,
    };
    struct one_shot *runner = allocate(1, sizeof *runner);

    runner->base = *base;
    runner->base.type = &type;
    runner->settings = *settings;
    runner->ceiling = SIZE_MAX;
    LIST_INIT(&runner->runs);
    runner->pause = timer_new(guards_base(base->guards), base->listener->on_change, base->owner);
    return &runner->base;
}
