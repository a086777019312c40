/* A YAML file as a tree that knows its lines. Aliases and merge keys (`<<`) are resolved. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum node_kind {
    NODE_NULL, /* nothing, `~` or `null` */
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAPPING,
};

struct node {
    enum node_kind kind;
    bool is_plain;    /* a scalar with no quotes or tag, so perhaps a number or a boolean */
    size_t line;      /* of the key, for a mapping's member */
    const char *key;  /* for a mapping's member, where no two are alike */
    const char *text; /* a scalar's: UTF-8 with no NUL */
    const struct node *children;
    size_t count;
    struct document *document;
};

struct document {
    const char *path;
    const char *folder; /* absolute */
    bool is_generated;  /* from the file at `path`, whose lines it does not know */
    struct node root;
    struct buffer kept;
};

/* `bytes` are the file at `path`, in UTF-8 or UTF-16. Returns NULL on failure. */
struct document *document_parse(const char *path, struct span bytes, struct error *error);

/* A document with no nodes, for a file of another format to keep its strings in. */
struct document *document_new(const char *path);

/* Frees the nodes, and all that was kept. */
void document_free(struct document *document);

/* Has `memory` freed with the document, and returns it. */
void *document_keep(struct document *document, void *memory);

/* Makes the error one of configuration, with "FILE:LINE: " before its message. */
void document_prefix_error(const struct document *document, size_t line, struct error *error);

/* NULL if there is no such member, or no such mapping. */
const struct node *node_member(const struct node *mapping, const char *key);

/* Adds the node as JSON. Plain scalars that JSON reads as numbers or booleans stay so. */
void node_add_json(struct buffer *out, const struct node *node);
