#pragma once

#include <stdbool.h>

/*
 * Text that changes with each boot of the host, or each start of the container, and at no other
 * time. Release with free.
 */
char *boot_identity(void);

/*
 * Notes a task's run in a file on this host, since Redis may lose its own record. Returns false if
 * the file has one for this boot already, and true if it has none or cannot be used.
 */
bool boot_note_run(const char *task);
