/* A Redis URL, taken apart. Text that it does not give is NULL. */
#pragma once

#include "base/error.h"
#include "core/redis/connection/endpoint.h"

struct redis_login {
    char *username;
    char *password;
};

struct tls_settings {
    char *ca_file;
    char *ca_folder;
    char *certificate_file;
    char *key_file;
    char *server_name; /* to ask for and expect, in place of the host's */
    bool is_insecure;
};

/* Release with redis_address_free. */
struct redis_address {
    struct endpoint *endpoints; /* of the sentinels, if there is a service */
    size_t endpoint_count;
    struct redis_login login;
    int database;
    bool uses_tls;
    struct tls_settings tls;

    char *service;
    struct redis_login sentinel_login;
    bool sentinels_use_tls;

    char *display; /* the URL without its logins and settings */
};

int redis_address_parse(const char *url, struct redis_address *address, struct error *error);
void redis_address_free(struct redis_address *address);
