#include "core/config/document.h"

#include "proto/json/scan.h"
#include "proto/json/value.h"

#include <ctype.h>
#include <libgen.h>
#include <search.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>
#include <yaml.h>

enum {
    MAX_LEVELS = 64,
    /* Counts what an alias stands for each time, so that a small file cannot unfold without end. */
    MAX_WEIGHT = 64 << 20,
    NODE_WEIGHT = 32,
};

struct anchor {
    struct node node; /* its key is the anchor's name */
    size_t weight;
    size_t height;
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct span bytes;
    struct document *document;
    void *anchors; /* a search tree */
    size_t weight;
    size_t level;
    size_t deepest;
    struct error *error;
};

#define refuse(reader, line, ...)                                                                  \
    (error_set((reader)->error, EX_CONFIG, __VA_ARGS__),                                           \
     document_prefix_error((reader)->document, line, (reader)->error), -1)

/* NOLINTBEGIN(misc-no-recursion): MAX_LEVELS bounds it */
static int read_node(struct reader *reader, struct node *node);

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->key, ((const struct node *)b)->key);
}

static struct span line_at(struct span bytes, size_t number)
{
    struct span line = NO_SPAN;
    while (number > 0 && span_split(&bytes, '\n', &line))
        number--;
    return number == 0 ? line : NO_SPAN;
}

static size_t line_of_offset(struct span bytes, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset && i < bytes.size; i++)
        line += bytes.data[i] == '\n';
    return line;
}

/* libyaml names what it expected; people need to know what to type. */
static const char *hint_for(const struct reader *reader, struct span line)
{
    const yaml_parser_t *parser = &reader->parser;

    if (parser->error == YAML_READER_ERROR)
        return ": save the file as UTF-8 text";
    if ((parser->context && strstr(parser->context, "alias")) || span_find(line, SPAN(": @")))
        return ": put a value that starts with * or @ in quotes, as in cron: \"* * * * *\"";
    if (span_starts_with(line, SPAN("```")))
        return ": remove the lines with ``` around what was pasted";
    if (span_find(reader->bytes, SPAN(":\xc2\xa0")))
        return ": a colon is followed by a no-break space, so type a plain one there";
    if (strstr(parser->problem, "tab") || span_find(line, SPAN("\t")))
        return ": YAML is indented with spaces, not tabs";
    if (strstr(parser->problem, "mapping values"))
        return ": check the indentation, and put a value that holds \": \" in quotes";
    return "";
}

static int next_event(struct reader *reader)
{
    yaml_parser_t *parser = &reader->parser;

    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(parser, &reader->event))
        return 0;
    allocated((void *)parser->problem);

    size_t line = parser->error == YAML_READER_ERROR
                      ? line_of_offset(reader->bytes, parser->problem_offset)
                      : parser->problem_mark.line + 1;
    const char *hint = hint_for(reader, line_at(reader->bytes, line));
    if (!*hint && parser->context && parser->context_mark.line + 1 != line)
        return refuse(reader, line, "%s %s that starts on line %zu", parser->problem,
                      parser->context, parser->context_mark.line + 1);
    return refuse(reader, line, "%s%s", parser->problem, hint);
}

static int count_against_limits(struct reader *reader, size_t line, size_t weight, size_t height)
{
    reader->weight += weight;
    if (reader->level + height > reader->deepest)
        reader->deepest = reader->level + height;
    if (reader->deepest > MAX_LEVELS)
        return refuse(reader, line, "this is nested more than %d levels deep", MAX_LEVELS);
    if (reader->weight > MAX_WEIGHT)
        return refuse(reader, line, "with its aliases spelled out, the file is too large");
    return 0;
}

static int read_alias(struct reader *reader, struct node *node)
{
    struct node wanted = {.key = (char *)reader->event.data.alias.anchor};
    struct anchor **found = tfind(&wanted, &reader->anchors, compare_keys);
    size_t line = node->line;

    if (!found)
        return refuse(reader, line,
                      "no anchor &%s ends before this alias: if the * is text, add quotes",
                      wanted.key);
    *node = (*found)->node;
    node->key = NULL;
    node->line = line;
    return count_against_limits(reader, line, (*found)->weight, (*found)->height);
}

