#include "core/redis/connection/address.h"

#include "base/text.h"
#include "core/redis/connection/url_options.h"

#include <ctype.h>
#include <event2/http.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/un.h>

enum {
    REDIS_PORT = 6379,
    SENTINEL_PORT = 26379,
    MAX_SHOWN_BYTES = 40,
    TLS_1_0 = 0x301, /* on the wire, where each later version is one more */
};

/* No message here may quote the URL: a password could be anywhere in a bad one. */
#define bad_url(error, text) fail(error, EX_CONFIG, "%s", "the Redis URL " text)
#define URL_FORMS                                                                                  \
    "redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... for TLS, unix:///PATH or "             \
    "redis+sentinel://HOST:PORT,HOST:PORT/SERVICE"
#define ENCODE_PASSWORD "(in a password, / is written %2F, ? is %3F and # is %23)"

static const struct scheme {
    const char *name;
    bool uses_tls;
    bool has_sentinels;
    bool is_socket;
} schemes[] = {
    {"redis", false, false, false},
    {"rediss", true, false, false},
    {"redis+sentinel", false, true, false},
    {"rediss+sentinel", true, true, false},
    {"unix", false, false, true},
    {"tcp", false, false, false}, /* Laravel's configuration takes these two as well */
    {"tls", true, false, false},
    {"valkey", false, false, false},
    {"valkeys", true, false, false},
    {"redis+unix", false, false, true},
};

/* Replaces the field. Empty text unsets it. */
static void decode_into(char **field, struct span text)
{
    char *encoded = span_copy(text);

    free(*field);
    *field = text.size > 0 ? allocated(evhttp_uridecode(encoded, 0, NULL)) : NULL;
    free(encoded);
}

/* Takes what precedes the first separator off `rest`, or all of it. */
static struct span take_until(struct span *rest, char separator)
{
    struct span item = SPAN("");

    span_split(rest, separator, &item);
    if (!rest->data)
        *rest = SPAN("");
    return item;
}

/* As for redis-cli, a lone word before the @ is a password. */
static void take_login(struct span *authority, struct redis_login *login)
{
    const char *at = memrchr(authority->data, '@', authority->size);
    if (!at)
        return;

    struct span userinfo = span_between(authority->data, at);
    if (span_find(userinfo, SPAN(":")))
        decode_into(&login->username, take_until(&userinfo, ':'));
    decode_into(&login->password, userinfo);
    *authority = span_between(at + 1, span_end(*authority));
}

static int read_database(struct span text, struct redis_address *address, struct error *error)
{
    int64_t number = 0;

    if (text.size > 0 && (!span_to_count(text, &number) || number > INT_MAX))
        return bad_url(error, "has a database that is not a number " ENCODE_PASSWORD);
    address->database = (int)number;
    return 0;
}

/* The position of `text` among `choices`, which have commas between them. */
static int read_choice(const char *name, struct span text, const char *choices, struct error *error)
{
    int64_t position = list_position(span_of(choices), text);

    if (position < 0)
        return fail(error, EX_CONFIG, "the Redis URL must give %s as one of %s", name, choices);
    return (int)position;
}

static int read_switch(const char *name, struct span text, bool *field, struct error *error)
{
    *field = text_equals_any_case(text, SPAN("true")) || span_equals(text, SPAN("1"));
    if (*field || text_equals_any_case(text, SPAN("false")) || span_equals(text, SPAN("0")))
        return 0;
    return fail(error, EX_CONFIG, "the Redis URL must give %s as true or false", name);
}

static int read_version(const char *name, struct span text, int *field, struct error *error)
{
    int minor = read_choice(name, text, "1.0,1.1,1.2,1.3", error);

    *field = TLS_1_0 + minor;
    return minor < 0 ? -1 : 0;
}

static int read_name_check(struct span text, struct tls_settings *tls, struct error *error)
{
    int check = read_choice("check-name", text, "strict,common,none", error);

    if (check < 0)
        return -1;
    tls->name_check = (enum tls_name_check)check;
    return 0;
}

static int read_depth(struct span text, struct tls_settings *tls, struct error *error)
{
    int64_t depth;

    if (!span_to_count(text, &depth) || depth > INT_MAX)
        return bad_url(error, "has a verify-depth that is not a number");
    tls->max_intermediates = (int)depth;
    return 0;
}

/* It can only add TLS, so that a slip never sends a password in the clear. */
static int read_tls(struct span text, struct redis_address *address, struct error *error)
{
    bool is_wanted;

    if (read_switch("tls", text, &is_wanted, error) < 0)
        return -1;
    if (!is_wanted && address->uses_tls)
        return bad_url(error, "turns TLS both on and off");
    address->sentinels_use_tls |= is_wanted && !address->uses_tls && address->service;
    address->uses_tls = is_wanted;
    return 0;
}

