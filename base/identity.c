#include "base/identity.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

const char *identity_host(void)
{
    static char host[HOST_NAME_MAX + 1];

    if (!*host) {
        gethostname(host, sizeof host - 1);
        for (char *at = host; *at; at++)
            if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
                *at = '_';
    }
    return host;
}

char *identity_new(void)
{
    unsigned nonce;
    random_bytes(&nonce, sizeof nonce);
    return text_format("%s:%d/%08x", identity_host(), getpid(), nonce);
}

void identity_make_uuid(char uuid[UUID_LENGTH])
{
    unsigned char random[UUID_RANDOM_BYTES];

    random_bytes(random, sizeof random);
    uuid_format(uuid, random);
}

void random_bytes(void *out, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = getrandom((char *)out + done, size - done, 0);
        if (count < 0 && errno != EINTR)
            abort();
        done += count > 0 ? (size_t)count : 0;
    }
}

void uuid_format(char uuid[UUID_LENGTH], const unsigned char random[UUID_RANDOM_BYTES])
{
    static const char digits[] = "0123456789abcdef";
    char *at = uuid;

    for (int i = 0; i < UUID_RANDOM_BYTES; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *at++ = '-';
        *at++ = digits[random[i] >> 4];
        *at++ = digits[random[i] & 0xf];
    }
    uuid[14] = '4';
    uuid[19] = digits[8 | random[8] >> 6];
}
