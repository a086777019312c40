#include "core/config/config.h"

#include "base/clock.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 16 << 20,
    READ_SIZE = 64 << 10,
    MAX_COMPARED_BYTES = 40,
    MAX_TYPO_DISTANCE = 2, /* in edits */
};

static const char *const SECTIONS[] = {"redis", "prefix", "laravel",  "php", "connection",
                                       "pools", "queues", "schedule", NULL};

struct suggestion {
    const char *typed;
    const char *nearest;
    int64_t distance;
    struct buffer all; /* each valid key after ", " */
};

/* Levenshtein's, over the start of `typed`. */
static int64_t edit_distance(const char *typed, const char *valid)
{
    size_t size = strnlen(typed, MAX_COMPARED_BYTES);
    int64_t row[MAX_COMPARED_BYTES + 1];

    for (size_t i = 0; i <= size; i++)
        row[i] = (int64_t)i;
    for (; *valid; valid++) {
        int64_t diagonal = row[0]++;
        for (size_t i = 1; i <= size; i++) {
            int64_t replaced = diagonal + (tolower((unsigned char)typed[i - 1]) != *valid);
            diagonal = row[i];
            row[i] = smaller(replaced, smaller(row[i], row[i - 1]) + 1);
        }
    }
    return row[size];
}

static void consider(struct suggestion *suggestion, const char *valid)
{
    int64_t distance = edit_distance(suggestion->typed, valid);

    buffer_printf(&suggestion->all, ", %s", valid);
    if (distance < suggestion->distance) {
        suggestion->nearest = valid;
        suggestion->distance = distance;
    }
}

static int refuse_unknown(const struct node *member, const struct config_target *targets,
                          const char *const *own_keys, struct error *error)
{
    struct suggestion suggestion = {.typed = member->key, .nearest = "", .distance = INT64_MAX};

    for (; own_keys && *own_keys; own_keys++)
        consider(&suggestion, *own_keys);
    for (; targets && targets->table; targets++)
        for (const struct option_spec *spec = targets->table->specs; spec->name; spec++)
            consider(&suggestion, spec->name);

    /* What is far from every key is no typing mistake, so the nearest would mislead. */
    if (suggestion.distance > MAX_TYPO_DISTANCE && suggestion.all.size > 0)
        error_set(error, EX_CONFIG, "unknown key; the valid ones are%s",
                  buffer_text(&suggestion.all) + strlen(","));
    else
        error_set(error, EX_CONFIG, "unknown key; the nearest valid one is \"%s\"",
                  suggestion.nearest);
    buffer_free(&suggestion.all);
    config_prefix_error(member, error);
    return -1;
}

static bool is_among(const char *key, const char *const *keys)
{
    for (; keys && *keys; keys++)
        if (strcmp(key, *keys) == 0)
            return true;
    return false;
}

int config_read_open_file(int fd, const char *path, struct buffer *bytes, struct error *error)
{
    ssize_t count = 0;

    while (bytes->size <= MAX_FILE_BYTES &&
           (count = read(fd, buffer_room(bytes, READ_SIZE), READ_SIZE)) > 0)
        bytes->size += (size_t)count;
    if (count < 0)
        return fail(error, EX_CONFIG, "cannot read %s: %s", path, strerror(errno));
    if (bytes->size > MAX_FILE_BYTES)
        return fail(error, EX_CONFIG, "%s is larger than the limit of 16 MB", path);
    return 0;
}

int config_read_file(const char *path, struct buffer *bytes, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return fail(error, EX_CONFIG, "cannot read %s: %s", path, strerror(errno));
    int status = config_read_open_file(fd, path, bytes, error);
    close(fd);
    return status;
}

/* As in a Compose file, a key that starts with "x-" is a place for anchors. */
static int check_sections(const struct node *root, struct error *error)
{
    if (config_expect_mapping(root, error) < 0)
        return -1;
    for (size_t i = 0; i < root->count; i++) {
        const struct node *member = &root->children[i];
        if (!is_among(member->key, SECTIONS) && !span_starts_with(span_of(member->key), SPAN("x-")))
            return refuse_unknown(member, NULL, SECTIONS, error);
    }
    return 0;
}

