#include "core/redis/connection/url_options.h"

#include "base/text.h"

#include <ctype.h>

/* Lists are in the form that `simplified` gives. */
static const struct translation {
    const char *names;
    const char *values; /* NULL for any */
    const char *our_name;
    const char *our_value; /* NULL to keep the value */
} translations[] = {
    {"ssl,usessl,usetls", NULL, "tls", NULL},
    {"user", NULL, "username", NULL},
    {"auth", NULL, "password", NULL},
    {"sslcacerts,sslcafile,cafile", NULL, "cacert", NULL},
    {"sslcapath", NULL, "cacertdir", NULL},
    {"sslcertfile", NULL, "cert", NULL},
    {"sslkeyfile", NULL, "key", NULL},
    {"sslpassword", NULL, "key-password", NULL},
    {"sslciphers", NULL, "ciphers", NULL},
    {"servername", NULL, "sni", NULL},
    {"skipverify,insecureskipverify", NULL, "insecure", NULL},
    {"sslcertreqs,verifypeer,rejectunauthorized", "none,certnone,false,0", "insecure", "true"},
    {"sslcertreqs", "required,certrequired,optional,certoptional,1,2", "tls", "true"},
    {"verifypeer,rejectunauthorized", "full,true,1", "tls", "true"},
    {"verifypeer", "ca", "check-name", "none"},
    {"sslcheckhostname", "false,0", "check-name", "none"},
    {"sslcheckhostname", "true,1", "check-name", "strict"},
};

/* Every address of a host is tried, whatever its family, and timeouts follow from the lease. */
#define WITHOUT_EFFECT                                                                             \
    "family,protocol,encoding,decoderesponses,name,clientname,connectionname,persistent,lazy,"     \
    "lazyconnect,timeout,connecttimeout,dialtimeout,readtimeout,writetimeout,readwritetimeout,"    \
    "commandtimeout,sockettimeout,socketconnecttimeout,idletimeout,pooltimeout,keepalive,"         \
    "socketkeepalive,tcpkeepalive,healthcheckinterval,retryontimeout,retryinterval,maxretries,"    \
    "maxretriesperrequest,minretrybackoff,maxretrybackoff,enablereadycheck,enableofflinequeue,"    \
    "abortconnect,maxconnections,poolsize,minidleconns,maxidleconns,maxactiveconns,"               \
    "connmaxidletime,connmaxlifetime"

/* In small letters with no _ or -, as clients differ in those. */
static struct span simplified(struct span text, struct buffer *out)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '_' && text.data[i] != '-')
            buffer_add_byte(out, (char)tolower((unsigned char)text.data[i]));
    return buffer_span(out);
}

static enum url_option_kind translate(struct span plain_name, struct span plain_value,
                                      struct span *name, struct span *value)
{
    enum url_option_kind kind = URL_OPTION_OTHER;

    if (list_position(SPAN(WITHOUT_EFFECT), plain_name) >= 0)
        return URL_OPTION_NO_EFFECT;
    for (size_t i = 0; i < COUNT_OF(translations); i++) {
        const struct translation *each = &translations[i];
        if (list_position(span_of(each->names), plain_name) < 0)
            continue;
        kind = URL_OPTION_BAD_VALUE;
        if (each->values && list_position(span_of(each->values), plain_value) < 0)
            continue;
        *name = span_of(each->our_name);
        *value = each->our_value ? span_of(each->our_value) : *value;
        return URL_OPTION_TRANSLATED;
    }
    return kind;
}

enum url_option_kind url_option_translate(struct span *name, struct span *value)
{
    struct buffer plain_name = {0}, plain_value = {0};
    enum url_option_kind kind =
        translate(simplified(*name, &plain_name), simplified(*value, &plain_value), name, value);

    buffer_free(&plain_name);
    buffer_free(&plain_value);
    return kind;
}
