/* Any bytes in a worker's record are refused, or read as something that survives a round trip. */
#include "proto/worker_status.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    struct worker_status first, second;
    struct buffer json = {0};

    if (worker_status_parse(input, &first)) {
        json_write(&json, worker_status_json(&first));
        require(worker_status_parse(buffer_span(&json), &second));
        require(second.job_count == first.job_count && second.pid == first.pid);
        worker_status_free(&second);
    }
    worker_status_free(&first);
    buffer_free(&json);
}
