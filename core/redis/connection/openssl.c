#include "core/redis/connection/openssl.h"

#include <dlfcn.h>
#include <string.h>

#define LIBRARY "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)
#define FIND(name) &&(openssl.name = dlsym(library, #name))

struct openssl openssl;

int openssl_load(struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);

    if (library OPENSSL_FUNCTIONS(FIND))
        return 0;
    return fail(error, EX_CONFIG, "TLS needs OpenSSL's " LIBRARY " to be installed: %s", dlerror());
}

const char *openssl_take_problem(void)
{
    unsigned long code = openssl.ERR_get_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
                                                : openssl.ERR_reason_error_string(code);

    openssl.ERR_clear_error();
    return reason ? reason : "OpenSSL gives no reason";
}
