/* Why a queue's jobs do not start, for a person who waits for one. */
#pragma once

#include "core/store/store.h"

/* The cause and its remedy, or NULL if none is known. Runs the loop. Release with free. */
char *stall_reason_of(const struct store_queue *queue);
