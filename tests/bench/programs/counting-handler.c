/* The example C handler, with a job that notes itself in the ledger. */
#define main example_main
#include "../../../deploy/example/handlers/handler.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

#include <stdbool.h>

#include "ledger.h"

enum {
    ENTRIES_PER_WRITE = 16384,
};

static struct ledger_entry entries[ENTRIES_PER_WRITE];
static size_t count;
static bool fail_once;

static const char *count_job(struct job *job)
{
    entries[count++] = ledger_entry_now(job->line);
    if (count == ENTRIES_PER_WRITE) {
        ledger_append(entries, count);
        count = 0;
    }
    if (fail_once && strstr(job->line, "\"attempt\":1,"))
        return "the first attempt fails";
    return NULL;
}

int main(void)
{
    fail_once = getenv("BENCH_FAIL_ONCE") != NULL;
    serve(count_job);
    ledger_append(entries, count);
    return 0;
}
