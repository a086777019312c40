#include "core/redis/connection/endpoint.h"

#include <ctype.h>
#include <stdio.h>

bool endpoint_make(struct span host, int64_t port, struct endpoint *endpoint)
{
    if (host.size == 0 || host.size >= sizeof endpoint->host || port < 1 || port > UINT16_MAX)
        return false;
    for (const char *each = host.data; each < span_end(host); each++)
        if (!isalnum((unsigned char)*each) && (!*each || !strchr("-._:%", *each)))
            return false;

    *endpoint = (struct endpoint){.port = (int)port};
    memcpy(endpoint->host, host.data, host.size);
    return true;
}

bool endpoint_read(struct span text, const char *usual, struct endpoint *endpoint)
{
    const char *colon = text.size > 0 ? memrchr(text.data, ':', text.size) : NULL;
    int64_t port;

    return colon && span_to_count(span_between(colon + 1, span_end(text)), &port) &&
           endpoint_make(colon > text.data ? span_between(text.data, colon) : span_of(usual), port,
                         endpoint);
}

bool endpoint_equals(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

struct endpoint_text endpoint_text(const struct endpoint *endpoint)
{
    struct endpoint_text shown;

    if (endpoint->port == 0)
        snprintf(shown.text, sizeof shown.text, "%s", endpoint->host);
    else if (strchr(endpoint->host, ':'))
        snprintf(shown.text, sizeof shown.text, "[%s]:%d", endpoint->host, endpoint->port);
    else
        snprintf(shown.text, sizeof shown.text, "%s:%d", endpoint->host, endpoint->port);
    return shown;
}
