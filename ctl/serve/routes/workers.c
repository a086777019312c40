/* Routes for the fleet of workers. */
#include "ctl/serve/routes/routes.h"
#include "ctl/views/worker.h"

static void add_worker(void *list, const struct fleet_worker *worker)
{
    json_array_append_new(list, worker_view(worker));
}

int answer_workers(struct exchange *exchange, struct error *error)
{
    return fleet_walk(exchange->store, add_worker, exchange_add_list(exchange, "workers"), error);
}

int answer_restart(struct exchange *exchange, struct error *error)
{
    return fleet_give_order(exchange->store, FLEET_RESTART, &(int64_t){0}, error);
}

int answer_down(struct exchange *exchange, struct error *error)
{
    return fleet_give_order(exchange->store, FLEET_DOWN, &(int64_t){0}, error);
}

int answer_up(struct exchange *exchange, struct error *error)
{
    return fleet_give_order(exchange->store, FLEET_UP, &(int64_t){0}, error);
}
