#include "ctl/serve/access.h"

#include "base/identity.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

enum {
    SHORTEST_TOKEN = 16,
    LONGEST_TOKEN = 512,
    MADE_TOKEN_BYTES = 16,
};

char *token_make(void)
{
    char bytes[MADE_TOKEN_BYTES];
    struct buffer token = {0};

    random_bytes(bytes, sizeof bytes);
    text_add_hex(&token, (struct span){bytes, sizeof bytes});
    buffer_text(&token);
    return token.data;
}

static const char *token_problem(struct span token)
{
    if (text_is_utf16(token))
        return "it is UTF-16, and must be saved as UTF-8";
    if (token.size < SHORTEST_TOKEN || token.size > LONGEST_TOKEN)
        return "a token must have 16 to 512 characters";
    for (size_t i = 0; i < token.size; i++)
        if (token.data[i] < '!' || token.data[i] > '~')
            return "a token must be one word of printable ASCII";
    return NULL;
}

char *token_accept(struct span text, const char *source, struct error *error)
{
    struct span token = span_trim(text_without_bom(text));
    const char *problem = token_problem(token);

    if (!problem)
        return span_copy(token);
    error_set(error, EX_CONFIG, "%s: %s; `openssl rand -hex 16` makes one", source, problem);
    return NULL;
}

char *token_read(const char *path, struct error *error)
{
    char text[2 * LONGEST_TOKEN];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, sizeof text, file) : 0;
    char *token = NULL;

    if (!file || ferror(file))
        error_set(error, EX_CONFIG, "cannot read the token in %s: %s", path, strerror(errno));
    else
        token = token_accept((struct span){text, size}, path, error);
    if (file)
        fclose(file);
    return token;
}

bool access_has_token(const char *token, const char *authorization)
{
    const struct span scheme = SPAN("Bearer ");
    if (!authorization || strncasecmp(authorization, scheme.data, scheme.size) != 0)
        return false;

    /* The comparison takes the same time however much of the token is right. */
    struct span given = span_trim(span_of(authorization + scheme.size));
    size_t size = strlen(token);
    volatile size_t difference = given.size ^ size;
    for (size_t i = 0; i < given.size; i++)
        difference |= (unsigned char)(given.data[i] ^ token[i % size]);
    return difference == 0;
}

bool access_is_same_origin(const char *fetch_site, const char *origin, const char *host)
{
    /* This header is also right behind a proxy that rewrites Host. */
    if (fetch_site)
        return strcmp(fetch_site, "same-origin") == 0;
    if (!origin)
        return true;

    const char *separator = strstr(origin, "://");
    return separator && host && strcasecmp(separator + strlen("://"), host) == 0;
}