static int read_scalar(struct reader *reader, struct node *node)
{
    struct span text = {(char *)reader->event.data.scalar.value, reader->event.data.scalar.length};
    const char *tag = (char *)reader->event.data.scalar.tag;

    if (memchr(text.data, '\0', text.size))
        return refuse(reader, node->line, "a value cannot hold a NUL byte");
    if (tag && strcmp(tag, YAML_STR_TAG) != 0)
        return refuse(reader, node->line, "tags such as %s are not read: if it is text, add quotes",
                      tag);
    node->text = document_keep(reader->document, span_copy(text));
    node->is_plain = !tag && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    bool is_null = !text.size || span_equals(text, SPAN("~")) || !strcasecmp(node->text, "null");
    node->kind = node->is_plain && is_null ? NODE_NULL : NODE_SCALAR;
    return count_against_limits(reader, node->line, text.size, 0);
}

static void add_child(struct buffer *children, const struct node *child)
{
    buffer_add(children, (struct span){(const char *)child, sizeof *child});
}

/* Adds the member unless its key is taken, and then returns the member that took it. */
static const struct node *add_member(struct buffer *members, void **keys, const struct node *member)
{
    struct node **first = tfind(member, keys, compare_keys);
    if (first)
        return *first;
    allocated(
        tsearch(memcpy(allocate(1, sizeof *member), member, sizeof *member), keys, compare_keys));
    add_child(members, member);
    return NULL;
}

/* A mapping's own members win over merged ones, and those of an earlier source over a later. */
static int merge(struct reader *reader, const struct node *sources, struct buffer *members,
                 void **keys)
{
    bool is_list = sources->kind == NODE_LIST;

    for (size_t i = 0; i < (is_list ? sources->count : 1); i++) {
        const struct node *source = is_list ? &sources->children[i] : sources;
        if (source->kind != NODE_MAPPING)
            return refuse(reader, source->line, "<< takes a mapping, as in <<: *defaults");
        for (size_t j = 0; j < source->count; j++)
            add_member(members, keys, &source->children[j]);
    }
    return 0;
}

static int read_member(struct reader *reader, struct buffer *members, void **keys,
                       struct node *sources)
{
    struct node key, value;

    if (read_node(reader, &key) < 0)
        return -1;
    if (!key.text)
        return refuse(reader, key.line, "a key must be text: if { or [ is text, add quotes");
    if (next_event(reader) < 0 || read_node(reader, &value) < 0)
        return -1;
    value.key = key.text;
    value.line = key.line;

    const struct node *first = sources->key ? sources : NULL;
    if (!key.is_plain || strcmp(key.text, "<<") != 0)
        first = add_member(members, keys, &value);
    else if (!first)
        *sources = value;
    if (first)
        return refuse(reader, key.line, "\"%s\" is repeated: it is on line %zu too", key.text,
                      first->line);
    return 0;
}

static int read_item(struct reader *reader, struct buffer *items)
{
    struct node item;
    if (read_node(reader, &item) < 0)
        return -1;
    add_child(items, &item);
    return 0;
}

static int read_children(struct reader *reader, struct node *node, enum node_kind kind)
{
    yaml_event_type_t end = kind == NODE_LIST ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT;
    struct buffer children = {0};
    struct node sources = {0};
    void *keys = NULL;
    int status = 0;

    reader->level++;
    while (status == 0 && (status = next_event(reader)) == 0 && reader->event.type != end)
        status = kind == NODE_LIST ? read_item(reader, &children)
                                   : read_member(reader, &children, &keys, &sources);
    reader->level--;
    if (status == 0 && sources.key)
        status = merge(reader, &sources, &children, &keys);
    tdestroy(keys, free);

    node->kind = kind;
    node->count = children.size / sizeof *node;
    node->children = document_keep(reader->document, children.data);
    return status;
}

static const char *anchor_name(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (char *)event->data.scalar.anchor;
    return (char *)(event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                            : event->data.sequence_start.anchor);
}

static int read_value(struct reader *reader, struct node *node)
{
    if (reader->event.type == YAML_SCALAR_EVENT)
        return read_scalar(reader, node);
    return read_children(reader, node,
                         reader->event.type == YAML_MAPPING_START_EVENT ? NODE_MAPPING : NODE_LIST);
}

static int read_anchored(struct reader *reader, struct node *node)
{
    struct anchor *anchor = document_keep(reader->document, allocate(1, sizeof *anchor));
    const char *name = document_keep(reader->document, text_copy(anchor_name(&reader->event)));
    size_t weight_before = reader->weight, deepest_before = reader->deepest;

    reader->deepest = reader->level;
    if (read_value(reader, node) < 0)
        return -1;
    *anchor =
        (struct anchor){*node, reader->weight - weight_before, reader->deepest - reader->level};
    anchor->node.key = name;
    *(struct anchor **)allocated(tsearch(anchor, &reader->anchors, compare_keys)) = anchor;
    if (deepest_before > reader->deepest)
        reader->deepest = deepest_before;
    return 0;
}

