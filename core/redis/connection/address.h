/* A Redis URL, taken apart. Text that it does not give is NULL. */
#pragma once

#include "base/error.h"
#include "core/redis/connection/endpoint.h"

struct redis_login {
    char *username;
    char *password;
};

enum tls_name_check {
    TLS_NAME_STRICT,
    TLS_NAME_COMMON, /* the common name will do, even beside alternative names or for an address */
    TLS_NAME_NONE,
};

struct tls_settings {
    char *ca_file;
    char *ca_folder;
    char *certificate_file;
    char *key_file;
    char *key_password;
    char *server_name; /* to ask for and expect, in place of the host's */
    char *fingerprint; /* ALGORITHM:HEX */
    char *ciphers;
    int min_version; /* as on the wire, or 0 for the default, like the next */
    int max_version;
    int max_intermediates; /* -1 for the default */
    enum tls_name_check name_check;
    bool sends_name;
    bool allows_self_signed;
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
