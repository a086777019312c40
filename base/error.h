/* Functions return 0, or -1 with the cause in a `struct error`. Only main exits. */
#pragma once

#include "base/memory.h"

#include <sysexits.h>

enum {
    EX_CHECK_FAILED = 1,
    EX_SIGNAL_BASE = 128, /* plus the signal's number, as a shell has it */
};

struct error {
    int status; /* to exit with: EX_CHECK_FAILED, or one of sysexits.h */
    char message[1024];
};

void error_set(struct error *error, int status, const char *format, ...) PRINTF_LIKE(3);

/* Sets the error and gives -1. A macro, so that analysers see the value. */
#define fail(...) (error_set(__VA_ARGS__), -1)

/* Puts "CONTEXT: " before the message. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Prints "PROGRAM: message" on stderr, and returns the status. */
int error_report(const struct error *error);
