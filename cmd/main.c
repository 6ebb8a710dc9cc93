#include "cmd/command.h"

#include "base/outfile.h"
#include "base/text.h"
#include "render/terminal.h"

#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#pragma weak list_command
#pragma weak stat_command
#pragma weak conflicts_command
#pragma weak cpumask_command
#pragma weak ebb_run_command
#pragma weak report_command

const char *argp_program_version = "pmutool " PMUTOOL_VERSION;

const struct command *const commands[] = {
	&list_command,   &stat_command, &conflicts_command, &cpumask_command, &ebb_run_command,
	&report_command, NULL,
};

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	for (size_t i = 0; argc > 1 && i < 6; i++) {
		if (commands[i] && text_equal(commands[i]->name, argv[1])) {
			scoped(freep) char *name = xasprintf("pmutool %s", argv[1]);

			argv[1] = name;
			argp_err_exit_status = commands[i]->failure_status;
			return commands[i]->run(argc - 1, argv + 1);
		}
	}
	return STATUS_ERROR;
}
