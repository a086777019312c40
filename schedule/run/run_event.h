/* The stages of a run that a Laravel event leaves to the PHP that has built its schedule. */
#pragma once

#include "schedule/run/run_state.h"

/* Asks about the application's maintenance mode and pause, and the event's filters. */
void run_event_check(struct run *run);

/* Takes Laravel's mutexes, and runs the event with its hooks. */
void run_event_start(struct run *run);

/* Frees Laravel's mutex if the event was cut short before it could do that. */
void run_event_clean_up(struct run *run);

/* Tells the application that our lock has kept the event from running. */
void run_event_report_overlap(struct run *run);
