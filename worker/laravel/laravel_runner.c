#include "worker/laravel/laravel_runner.h"

#include "worker/laravel/bridge_command.h"
#include "worker/laravel/bridge_protocol.h"
#include "worker/laravel/failed_exporter.h"
#include "worker/run/resident.h"

struct laravel_runner {
    struct resident base;
    struct runner_type type;
    struct failed_exporter *exporter;
};

static void interrupt(struct runner *base)
{
    struct handler *handler;
    TAILQ_FOREACH (handler, &((struct resident *)base)->handlers, entry)
        bridge_interrupt(handler);
}

static bool skips(const struct runner *base, const char *queue)
{
    const struct handler *handler;

    TAILQ_FOREACH (handler, &((const struct resident *)base)->handlers, entry) {
        if (handler->skipped_queues && handler->state == HANDLER_ACTIVE &&
            list_position(span_of(handler->skipped_queues), span_of(queue)) >= 0)
            return true;
    }
    return false;
}

static void export_failures(struct runner *base)
{
    exporter_wake(((struct laravel_runner *)base)->exporter);
}

static void forget_failure(struct runner *base, struct job *job)
{
    exporter_forget(((struct laravel_runner *)base)->exporter, job);
}

static void free_locks(struct runner *base, const struct job *job)
{
    exporter_free_locks(((struct laravel_runner *)base)->exporter, job);
}

static bool finish(struct runner *base)
{
    return exporter_finish(((struct laravel_runner *)base)->exporter);
}

static void kill_all(struct runner *base)
{
    resident_type.kill(base);
    exporter_kill(((struct laravel_runner *)base)->exporter);
}

static void free_runner(struct runner *base)
{
    exporter_free(((struct laravel_runner *)base)->exporter);
    resident_type.free(base);
}

struct runner *laravel_runner_new(const struct runner *base, struct handler_settings limits,
                                  struct store *store, const struct pool_settings *settings)
{
    struct laravel_runner *runner = allocate(1, sizeof *runner);
    struct forker *forker = settings->never_forks ? NULL : bridge_forker(base->guards, settings);

    limits.launcher = bridge_launcher_new(settings, bridge_work_mode(settings), forker);
    limits.memory_bytes = settings->memory_kill_bytes; /* PHP checks --memory itself */
    limits.linger_ms = settings->policy.timeout_ms;
    limits.protocol = &bridge_protocol;
    resident_init(&runner->base, base, &limits, (size_t)settings->min_handlers);
    runner->exporter = exporter_new(base, store, settings);
    runner->type = resident_type;
    runner->type.kill = kill_all;
    runner->type.free = free_runner;
    runner->type.interrupt = interrupt;
    runner->type.skips = skips;
    runner->type.confirm = bridge_confirm;
    runner->type.export_failures = export_failures;
    runner->type.forget_failure = forget_failure;
    runner->type.free_locks = free_locks;
    runner->type.finish = finish;
    runner->type.checks_tries = true;
    runner->base.base.type = &runner->type;
    return &runner->base.base;
}
