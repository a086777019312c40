#include "schedule/sources/crontab/task_name.h"

#include "schedule/sources/crontab/lines.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

enum {
    MAX_STEM = 32
};

struct name {
    const char *text;
    int uses;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

/* The first word past any `cd FOLDER &&` and NAME=VALUE, which would name half the lines alike. */
static struct span program_of(struct span command)
{
    struct span word = crontab_take_word(&command);
    const char *joint = span_find(command, SPAN("&&"));

    if (span_equals(word, SPAN("cd")) && joint) {
        command = span_trim(span_between(joint + 2, span_end(command)));
        word = crontab_take_word(&command);
    }
    while (command.size > 0 && span_find(word, SPAN("=")))
        word = crontab_take_word(&command);
    return word;
}

static void add_stem(struct buffer *name, struct span command)
{
    struct span program = program_of(command);
    const char *slash = memrchr(program.data, '/', program.size);

    program = slash ? span_between(slash + 1, span_end(program)) : program;
    for (size_t i = 0; i < program.size && name->size < MAX_STEM; i++)
        if (isalnum((unsigned char)program.data[i]) ||
            (name->size > 0 && strchr("._-", program.data[i])))
            buffer_add_byte(name, program.data[i]);
    if (name->size == 0)
        buffer_add(name, SPAN("line"));
}

const char *crontab_name_task(struct document *document, void **names, const struct task *task,
                              const char *user)
{
    const char *const parts[] = {user, zone_name(task->timing.zone), task->timing.text,
                                 task->action};
    struct buffer name = {0};
    uint64_t digest = SPAN_HASH_START;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        digest = span_hash(span_hash(digest, span_of(parts[i])), SPAN("\n"));
    add_stem(&name, span_of(task->action));
    buffer_printf(&name, "-%08x", (unsigned)(digest ^ digest >> 32));

    struct name *added = allocate(1, sizeof *added);
    added->text = document_keep(document, span_copy(buffer_span(&name)));
    struct name *first = *(struct name **)allocated(tsearch(added, names, compare_names));
    if (first != added)
        free(added);
    if (++first->uses > 1)
        buffer_printf(&name, "-%d", first->uses);
    buffer_text(&name);
    return document_keep(document, name.data);
}
