/* Routes for the fleet of workers. */
#include "core/store/fleet/fleet.h"
#include "ctl/serve/exchange.h"

static void add_worker(void *owner, const struct fleet_worker *worker)
{
    struct buffer *out = owner;

    json_open(out, NULL, '{');
    json_add_count(out, "silence_ms", worker->silence_ms);
    json_add_flag(out, "is_silent", worker->is_silent);
    json_begin(out, "presence");
    worker_status_add_json(out, &worker->worker_status);
    json_close(out, '}');
}

int answer_workers(struct exchange *exchange, struct error *error)
{
    json_open(exchange->out, "workers", '[');
    int status = fleet_walk(exchange->store, add_worker, exchange->out, error);
    json_close(exchange->out, ']');
    return status;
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
