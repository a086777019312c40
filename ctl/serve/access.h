/* Who may use the dashboard: whoever has the token, and for changes only from its own page. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Each returns a token to release with free. NULL if there is no sound one. */
char *token_make(void);
char *token_accept(struct span text, const char *source, struct error *error);
char *token_read(const char *path, struct error *error);

/* The arguments below are a request's headers, NULL where it has none. */

bool access_has_token(const char *token, const char *authorization);

/* Browsers say where a request comes from. Other clients do not, and are let through. */
bool access_is_same_origin(const char *fetch_site, const char *origin, const char *host);
