#include "core/redis/connection/tls.h"

#include "core/redis/connection/openssl.h"

#include <arpa/inet.h>
#include <glob.h>
#include <stdlib.h>
#include <strings.h>

enum {
    RECORD_BYTES = 16 << 10
};

struct tls {
    const struct tls_settings *settings;
    const char *url_host;
    SSL_CTX *context;
    const EVP_MD *digest; /* of the fingerprint, if there is one */
};

struct tls_session {
    const struct tls *tls;
    char *host;
    SSL *ssl;
    BIO *input; /* owned by `ssl`, like the next */
    BIO *output;
    bool is_ready;
};

static bool is_ip_address(const char *host)
{
    return strchr(host, ':') || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
}

/* Sentinels and clusters announce IP addresses, whose certificates often bear the URL's name. */
static const char *name_to_ask_for(const struct tls_session *session)
{
    const struct tls *tls = session->tls;

    if (tls->settings->server_name)
        return tls->settings->server_name;
    return is_ip_address(session->host) && !is_ip_address(tls->url_host) ? tls->url_host
                                                                         : session->host;
}

/* Parsing the system's bundle takes tens of milliseconds; its folder is read only as needed. */
static int trust_the_system(SSL_CTX *context)
{
    char *pattern = text_format("%s/*.0", openssl.X509_get_default_cert_dir());
    glob_t found;
    bool has_folder = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;

    globfree(&found);
    free(pattern);
    if (has_folder && !getenv("SSL_CERT_FILE"))
        return openssl.SSL_CTX_set_default_verify_dir(context);
    return openssl.SSL_CTX_set_default_verify_paths(context);
}

static int bad_file(struct error *error, const char *setting, const char *path)
{
    return fail(error, EX_CONFIG, "the Redis URL's %s, %s, cannot be used: %s (it must be PEM)",
                setting, path, openssl_take_problem());
}

static int accept_self_signed(int is_valid, X509_STORE_CTX *chain)
{
    if (openssl.X509_STORE_CTX_get_error(chain) != X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT)
        return is_valid;
    openssl.X509_STORE_CTX_set_error(chain, X509_V_OK);
    return 1;
}

static int find_digest(struct tls *tls, struct error *error)
{
    const char *fingerprint = tls->settings->fingerprint;
    const char *colon = strchr(fingerprint, ':');
    char *name = colon ? span_copy(span_between(fingerprint, colon)) : NULL;

    tls->digest = name ? openssl.EVP_get_digestbyname(name) : NULL;
    free(name);
    if (!tls->digest)
        return fail(error, EX_CONFIG, "the Redis URL's fingerprint must be as in sha256:HEX");
    return 0;
}

static int set_up(struct tls *tls, struct error *error)
{
    const struct tls_settings *settings = tls->settings;

    tls->context = openssl.SSL_CTX_new(openssl.TLS_client_method());
    if (!tls->context)
        return fail(error, EX_CONFIG, "OpenSSL cannot start: %s", openssl_take_problem());
    openssl.SSL_CTX_ctrl(tls->context, SSL_CTRL_SET_MIN_PROTO_VERSION,
                         settings->min_version ? settings->min_version : TLS1_2_VERSION, NULL);
    if (settings->max_version)
        openssl.SSL_CTX_ctrl(tls->context, SSL_CTRL_SET_MAX_PROTO_VERSION, settings->max_version,
                             NULL);
    if (settings->ciphers && !openssl.SSL_CTX_set_cipher_list(tls->context, settings->ciphers))
        return fail(error, EX_CONFIG, "the Redis URL's ciphers cannot be used: %s",
                    openssl_take_problem());
    /* With no password at all, OpenSSL would prompt for one. */
    openssl.SSL_CTX_set_default_passwd_cb_userdata(
        tls->context, settings->key_password ? settings->key_password : "");
    if (settings->fingerprint && find_digest(tls, error) < 0)
        return -1;
    if (settings->is_insecure)
        return 0;

    openssl.SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER,
                               settings->allows_self_signed ? accept_self_signed : NULL);
    if (settings->max_intermediates >= 0)
        openssl.SSL_CTX_set_verify_depth(tls->context, settings->max_intermediates);
    if (!settings->ca_file && !settings->ca_folder)
        trust_the_system(tls->context);
    else if (!openssl.SSL_CTX_load_verify_locations(tls->context, settings->ca_file,
                                                    settings->ca_folder))
        return bad_file(error, "cacert",
                        settings->ca_file ? settings->ca_file : settings->ca_folder);
    return 0;
}

struct tls *tls_new(const struct redis_address *address, struct error *error)
{
    if (openssl_load(error) < 0)
        return NULL;

    struct tls *tls = allocate(1, sizeof *tls);
    *tls = (struct tls){.settings = &address->tls, .url_host = address->endpoints->host};
    struct tls_session *trial =
        set_up(tls, error) == 0 ? tls_session_new(tls, tls->url_host, error) : NULL;
    if (!trial) {
        tls_free(tls);
        return NULL;
    }
    tls_session_free(trial);
    return tls;
}

void tls_free(struct tls *tls)
{
    if (tls)
        openssl.SSL_CTX_free(tls->context);
    free(tls);
}

static int load_identity(SSL *ssl, const struct tls_settings *settings, struct error *error)
{
    const char *key_file = settings->key_file ? settings->key_file : settings->certificate_file;

    if (!settings->certificate_file)
        return 0;
    if (openssl.SSL_use_certificate_chain_file(ssl, settings->certificate_file) != 1)
        return bad_file(error, "cert", settings->certificate_file);
    if (openssl.SSL_use_PrivateKey_file(ssl, key_file, SSL_FILETYPE_PEM) != 1 ||
        openssl.SSL_check_private_key(ssl) != 1)
        return bad_file(error, "key", key_file);
    return 0;
}

