/* Decides whether a request may be answered, and by what. */
#pragma once

#include "ctl/serve/backend.h"
#include "ctl/serve/http.h"

struct dashboard {
    struct backend *backend;
    char *token;
    bool is_read_only;
};

http_handler router_answer; /* its owner is a struct dashboard */