struct document *config_load(const char *path, struct error *error)
{
    struct buffer bytes = {0};
    struct document *config = NULL;

    if (config_read_file(path, &bytes, error) == 0)
        config = document_parse(path, buffer_span(&bytes), error);
    buffer_free(&bytes);
    if (config && check_sections(&config->root, error) < 0) {
        document_free(config);
        return NULL;
    }
    return config;
}

int config_open(const struct command_line *line, struct document **config, struct error *error)
{
    const char *path = command_line_value(line, "config");

    *config = NULL;
    if (path && !*path)
        return fail(error, EX_USAGE, "--config: it is empty");
    if (!path && access(DEFAULT_CONFIG, F_OK) < 0)
        return 0;
    if (!path && config_trust_folder(".", "./" DEFAULT_CONFIG, error) < 0)
        return -1;
    *config = config_load(path ? path : DEFAULT_CONFIG, error);
    return *config ? 0 : -1;
}

const struct node *config_section(const struct document *config, const char *key)
{
    const struct node *section = config ? node_member(&config->root, key) : NULL;
    return section && section->kind != NODE_NULL ? section : NULL;
}

static const char *joined_by_commas(const struct node *list, struct error *error)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < list->count; i++) {
        const char *item = config_text(&list->children[i], error);
        if (!item) {
            buffer_free(&joined);
            return NULL;
        }
        buffer_printf(&joined, "%s%s", i > 0 ? "," : "", item);
    }
    buffer_text(&joined);
    return document_keep(list->document, joined.data);
}

static const char *text_for(const struct option_spec *spec, const struct node *member,
                            struct error *error)
{
    const char *value_name = spec->value_name ? spec->value_name : "";

    if (member->kind == NODE_LIST && strchr(value_name, ','))
        return joined_by_commas(member, error);
    if (strcmp(value_name, "FILE") == 0 || strcmp(value_name, "DIR") == 0)
        return config_path(member, error);
    if (strcmp(value_name, "PROGRAM") == 0)
        return config_program(member, error);
    return config_text(member, error);
}

static int apply_value(const struct option_spec *spec, const struct node *value, void *fields,
                       struct error *error)
{
    const char *text = text_for(spec, value, error);

    if (!text)
        return -1;
    if (option_apply(spec, text, fields, error) == 0)
        return 0;
    config_prefix_error(value, error);
    return -1;
}

static int apply_member(const struct node *member, const struct config_target *targets,
                        const char *const *own_keys, struct error *error)
{
    for (const struct config_target *target = targets; target->table; target++) {
        const struct option_spec *spec = option_find(target->table, member->key);
        if (!spec)
            continue;

        /* A tag may hold commas, so a list of them is not joined. */
        if (member->kind != NODE_LIST || !span_equals(span_of(spec->value_name), SPAN("TAG")))
            return apply_value(spec, member, target->fields, error);
        for (size_t i = 0; i < member->count; i++)
            if (apply_value(spec, &member->children[i], target->fields, error) < 0)
                return -1;
        return 0;
    }
    return refuse_unknown(member, targets, own_keys, error);
}

int config_apply(const struct node *mapping, const struct config_target *targets,
                 const char *const *own_keys, struct error *error)
{
    if (config_expect_mapping(mapping, error) < 0)
        return -1;
    for (size_t i = 0; i < mapping->count; i++) {
        const struct node *member = &mapping->children[i];
        if (!is_among(member->key, own_keys) && apply_member(member, targets, own_keys, error) < 0)
            return -1;
    }
    return 0;
}

int config_check_keys(const struct node *mapping, const char *const *keys, struct error *error)
{
    return config_apply(mapping, &(struct config_target){0}, keys, error);
}

