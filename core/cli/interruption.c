#include "core/cli/interruption.h"

#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interruption;
static volatile sig_atomic_t is_from_terminal;

static void note_interruption(int signal, siginfo_t *info, UNUSED void *context)
{
    interruption = signal;
    is_from_terminal = info->si_code == SI_KERNEL;
}

void interruption_catch(void)
{
    struct sigaction action = {.sa_sigaction = note_interruption,
                               .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_RESTART};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool interruption_is_pending(void)
{
    return interruption != 0;
}

int interruption_fail(struct error *error)
{
    return fail(error, EX_SIGNAL_BASE + interruption, "interrupted");
}

void interruption_reraise(void)
{
    if (!is_from_terminal)
        return;
    fflush(stdout);
    signal(interruption, SIG_DFL);
    raise(interruption);
}