/* Returns 1 if it is none of ours. */
static int read_setting(struct span name, struct span value, struct redis_address *address,
                        struct error *error)
{
    struct tls_settings *tls = &address->tls;
    const struct setting {
        const char *name;
        char **text;
        bool *flag;
        int *version;
    } settings[] = {
        {"username", .text = &address->login.username},
        {"password", .text = &address->login.password},
        {"cacert", .text = &tls->ca_file},
        {"cacertdir", .text = &tls->ca_folder},
        {"cert", .text = &tls->certificate_file},
        {"key", .text = &tls->key_file},
        {"key-password", .text = &tls->key_password},
        {"sni", .text = &tls->server_name},
        {"fingerprint", .text = &tls->fingerprint},
        {"ciphers", .text = &tls->ciphers},
        {"send-sni", .flag = &tls->sends_name},
        {"self-signed", .flag = &tls->allows_self_signed},
        {"insecure", .flag = &tls->is_insecure},
        {"min-tls", .version = &tls->min_version},
        {"max-tls", .version = &tls->max_version},
        {"sentinel-username", .text = &address->sentinel_login.username},
        {"sentinel-password", .text = &address->sentinel_login.password},
        {"sentinel-tls", .flag = &address->sentinels_use_tls},
    };

    if (span_starts_with(name, SPAN("sentinel-")) && !address->service)
        return bad_url(error, "has a setting for sentinels: begin it with redis+sentinel://");
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        if (!span_equals(name, span_of(each->name)))
            continue;
        if (each->flag)
            return read_switch(each->name, value, each->flag, error);
        if (each->version)
            return read_version(each->name, value, each->version, error);
        decode_into(each->text, value);
        return 0;
    }
    if (span_equals(name, SPAN("db")) || span_equals(name, SPAN("database")))
        return read_database(value, address, error);
    if (span_equals(name, SPAN("check-name")))
        return read_name_check(value, tls, error);
    if (span_equals(name, SPAN("verify-depth")))
        return read_depth(value, tls, error);
    return span_equals(name, SPAN("tls")) ? read_tls(value, address, error) : 1;
}

/* A ? or & in a password that was not encoded would make a name of part of it. */
static bool may_be_shown(struct span name, struct span query)
{
    struct span before = span_between(query.data, name.data);
    bool is_word =
        name.size <= MAX_SHOWN_BYTES && span_end(name) < span_end(query) && *span_end(name) == '=';

    for (size_t i = 0; i < name.size; i++)
        is_word &= isalnum((unsigned char)name.data[i]) || strchr("_-.[]%", name.data[i]);
    return is_word && !span_find(query, SPAN("@")) && !span_find(before, SPAN("password=")) &&
           !span_find(before, SPAN("auth="));
}

static int read_option(struct span option, struct span query, struct redis_address *address,
                       struct error *error)
{
    struct span value = option, given = take_until(&value, '='), name = given;
    enum url_option_kind kind = url_option_translate(&name, &value);

    if (kind == URL_OPTION_NO_EFFECT)
        return 0;
    if (kind == URL_OPTION_BAD_VALUE)
        return fail(error, EX_CONFIG, "the Redis URL gives %.*s an unknown value",
                    SPAN_ARGS(given));

    int status = read_setting(name, value, address, error);
    if (status <= 0)
        return status;
    name = may_be_shown(given, query) ? given : SPAN("not shown, as it may be part of a password");
    return fail(error, EX_CONFIG,
                "the Redis URL has an unknown setting (%.*s): there are db, username, password, "
                "tls, cacert, cacertdir, cert, key, key-password, sni, send-sni, check-name, "
                "self-signed, fingerprint, verify-depth, ciphers, min-tls, max-tls, insecure, "
                "sentinel-username, sentinel-password and sentinel-tls",
                SPAN_ARGS(name));
}

/* Whoever gives one of these means to use TLS, and must not get plain text by a slip. */
static bool asks_for_tls(const struct tls_settings *tls)
{
    return tls->ca_file || tls->ca_folder || tls->certificate_file || tls->server_name ||
           tls->fingerprint || tls->ciphers || tls->min_version || tls->max_version ||
           tls->allows_self_signed || tls->name_check != TLS_NAME_STRICT;
}

static int read_query(struct span query, struct redis_address *address, struct error *error)
{
    const struct tls_settings *tls = &address->tls;

    for (struct span rest = query; rest.size > 0;) {
        struct span option = take_until(&rest, '&');
        if (option.size > 0 && read_option(option, query, address, error) < 0)
            return -1;
    }
    if (tls->key_file && !tls->certificate_file)
        return bad_url(error, "has a key but no cert");
    if (asks_for_tls(tls) && !address->uses_tls && !address->sentinels_use_tls)
        return bad_url(error, "has TLS settings, but does not begin with rediss");
    return 0;
}

static struct endpoint *add_endpoint(struct redis_address *address)
{
    size_t count = ++address->endpoint_count;

    address->endpoints = reallocate(address->endpoints, count, sizeof(struct endpoint));
    return &address->endpoints[count - 1];
}

static int read_socket(struct span hosts, struct span path, struct redis_address *address,
                       struct error *error)
{
    if (hosts.size > 0 || path.size == 0)
        return bad_url(error, "of a socket needs three slashes: unix:///PATH");