int config_expect_mapping(const struct node *node, struct error *error)
{
    if (node->kind == NODE_MAPPING || node->kind == NODE_NULL)
        return 0;
    return config_fail(node, error, "lines of \"key: value\" belong here, not %s",
                       node->kind == NODE_LIST ? "a list" : "a single value");
}

const char *config_text(const struct node *node, struct error *error)
{
    if (node->kind == NODE_SCALAR)
        return node->text;
    if (node->kind == NODE_NULL && node->text && *node->text)
        error_set(error, EX_CONFIG, "%s means no value: if it is text, add quotes", node->text);
    else if (node->kind == NODE_NULL)
        error_set(error, EX_CONFIG, "it has no value");
    else
        error_set(error, EX_CONFIG, "one value belongs here, not %s",
                  node->kind == NODE_LIST ? "a list" : "a mapping: if it is text, add quotes");
    config_prefix_error(node, error);
    return NULL;
}

const char *config_path(const struct node *node, struct error *error)
{
    const char *path = config_text(node, error);

    if (!path || *path == '/')
        return path;
    if (!*path || span_starts_with(span_of(path), SPAN("~/"))) {
        error_set(error, EX_CONFIG,
                  *path ? "~ is not expanded: write the whole path" : "it is empty");
        config_prefix_error(node, error);
        return NULL;
    }
    path += span_starts_with(span_of(path), SPAN("./")) ? 2 : 0;
    return document_keep(node->document, text_format("%s/%s", node->document->folder, path));
}

const char *config_program(const struct node *node, struct error *error)
{
    const char *name = config_text(node, error);
    return name && (!*name || strchr(name, '/')) ? config_path(node, error) : name;
}

/* NULL, or why YAML has made something else of the command than its writer can have meant. */
static const char *command_problem(const struct node *node, const struct node *first)
{
    bool is_on;

    if (span_trim(span_of(first->text)).size == 0)
        return "the command is empty";
    if (!first->is_plain)
        return NULL;
    if (node->kind == NODE_LIST)
        return strchr(first->text, ' ')
                   ? "a list is one program and its arguments, as in [php, artisan, inspire]: for "
                     "the shell, give a string, in quotes if it starts with ["
                   : NULL;

    /* yes(1) would fill the log. */
    if (option_switch(first->text, &is_on, &(struct error){0}) == 0 &&
        strcmp(first->text, is_on ? "true" : "false") != 0)
        return "a command belongs here, not a switch: the commands true and false will do as one";
    return NULL;
}

char **config_command(const struct node *node, struct error *error)
{
    bool is_list = node->kind == NODE_LIST;
    const struct node *words = is_list ? node->children : node;
    size_t count = is_list ? node->count : 1;
    char **command = document_keep(node->document, allocate(count + 3, sizeof *command));
    char **given = is_list ? command : command + 2;

    if (!is_list) {
        command[0] = "/bin/sh";
        command[1] = "-c";
    }
    for (size_t i = 0; i < count; i++)
        if (!(given[i] = (char *)config_text(&words[i], error)))
            return NULL;

    const char *problem = count > 0 ? command_problem(node, words) : "the command is empty";
    if (!problem)
        return command;
    error_set(error, EX_CONFIG, "%s", problem);
    config_prefix_error(node, error);
    return NULL;
}

void config_prefix_error(const struct node *node, struct error *error)
{
    if (node->key)
        error_prefix(error, "%.*s", SPAN_ARGS(utf8_head(span_of(node->key), 80)));
    document_prefix_error(node->document, node->line, error);
}

int config_trust_folder(const char *path, const char *what, struct error *error)
{
    struct stat folder;
    if (stat(path, &folder) == 0 && !(folder.st_mode & S_IWOTH))
        return 0;
    return fail(error, EX_CONFIG,
                "%s is not used by default, because its folder is world-writable: name it with "
                "a flag, or run `chmod o-w %s`",
                what, path);
}