struct tls_session *tls_session_new(const struct tls *tls, const char *host, struct error *error)
{
    struct tls_session *session = allocate(1, sizeof *session);

    *session = (struct tls_session){
        .tls = tls,
        .host = text_copy(host),
        .ssl = allocated(openssl.SSL_new(tls->context)),
        .input = allocated(openssl.BIO_new(openssl.BIO_s_mem())),
        .output = allocated(openssl.BIO_new(openssl.BIO_s_mem())),
    };
    openssl.SSL_set_bio(session->ssl, session->input, session->output);
    if (tls->settings->sends_name && !is_ip_address(name_to_ask_for(session)))
        openssl.SSL_ctrl(session->ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                         (void *)name_to_ask_for(session));
    if (load_identity(session->ssl, tls->settings, error) < 0) {
        tls_session_free(session);
        return NULL;
    }
    return session;
}

void tls_session_free(struct tls_session *session)
{
    if (!session)
        return;
    openssl.SSL_free(session->ssl);
    free(session->host);
    free(session);
}

static bool is_for(X509 *certificate, const char *name, enum tls_name_check check)
{
    unsigned flags = X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                     (check == TLS_NAME_COMMON ? X509_CHECK_FLAG_ALWAYS_CHECK_SUBJECT : 0);

    if (is_ip_address(name) && openssl.X509_check_ip_asc(certificate, name, 0) == 1)
        return true;
    return (!is_ip_address(name) || check == TLS_NAME_COMMON) &&
           openssl.X509_check_host(certificate, name, 0, flags, NULL) == 1;
}

static int check_fingerprint(const struct tls_session *session, struct error *error)
{
    const struct tls *tls = session->tls;
    X509 *certificate = openssl.SSL_get0_peer_certificate(session->ssl);
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    struct buffer hex = {0};

    if (!tls->digest)
        return 0;
    if (certificate)
        openssl.X509_digest(certificate, tls->digest, digest, &size);
    for (unsigned i = 0; i < size; i++)
        buffer_printf(&hex, "%02x", digest[i]);

    bool matches =
        size > 0 && strcasecmp(buffer_text(&hex), strchr(tls->settings->fingerprint, ':') + 1) == 0;
    buffer_free(&hex);
    return matches ? 0 : fail(error, EX_CONFIG, "its TLS certificate has another fingerprint");
}

static int check_name(const struct tls_session *session, struct error *error)
{
    const struct tls_settings *settings = session->tls->settings;
    enum tls_name_check check = settings->name_check;
    X509 *certificate = openssl.SSL_get0_peer_certificate(session->ssl);

    if (settings->is_insecure || check == TLS_NAME_NONE ||
        (certificate && (is_for(certificate, name_to_ask_for(session), check) ||
                         (!settings->server_name && is_for(certificate, session->host, check)))))
        return 0;
    return fail(error, EX_CONFIG,
                "its TLS certificate is not for %s: use the name that it bears, as the URL's "
                "host or in ?sni=NAME",
                name_to_ask_for(session));
}

/* Says why a call of OpenSSL returned `status`, unless it only needs more bytes. */
static int check_stop(const struct tls_session *session, int status, struct error *error)
{
    int cause = openssl.SSL_get_error(session->ssl, status);
    long verdict = openssl.SSL_get_verify_result(session->ssl);

    if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_ZERO_RETURN)
        return 0;
    const char *problem = openssl_take_problem();
    if (verdict != X509_V_OK && !session->tls->settings->is_insecure)
        return fail(error, EX_CONFIG,
                    "its TLS certificate is not trusted (%s): name a private CA in the URL with "
                    "?cacert=FILE",
                    openssl.X509_verify_cert_error_string(verdict));
    if (strstr(problem, "certificate") || strstr(problem, "unknown ca"))
        return fail(error, EX_CONFIG,
                    "it wants a client certificate that it trusts (%s): give one in the URL with "
                    "?cert=FILE&key=FILE",
                    problem);
    return fail(error, EX_UNAVAILABLE, "TLS failed (%s)%s", problem,
                session->is_ready ? "" : ": if it does not speak TLS, use redis://");
}

int tls_receive(struct tls_session *session, struct span wire, struct buffer *plain,
                struct error *error)
{
    int status;

    if (wire.size > 0)
        openssl.BIO_write(session->input, wire.data, (int)wire.size);
    if (!session->is_ready) {
        status = openssl.SSL_connect(session->ssl);
        if (status != 1)
            return check_stop(session, status, error);
        if (check_fingerprint(session, error) < 0 || check_name(session, error) < 0)
            return -1;
        session->is_ready = true;
    }
    while ((status =
                openssl.SSL_read(session->ssl, buffer_room(plain, RECORD_BYTES), RECORD_BYTES)) > 0)
        plain->size += (size_t)status;
    return check_stop(session, status, error);
}

bool tls_is_ready(const struct tls_session *session)
{
    return session->is_ready;
}

bool tls_has_output(const struct tls_session *session)
{
    return openssl.BIO_ctrl_pending(session->output) > 0;
}

void tls_send(struct tls_session *session, struct span plain, struct buffer *wire)
{
    do {
        /* Writing to memory fails only on a session that has ended, and then no reply comes. */
        struct span record = span_head(plain, RECORD_BYTES);
        if (record.size > 0) {
            if (openssl.SSL_write(session->ssl, record.data, (int)record.size) <= 0)
                openssl.ERR_clear_error();
            plain = span_after(plain, record.size);
        }

        size_t size = openssl.BIO_ctrl_pending(session->output);
        if (size > 0 && openssl.BIO_read(session->output, buffer_room(wire, size), (int)size) > 0)
            wire->size += size;
    } while (plain.size > 0);
}