    char *plain = NULL;
    decode_into(&plain, path);
    size_t size = strlen(plain);
    bool fits = 1 + size < sizeof((struct sockaddr_un){0}.sun_path);
    if (fits) {
        struct endpoint *endpoint = add_endpoint(address);
        *endpoint = (struct endpoint){.host = "/"};
        memcpy(endpoint->host + 1, plain, size);
    }
    free(plain);
    return fits ? 0 : bad_url(error, "has a socket's path that is longer than 107 bytes");
}

static bool read_host(struct span text, int64_t port, struct endpoint *endpoint)
{
    bool is_ipv6 = span_starts_with(text, SPAN("[")) && span_find(text, SPAN("]"));
    struct span host = is_ipv6 ? span_after(take_until(&text, ']'), 1) : NO_SPAN;
    struct span before_port = take_until(&text, ':');

    if (is_ipv6 && before_port.size > 0)
        return false;
    return (text.size == 0 || span_to_count(text, &port)) &&
           endpoint_make(is_ipv6 ? host : before_port, port, endpoint);
}

static int read_servers(const struct scheme *scheme, struct span hosts, struct span path,
                        struct redis_address *address, struct error *error)
{
    if (span_find(path, SPAN("@")))
        return bad_url(error, "has an @ after its host " ENCODE_PASSWORD);
    do {
        if (!read_host(take_until(&hosts, ','), scheme->has_sentinels ? SENTINEL_PORT : REDIS_PORT,
                       add_endpoint(address)))
            return bad_url(error, "has a bad host or port " ENCODE_PASSWORD ": use " URL_FORMS);
    } while (hosts.size > 0);

    if (scheme->has_sentinels) {
        decode_into(&address->service, take_until(&path, '/'));
        if (!address->service)
            return bad_url(error, "names no service: use redis+sentinel://HOST:PORT/SERVICE");
    }
    return read_database(path, address, error);
}

static char *display_of(const struct scheme *scheme, const struct redis_address *address)
{
    struct buffer text = {0};
    const char *tls_name = scheme->has_sentinels ? "rediss+sentinel" : "rediss";
    bool adds_tls = address->uses_tls && !scheme->uses_tls && !scheme->is_socket;

    buffer_printf(&text, "%s://", adds_tls ? tls_name : scheme->name);
    for (size_t i = 0; i < address->endpoint_count; i++)
        buffer_printf(&text, "%s%s", i ? "," : "", endpoint_text(&address->endpoints[i]).text);
    if (address->service)
        buffer_printf(&text, "/%s", address->service);
    if (address->database)
        buffer_printf(&text, "%s%d", scheme->is_socket ? "?db=" : "/", address->database);
    return text.data;
}

static const struct scheme *take_scheme(struct span *url)
{
    for (const struct scheme *each = schemes; each < schemes + COUNT_OF(schemes); each++) {
        size_t size = strlen(each->name);
        if (strncasecmp(url->data, each->name, size) == 0 &&
            span_starts_with(span_after(*url, size), SPAN("://"))) {
            *url = span_after(*url, size + SPAN("://").size);
            return each;
        }
    }
    return NULL;
}

static int read_url(struct span url, struct redis_address *address, struct error *error)
{
    const struct scheme *scheme = take_scheme(&url);

    if (!scheme)
        return bad_url(error, "has an unknown scheme: use " URL_FORMS);
    if (scheme->uses_tls && span_ends_with(url, SPAN("#insecure"))) { /* as redis-rs writes it */
        address->tls.is_insecure = true;
        url.size -= SPAN("#insecure").size;
    }
    if (span_find(url, SPAN("#")))
        return bad_url(error, "has a #, which in a password is written %23");

    struct span path = take_until(&url, '?');
    struct span hosts = take_until(&path, '/');
    address->uses_tls = scheme->uses_tls;
    address->sentinels_use_tls = scheme->uses_tls && scheme->has_sentinels;
    take_login(&hosts, &address->login);
    if ((scheme->is_socket ? read_socket(hosts, path, address, error)
                           : read_servers(scheme, hosts, path, address, error)) < 0 ||
        read_query(url, address, error) < 0)
        return -1;
    if (scheme->is_socket && address->uses_tls)
        return bad_url(error, "of a socket cannot use TLS");
    address->display = display_of(scheme, address);
    return 0;
}

int redis_address_parse(const char *url, struct redis_address *address, struct error *error)
{
    *address = (struct redis_address){.tls = {.max_intermediates = -1, .sends_name = true}};
    if (read_url(span_trim(span_of(url)), address, error) == 0)
        return 0;
    redis_address_free(address);
    return -1;
}

void redis_address_free(struct redis_address *address)
{
    free(address->endpoints);
    free(address->login.username);
    free(address->login.password);
    free(address->tls.ca_file);
    free(address->tls.ca_folder);
    free(address->tls.certificate_file);
    free(address->tls.key_file);
    free(address->tls.key_password);
    free(address->tls.server_name);
    free(address->tls.fingerprint);
    free(address->tls.ciphers);
    free(address->service);
    free(address->sentinel_login.username);
    free(address->sentinel_login.password);
    free(address->display);
    *address = (struct redis_address){0};
}
