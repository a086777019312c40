/* GET /v1/jobs/ID. A wait is a series of polls, as a proxy would refuse anything else. */
#pragma once

#include "ctl/serve/api/progress.h"
#include "ctl/serve/api/service.h"

/* Fill in the first two and zero the rest. */
struct watcher {
    struct service *service;
    struct progress progress;
    size_t waiting_count;
};

void watcher_answer(struct watcher *watcher, struct evhttp_request *request, struct span id);
