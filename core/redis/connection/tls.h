/* TLS for a client, as a filter on bytes: it does no I/O on the connection. */
#pragma once

#include "base/buffer.h"
#include "core/redis/connection/address.h"

struct tls;
struct tls_session;

/* Checks the files that the address names. `address` must outlive it. NULL on failure. */
struct tls *tls_new(const struct redis_address *address, struct error *error);
void tls_free(struct tls *tls);

/* Reads the client's certificate afresh, so that a renewed one needs no restart. */
struct tls_session *tls_session_new(const struct tls *tls, const char *host, struct error *error);
void tls_session_free(struct tls_session *session);

/*
 * Takes bytes from the server, or none to begin the handshake, and adds what they hold to `plain`.
 * The error's status is EX_CONFIG if trying again will not help.
 */
int tls_receive(struct tls_session *session, struct span wire, struct buffer *plain,
                struct error *error);

/* Whether the handshake is over, and the server is the one that was meant. */
bool tls_is_ready(const struct tls_session *session);

/* Whether tls_receive has left bytes for the server. */
bool tls_has_output(const struct tls_session *session);

/* Adds those bytes to `wire`, and then `plain` encrypted, which must be empty until it is ready. */
void tls_send(struct tls_session *session, struct span plain, struct buffer *wire);
