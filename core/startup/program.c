#include "core/startup/program.h"

#include "core/cli/interruption.h"
#include "core/daemon/log.h"

int program_main(const struct command_syntax *syntax, int argc, char **argv, program_body *body)
{
    struct command_line line;
    struct error error = {0};

    command_line_parse(syntax, argc, argv, &line);
    struct event_base *base = loop_new();
    int status = body(&line, base, &error);

    log_close();
    event_base_free(base);
    command_line_free(&line);
    if (status != 0 && *error.message)
        error_report(&error);
    interruption_reraise();
    return status == 0 ? EX_OK : error.status;
}
