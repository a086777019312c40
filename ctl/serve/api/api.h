/* The HTTP API for applications, as docs/openapi.yaml describes it. */
#pragma once

#include "ctl/serve/api/accept.h"
#include "ctl/serve/backend.h"
#include "ctl/serve/http.h"

#define API_TOKEN_VARIABLE "QUEUE_WORK_API_TOKEN"

enum {
    API_MAX_CONNECTIONS = 1024,
    API_MAX_BODY_BYTES = 1 << 20,
};

struct api_settings {
    const char *token_path;
    struct accept_list accepted;
    int64_t key_life_ms; /* of an Idempotency-Key */
};

struct api;

/* The settings and the token must outlast it. Returns NULL on failure. */
struct api *api_new(struct backend *backend, struct api_settings *settings, const char *token,
                    struct error *error);
void api_free(struct api *api);

/* An http_handler. `api` is NULL if the API is off. */
bool api_take(struct api *api, struct evhttp_request *request);

/* Ends all waits and takes no more requests. Sets the flag once those under way are answered. */
void api_stop(struct api *api, bool *has_stopped);
