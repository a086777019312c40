/* Finds the program for a job's name in the folder given with --jobs. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/*
 * FOLDER/NAME, with or without an extension. A PHP class is also tried with its namespace as
 * folders and without its @method. The path never leaves the folder. Release it with free.
 */
char *job_folder_find(const char *folder, struct span name, struct error *error);
