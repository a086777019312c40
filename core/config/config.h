/*
 * queue.yaml: finding it, and reading its mappings with the option tables that flags use.
 * Every error is EX_CONFIG and starts with FILE:LINE. Every string lives as long as the document.
 */
#pragma once

#include "core/config/document.h"
#include "core/config/options.h"

#define DEFAULT_CONFIG "queue.yaml"

/* Reads the file of --config, else ./queue.yaml. With neither, `*config` is NULL. */
int config_open(const struct command_line *line, struct document **config, struct error *error);

/* Reads this file, and checks its top-level keys. Returns NULL on failure. */
struct document *config_load(const char *path, struct error *error);

/* Adds the bytes of a file of settings, which may be 16 MB long at most. */
int config_read_file(const char *path, struct buffer *bytes, struct error *error);

/* The same, for one that is open at its start. */
int config_read_open_file(int fd, const char *path, struct buffer *bytes, struct error *error);

/* Fails if anyone may write to the folder, where a default would pick up `what`. */
int config_trust_folder(const char *path, const char *what, struct error *error);

/* A top-level member; NULL if it is missing or empty, or if `config` is NULL. */
const struct node *config_section(const struct document *config, const char *key);

struct config_target {
    const struct option_table *table;
    void *fields;
};

/*
 * Reads each member of `mapping` as the option of that name in the first of `targets` (ending in a
 * zeroed one) that has it. Those in `own_keys` (ending in NULL, or NULL) are left to the caller,
 * and any other is an error. An option whose value name has a comma takes a list too, and one
 * whose value name is FILE, DIR or PROGRAM is relative to the file.
 */
int config_apply(const struct node *mapping, const struct config_target *targets,
                 const char *const *own_keys, struct error *error);

/* Fails unless it is a mapping with none but these keys, which end in NULL. */
int config_check_keys(const struct node *mapping, const char *const *keys, struct error *error);

/* Passes a mapping, or nothing at all. */
int config_expect_mapping(const struct node *node, struct error *error);

/* These return NULL on failure. */
const char *config_text(const struct node *node, struct error *error);
const char *config_path(const struct node *node, struct error *error);    /* absolute */
const char *config_program(const struct node *node, struct error *error); /* or a bare name */

/* Arguments that end in NULL: a list as it is, or a string as `/bin/sh -c STRING`. */
char **config_command(const struct node *node, struct error *error);

/* Puts "FILE:LINE: KEY: " before the error's message. */
void config_prefix_error(const struct node *node, struct error *error);

/* Sets such an error, and gives -1. */
#define config_fail(node, error, ...)                                                              \
    (error_set(error, EX_CONFIG, __VA_ARGS__), config_prefix_error(node, error), -1)
