/* Who this process is, to others in the fleet. */
#pragma once

#include <stddef.h>

enum {
    UUID_LENGTH = 36,
    UUID_RANDOM_BYTES = 16,
};

/* The host's name, cut down to letters, digits and "._-" so that it needs no escaping anywhere. */
const char *identity_host(void);

/* A new HOST:PID/NONCE, unique even among containers that share both. Release with free. */
char *identity_new(void);

void identity_make_uuid(char uuid[UUID_LENGTH]);

void random_bytes(void *out, size_t size);

/* Spells a version 4 UUID, with no NUL. */
void uuid_format(char uuid[UUID_LENGTH], const unsigned char random[UUID_RANDOM_BYTES]);
