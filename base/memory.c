#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

void *allocated(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        _exit(EX_OSERR);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size));
}

char *text_copy(const char *text)
{
    return allocated(strdup(text));
}

char *text_format(const char *format, ...)
{
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}

void texts_free(char **texts)
{
    for (char **text = texts; text && *text; text++)
        free(*text);
    free(texts);
}

int texts_compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char **texts_copy(char *const *texts)
{
    size_t count = 0;

    while (texts[count])
        count++;
    char **copy = allocate(count + 1, sizeof *copy);
    while (count-- > 0)
        copy[count] = text_copy(texts[count]);
    return copy;
}
