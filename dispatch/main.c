#include "base/clock.h"
#include "base/identity.h"
#include "base/text.h"
#include "core/cli/interruption.h"
#include "core/cli/table.h"
#include "core/startup/location.h"
#include "core/startup/program.h"
#include "core/store/queue/spelling.h"
#include "dispatch/bulk.h"
#include "dispatch/csv/libcsv.h"
#include "dispatch/input.h"
#include "dispatch/settings.h"
#include "proto/job/command.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct dispatch {
    struct dispatch_settings settings;
    char batch[UUID_LENGTH + 1];
    char *folder;
    struct data_template data_template;
    struct sender sender;
    struct buffer data_file;
    struct span data; /* of the one job; absent if there is one for each line */
};

/* It need not exist on this machine, only on the worker's. */
static char *absolute_folder(const char *given, struct error *error)
{
    if (given && *given == '/')
        return text_copy(given);

    char *here = getcwd(NULL, 0);
    if (!here) {
        error_set(error, EX_USAGE, "cannot name this folder (%s): give --dir", strerror(errno));
        return NULL;
    }
    char *folder = given ? text_format("%s/%s", here, given) : text_copy(here);
    free(here);
    return folder;
}

static int make_one(struct dispatch *dispatch, struct error *error)
{
    const char *source = dispatch->settings.data;
    struct item item = {0};

    if ((!source || input_read_data(source, &dispatch->data_file, &item.text, error) == 0) &&
        data_template_make(&dispatch->data_template, &item, &dispatch->data, error) == 0)
        return push_check_size(&dispatch->sender.envelope, dispatch->data, error);
    error_prefix(error, "--data");
    return -1;
}

/* All that can be checked without Redis. */
static int prepare(const struct command_line *line, struct dispatch *dispatch, struct error *error)
{
    const struct dispatch_settings *settings = &dispatch->settings;

    if (dispatch_settings_read(line, &dispatch->settings, error) < 0)
        return -1;
    if (queue_names_warning(settings->job.queue))
        warnx("%s", queue_names_warning(settings->job.queue));
    if (settings->reads_csv && libcsv_load(error) < 0)
        return -1;
    if (line->command) {
        dispatch->folder = absolute_folder(settings->folder, error);
        if (!dispatch->folder)
            return -1;
    }
    dispatch->data_template = (struct data_template){
        .input = settings->reads_csv                            ? INPUT_ROW
                 : settings->reads_text_lines                   ? INPUT_TEXT
                 : settings->reads_json_lines || settings->data ? INPUT_JSON
                                                                : INPUT_NONE,
        .pairs = line->command ? line->words : line->words + 1,
        .command = line->command,
        .folder = dispatch->folder,
        .options = dispatch_reads_lines(settings) ? &settings->job : NULL,
    };
    if (dispatch_reads_lines(settings) && (settings->is_batch || settings->waits)) {
        identity_make_uuid(dispatch->batch);
        dispatch->settings.job.batch = dispatch->batch;
    }
    dispatch->sender = (struct sender){
        .options = &settings->job,
        .job = line->command ? COMMAND_JOB : line->words[0],
        .started_unix_ms = unix_ms(),
        .prints_ids = !settings->is_quiet && !settings->waits && !settings->is_batch,
    };
    if (data_template_prepare(&dispatch->data_template, error) < 0 ||
        sender_make_envelope(&dispatch->sender, &settings->job, error) < 0)
        return -1;
    return dispatch_reads_lines(settings) ? 0 : make_one(dispatch, error);
}

static void print_summary(const struct sender *sender)
{
    struct buffer key = {0};

    text_add_printable(&key, span_of(sender->queue->keys[KEY_READY]));
    fprintf(stderr, "%" PRId64 " job%s queued on %s at %s", sender->queued_count,
            sender->queued_count == 1 ? "" : "s", buffer_text(&key),
            redis_display(sender->queue->store->redis));
    if (sender->duplicate_count > 0)
        fprintf(stderr, "; %s: %" PRId64,
                sender->options->debounce_ms > 0 ? "replaced" : "duplicates skipped",
                sender->duplicate_count);
    fputc('\n', stderr);
    buffer_free(&key);
}

static int send_jobs(struct dispatch *dispatch, struct flow_wait *wait, struct error *error)
{
    struct sender *sender = &dispatch->sender;

    if (!dispatch->data.data)
        return bulk_dispatch(&dispatch->settings, &dispatch->data_template, sender, wait, error);
    return sender_add(sender, dispatch->data, 1, error) < 0 ? -1 : sender_flush(sender, error);
}

static int confirm_sending(const struct sender *sender, bool has_terminal, struct error *error)
{
    if (output_check(error) < 0) {
        error_prefix(error, "all is queued, but the ids are lost");
        return -1;
    }
    if (has_terminal)
        print_summary(sender);
    return 0;
}

static int send_and_wait(struct dispatch *dispatch, struct store *store, struct event_base *base,
                         struct error *error)
{
    const struct dispatch_settings *settings = &dispatch->settings;
    struct sender *sender = &dispatch->sender;

    /* A unique job must go where an earlier job with its key would be. */
    if (settings->job.is_unique || settings->job.unique_key)
        store->choose_spelling = spelling_follow_jobs;
    struct store_queue *queue = store_queue_new(store, settings->job.queue);
    struct flow_wait wait = {
        .queue = queue,
        .id = settings->job.batch ? settings->job.batch : sender->first_id,
        .shows_progress = !settings->is_quiet && isatty(STDERR_FILENO),
    };

    sender->base = base;
    sender->queue = queue;

    /* From before the push, so that an interrupted wait always names its job. */
    if (settings->waits)
        interruption_catch();

    int status = store_check_queue(queue, error);
    if (status == 0 && store->choose_spelling)
        status = spelling_merge_all(queue, 0, error);
    if (status == 0)
        status = send_jobs(dispatch, &wait, error);
    flow_wait_hide_progress(&wait);
    if (status == 0)
        status = confirm_sending(sender, wait.shows_progress, error);
    if (status == 0 && settings->waits)
        status = flow_wait_until_end(&wait, settings->wait_timeout_ms, error);
    store_queue_free(queue);
    return status;
}

static int run(const struct command_line *line, struct event_base *base, struct error *error)
{
    struct dispatch dispatch = {0};
    struct store *store =
        prepare(line, &dispatch, error) == 0 ? location_connect(base, line, error) : NULL;

    if (store)
        dispatch.settings.job.queue = location_queues(store->app, dispatch.settings.job.queue);
    int status = store ? send_and_wait(&dispatch, store, base, error) : -1;

    sender_free(&dispatch.sender);
    store_free(store);
    data_template_free(&dispatch.data_template);
    buffer_free(&dispatch.data_file);
    free(dispatch.folder);
    return status;
}

int main(int argc, char **argv)
{
    return program_main(&dispatch_syntax, argc, argv, run);
}
