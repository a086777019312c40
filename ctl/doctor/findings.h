/* What `doctor` finds: each thing that endangers jobs, with its remedy. */
#pragma once

#include "ctl/verbs/verb.h"

struct findings {
    bool is_json;
    size_t count;
};

struct finding {
    const char *check; /* a fixed word, for programs */
    const char *where;
    const char *remedy;
};

void findings_add(struct findings *findings, struct finding finding, const char *problem, ...)
    PRINTF_LIKE(3);
