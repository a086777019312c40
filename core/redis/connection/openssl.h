/*
 * OpenSSL, loaded when a URL first asks for TLS. Linking it would double the time that a plain
 * `dispatch` takes, and add to the memory of every worker.
 */
#pragma once

#include "base/error.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define OPENSSL_FUNCTIONS(X)                                                                       \
    X(BIO_ctrl_pending)                                                                            \
    X(BIO_new)                                                                                     \
    X(BIO_read)                                                                                    \
    X(BIO_s_mem)                                                                                   \
    X(BIO_write)                                                                                   \
    X(ERR_clear_error)                                                                             \
    X(ERR_get_error)                                                                               \
    X(ERR_reason_error_string)                                                                     \
    X(EVP_get_digestbyname)                                                                        \
    X(SSL_CTX_ctrl)                                                                                \
    X(SSL_CTX_free)                                                                                \
    X(SSL_CTX_load_verify_locations)                                                               \
    X(SSL_CTX_new)                                                                                 \
    X(SSL_CTX_set_cipher_list)                                                                     \
    X(SSL_CTX_set_default_passwd_cb_userdata)                                                      \
    X(SSL_CTX_set_default_verify_dir)                                                              \
    X(SSL_CTX_set_default_verify_paths)                                                            \
    X(SSL_CTX_set_verify)                                                                          \
    X(SSL_CTX_set_verify_depth)                                                                    \
    X(SSL_check_private_key)                                                                       \
    X(SSL_connect)                                                                                 \
    X(SSL_ctrl)                                                                                    \
    X(SSL_free)                                                                                    \
    X(SSL_get0_peer_certificate)                                                                   \
    X(SSL_get_error)                                                                               \
    X(SSL_get_verify_result)                                                                       \
    X(SSL_new)                                                                                     \
    X(SSL_read)                                                                                    \
    X(SSL_set_bio)                                                                                 \
    X(SSL_use_PrivateKey_file)                                                                     \
    X(SSL_use_certificate_chain_file)                                                              \
    X(SSL_write)                                                                                   \
    X(TLS_client_method)                                                                           \
    X(X509_STORE_CTX_get_error)                                                                    \
    X(X509_STORE_CTX_set_error)                                                                    \
    X(X509_check_host)                                                                             \
    X(X509_check_ip_asc)                                                                           \
    X(X509_digest)                                                                                 \
    X(X509_get_default_cert_dir)                                                                   \
    X(X509_verify_cert_error_string)

#define OPENSSL_MEMBER(name) __typeof__(name) *(name);

/* Filled by openssl_load. */
extern struct openssl {
    OPENSSL_FUNCTIONS(OPENSSL_MEMBER)
} openssl;

int openssl_load(struct error *error);

/* The first cause of the last failure. Forgets it. */
const char *openssl_take_problem(void);
