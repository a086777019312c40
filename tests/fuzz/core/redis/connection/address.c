/* Whatever surrounds a password in a URL, it is never shown. */
#include "core/redis/connection/address.h"
#include "fuzz.h"

#define PASSWORD "Zq8hunter2Zq8"

static void check(const char *url)
{
    struct redis_address address;
    struct error error;

    if (redis_address_parse(url, &address, &error) < 0) {
        require(!strstr(error.message, PASSWORD));
        return;
    }
    require(!strstr(address.display, PASSWORD));
    redis_address_free(&address);
}

static void fuzz(struct span input)
{
    struct span scheme = SPAN("");

    if (span_find(input, SPAN("Zq8")) || !span_split(&input, ' ', &scheme) ||
        span_find(scheme, SPAN("/")) || span_find(scheme, SPAN(":")))
        return;
    char *url = text_format("%.*s://user:" PASSWORD "@%.*s", SPAN_ARGS(scheme), SPAN_ARGS(input));
    check(url);
    free(url);
}
