#include "dispatch/csv/libcsv.h"

#include <dlfcn.h>

#define LIBRARY "libcsv.so.3"
#define FIND(name) &&(libcsv.name = dlsym(library, #name))

struct libcsv libcsv;

int libcsv_load(struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);

    if (library LIBCSV_FUNCTIONS(FIND))
        return 0;
    return fail(error, EX_CONFIG, "--csv needs " LIBRARY " to be installed: %s", dlerror());
}
