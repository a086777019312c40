/* For a server that goes on answering while it waits in loop_run_until. */
#pragma once

/*
 * Has loop_run_until make this call after each turn of the loop. It stands outside all of the
 * loop's callbacks, so it may itself run the loop. A process has one at most; NULL removes it.
 */
void loop_after_each_turn(void (*callback)(void *owner), void *owner);
