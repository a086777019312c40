#pragma once

/*
 * The first executable file of this name in `folders`, which have colons between them. Relative
 * ones are passed over. NULL if there is none; release with free.
 */
char *program_path_find(const char *name, const char *folders);
