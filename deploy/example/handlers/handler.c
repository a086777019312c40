/* A resident handler in C.
 *
 *   cc -O2 -o handler handler.c
 *   queue-work --concurrency=100 --resident -- ./handler
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WORKER_FD = 3,
    /* The jobs of one read run in turn and are answered together, which suits jobs that take
     * microseconds. For slower ones make this 1: the worker then starts a process per slot. */
    JOBS_AT_ONCE = 100,
    FIRST_CAPACITY = 256 * 1024,
};

struct job {
    /* {"tag":…,"queue":…,"attempt":…,"payload":{"job":…,"data":…}}, ended by a NUL */
    const char *line;
    size_t length;
    const char *result; /* NULL, unless the job sets it to one line that outlasts the call */
    FILE *answers;
};

/* Returns NULL when the job is done, or one line of text that says why the attempt failed. */
typedef const char *job_function(struct job *job);

static void say(const struct job *job, const char *word, const char *text)
{
    const char *tag = job->line + strlen("{\"tag\":");
    int tag_length = (int)strcspn(tag, ",");

    if (text)
        fprintf(job->answers, "%s %.*s %.*s\n", word, tag_length, tag, (int)strcspn(text, "\n"),
                text);
    else
        fprintf(job->answers, "%s %.*s\n", word, tag_length, tag);
}

static void progress(const struct job *job, long percent, const char *note)
{
    char text[256];

    snprintf(text, sizeof text, "%ld %s", percent, note);
    say(job, "progress", text);
    fflush(job->answers);
}

/* A search for text stands in for the JSON parser that real work needs. */
static const char *render(struct job *job)
{
    static char text[64];
    const char *member = strstr(job->line, "\"pages\":");
    if (!member)
        return "give the job its pages:=";

    long pages = strtol(member + strlen("\"pages\":"), NULL, 10);
    for (long page = 0; page < pages; page++) {
        snprintf(text, sizeof text, "page %ld", page + 1);
        progress(job, 100 * page / pages, text);
        usleep(100 * 1000);
    }
    snprintf(text, sizeof text, "{\"rendered\":%ld}", pages);
    job->result = text;
    return NULL;
}

/* Your work goes here. */
static const char *run_job(struct job *job)
{
    return strstr(job->line, "\"job\":\"render\"") ? render(job) : NULL;
}

static void answer(FILE *answers, job_function *run, const char *line, size_t length)
{
    struct job job = {line, length, .answers = answers};
    const char *why = run(&job);

    say(&job, why ? "error" : "done", why ? why : job.result);
}

/* Returns at end of file. */
static void serve(job_function *run)
{
    size_t capacity = FIRST_CAPACITY;
    size_t held = 0; /* bytes of a line whose end has yet to come */
    char *input = malloc(capacity);
    FILE *answers = fdopen(WORKER_FD, "w");

    if (!input || !answers)
        err(1, "start this with queue-work --resident");
    fprintf(answers, "ready %d\n", JOBS_AT_ONCE);
    while (fflush(answers) == 0) {
        if (held == capacity && !(input = realloc(input, capacity *= 2)))
            err(1, "hold a line of over %zu bytes", held);
        ssize_t got = TEMP_FAILURE_RETRY(read(WORKER_FD, input + held, capacity - held));
        if (got <= 0)
            break;

        char *line = input;
        char *end = input + held + got;
        for (char *at = input + held; (at = memchr(at, '\n', (size_t)(end - at))); line = ++at) {
            *at = '\0';
            answer(answers, run, line, (size_t)(at - line));
        }
        held = (size_t)(end - line);
        if (line != input)
            memmove(input, line, held);
    }
    fclose(answers);
    free(input);
}

int main(void)
{
    serve(run_job);
    return 0;
}
