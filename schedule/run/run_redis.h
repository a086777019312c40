/* The stages of a run that ask Redis. Each may be entered again after a failure. */
#pragma once

#include "schedule/run/run_state.h"

void run_ask_about_maintenance(struct run *run);
void run_ask_about_pause(struct run *run);
void run_take_order_lock(struct run *run);
void run_claim(struct run *run);
void run_take_lock(struct run *run);
void run_push_job(struct run *run);
