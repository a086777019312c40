/* Ctrl-C and TERM, for a short-lived program that has something to say before it goes. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* The first signal is only noted, and ends any poll(). The next ends the program. */
void interruption_catch(void);

bool interruption_is_pending(void);

/* Fails with "interrupted", and the exit status that a shell gives for the signal. */
int interruption_fail(struct error *error);

/*
 * For the end of main: dies of a Ctrl-C that was typed. The shell got that one too, and takes any
 * exit, even with 130, to mean that its script should go on.
 */
void interruption_reraise(void);
