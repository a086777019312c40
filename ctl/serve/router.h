/* Decides whether a request may be answered, and by what. */
#pragma once

#include "ctl/serve/backend.h"
#include "ctl/serve/http.h"

struct dashboard {
    struct backend *backend;
    char *token;
    bool is_read_only;
};

/* Replies before it returns, and runs the loop meanwhile. */
void router_answer(const struct dashboard *dashboard, struct evhttp_request *request);
