#include "core/process/program_path.h"

#include "base/memory.h"
#include "base/span.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *program_path_find(const char *name, const char *folders)
{
    struct span folder;

    for (struct span rest = span_of(folders); span_split(&rest, ':', &folder);) {
        char *path = text_format("%.*s/%s", SPAN_ARGS(folder), name);
        struct stat file;

        if (*path == '/' && folder.size > 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
            access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}
