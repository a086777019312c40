/* Which jobs the API may push. Each check fails with EX_NOPERM. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Release with accept_list_free. */
struct accept_list {
    char **patterns; /* ends in NULL; NULL for none */
    size_t count;
    bool is_for_laravel; /* where any bare word may be the name of a class */
};

/* An option_reader: adds the patterns between the commas of `text` to a struct accept_list. */
int accept_list_read(const char *text, void *field, struct error *error);
void accept_list_free(struct accept_list *list);

bool accept_spells_out(const struct accept_list *list, struct span name);
int accept_check_name(const struct accept_list *list, struct span name, struct error *error);

/* Refuses valid JSON that Laravel would take for an object job's, whatever the job's name. */
int accept_check_data(struct span data, struct error *error);
