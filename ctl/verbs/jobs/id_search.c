#include "ctl/verbs/jobs/id_search.h"

#include <stdlib.h>

static int look_in_chosen_queues(const struct invocation *call, const struct lookup *lookup,
                                 struct error *error)
{
    char **names = chosen_queues(call, NULL, error);
    int status = names ? lookup_run(call->store, names, lookup, error) : -1;

    texts_free(names);
    return status;
}

struct id_search id_search_begin(const struct invocation *call, unsigned kinds)
{
    struct id_search search = {call, kinds,
                               .ids = allocate(call->operand_count, sizeof *search.ids)};

    for (size_t i = 0; i < call->operand_count; i++)
        search.ids[i].id = call->operands[i];
    return search;
}

int id_search_run(struct id_search *search, lookup_visitor *visit, struct error *error)
{
    const struct lookup lookup = {search->kinds, search->ids, search->call->operand_count, visit,
                                  search};
    return look_in_chosen_queues(search->call, &lookup, error);
}

int id_search_finish(struct id_search *search, const char *participle, int status,
                     struct error *error)
{
    struct buffer missing = {0};
    bool wants_failed = search->kinds & ID_FAILED;
    bool is_any_found = search->acted_count > 0;

    for (size_t i = 0; i < search->call->operand_count; i++) {
        is_any_found |= search->ids[i].is_found;
        if (!search->ids[i].is_found)
            buffer_printf(&missing, " %s", search->ids[i].id);
    }
    if (is_any_found)
        print_count(search->call, search->acted_count, participle);
    if (status == 0 && missing.size > 0)
        status = fail(error, EX_CHECK_FAILED,
                      "no %s job has the id%s: `queue-ctl %s` lists those that there are",
                      wants_failed ? "failed" : "waiting or running", buffer_text(&missing),
                      wants_failed ? "failed" : "jobs");
    buffer_free(&missing);
    free(search->ids);
    return status;
}

int look_up_operand(const struct invocation *call, unsigned kinds, lookup_visitor *visit,
                    void *owner, struct error *error)
{
    struct sought_id sought = {.id = *call->operands};
    const struct lookup lookup = {kinds, &sought, 1, visit, owner};

    return look_in_chosen_queues(call, &lookup, error) < 0 ? -1 : sought.is_found;
}
