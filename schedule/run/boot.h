#pragma once

/*
 * Text that changes with each boot of the host, or each start of the container, and at no other
 * time. Release with free.
 */
char *boot_identity(void);