/* Reads the node that the current event starts. */
static int read_node(struct reader *reader, struct node *node)
{
    *node = (struct node){.line = reader->event.start_mark.line + 1, .document = reader->document};
    if (count_against_limits(reader, node->line, NODE_WEIGHT, 0) < 0)
        return -1;
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, node);
    return anchor_name(&reader->event) ? read_anchored(reader, node) : read_value(reader, node);
}

static int read_stream(struct reader *reader)
{
    bool has_root = false;

    while (next_event(reader) == 0) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;

        size_t line = reader->event.start_mark.line + 1;
        struct node root;
        if (next_event(reader) < 0 || read_node(reader, &root) < 0)
            return -1;
        if (root.kind == NODE_NULL)
            continue;
        if (has_root)
            return refuse(reader, line, "a second document starts here: remove the ---");
        reader->document->root = root;
        has_root = true;
    }
    return -1;
}

static void free_nothing(UNUSED void *anchor)
{
}

struct document *document_parse(const char *path, struct span bytes, struct error *error)
{
    struct reader reader = {.bytes = bytes, .document = document_new(path), .error = error};

    if (!yaml_parser_initialize(&reader.parser))
        allocated(NULL);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)bytes.data, bytes.size);
    int status = read_stream(&reader);

    tdestroy(reader.anchors, free_nothing);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    if (status == 0)
        return reader.document;
    document_free(reader.document);
    return NULL;
}

/* Symbolic links stay as they are, so that a deploy that moves `current` is followed. */
static char *absolute_folder_of(const char *path)
{
    char *copy = text_copy(path), *here = get_current_dir_name();
    const char *folder = dirname(copy);
    char *absolute = *folder == '/' || !here    ? text_copy(folder)
                     : strcmp(folder, ".") == 0 ? text_copy(here)
                                                : text_format("%s/%s", here, folder);
    free(here);
    free(copy);
    return absolute;
}

struct document *document_new(const char *path)
{
    struct document *document = allocate(1, sizeof *document);

    document->path = document_keep(document, text_copy(path));
    document->folder = document_keep(document, absolute_folder_of(path));
    document->root = (struct node){.line = 1, .document = document};
    return document;
}

void document_free(struct document *document)
{
    if (!document)
        return;
    for (size_t i = 0; i < document->kept.size / sizeof(void *); i++)
        free(((void **)document->kept.data)[i]);
    buffer_free(&document->kept);
    free(document);
}

void *document_keep(struct document *document, void *memory)
{
    buffer_add(&document->kept, (struct span){(const char *)&memory, sizeof memory});
    return memory;
}

void document_prefix_error(const struct document *document, size_t line, struct error *error)
{
    if (document->is_generated)
        error_prefix(error, "%s", document->path);
    else
        error_prefix(error, "%s:%zu", document->path, line);
    error->status = EX_CONFIG;
}

const struct node *node_member(const struct node *mapping, const char *key)
{
    for (size_t i = 0; mapping && mapping->kind == NODE_MAPPING && i < mapping->count; i++)
        if (strcmp(mapping->children[i].key, key) == 0)
            return &mapping->children[i];
    return NULL;
}

static bool is_json_number(const char *text)
{
    return (*text == '-' || isdigit((unsigned char)*text)) && !scan_value(span_of(text), 1).problem;
}

static void add_json_scalar(struct buffer *out, const struct node *node)
{
    if (node->is_plain && (!strcasecmp(node->text, "true") || !strcasecmp(node->text, "false")))
        buffer_add(out, tolower((unsigned char)*node->text) == 't' ? SPAN("true") : SPAN("false"));
    else if (node->is_plain && is_json_number(node->text))
        buffer_add(out, span_of(node->text));
    else
        value_add_string(out, span_of(node->text));
}

void node_add_json(struct buffer *out, const struct node *node)
{
    bool is_mapping = node->kind == NODE_MAPPING;

    if (node->kind == NODE_NULL) {
        buffer_add(out, SPAN("null"));
        return;
    }
    if (node->kind == NODE_SCALAR) {
        add_json_scalar(out, node);
        return;
    }
    buffer_add_byte(out, is_mapping ? '{' : '[');
    for (size_t i = 0; i < node->count; i++) {
        if (i > 0)
            buffer_add_byte(out, ',');
        if (is_mapping) {
            value_add_string(out, span_of(node->children[i].key));
            buffer_add_byte(out, ':');
        }
        node_add_json(out, &node->children[i]);
    }
    buffer_add_byte(out, is_mapping ? '}' : ']');
}
/* NOLINTEND(misc-no-recursion) */
