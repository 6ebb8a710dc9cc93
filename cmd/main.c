#include "cmd/command.h"

#include "base/library.h"
#include "base/nearest.h"
#include "base/outfile.h"
#include "base/pipe.h"
#include "base/text.h"
#include "cmd/complete/complete.h"
#include "cmd/habits.h"

#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

const char *argp_program_version = "pmutool " PMUTOOL_VERSION;

const struct command *const commands[] = {
	&list_command,    &stat_command,   &conflicts_command,
	&cpumask_command, &record_command, &top_command,
	&ebb_run_command, &report_command, NULL,
};

const struct command *command_find(const char *name)
{
	const struct command *const *command = commands;

	while (*command && !text_equal((*command)->name, name))
		command++;
	return *command;
}

static void out_of_memory(void)
{
	static const char text[] = "pmutool: out of memory\n"
				   "   hint: free some memory, or raise the limit (ulimit -v)\n";

	/* Not exit(), which would flush half of a result. */
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(argp_err_exit_status);
}

static void library_is_missing(struct error *error)
{
	const int status = command_status(error);

	fflush(stderr);
	_exit(status);
}

/*
 * A file that we open must not become descriptor 0, 1 or 2 because those were closed. The
 * stand-ins refuse reads and writes, and the measured command finds them closed again.
 */
static void reserve_standard_descriptors(void)
{
	int fd = -1;

	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	closep(&fd);
}

static void print_usage(FILE *out)
{
	fputs("Usage: pmutool COMMAND [OPTION]... [ARG]...\n"
	      "Count and sample hardware events, with their conflicts planned for.\n\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
	fputs("\n'pmutool COMMAND --help' gives its options, and 'man pmutool' the manual.\n"
	      "'pmutool --version' gives the version.\n",
	      out);
}

static struct error *print_about(bool version)
{
	scoped(outfile_close) struct outfile out = {0};

	outfile_borrow(&out, stdout, 0);
	if (version)
		fprintf(out.stream, "%s\n", argp_program_version);
	else
		print_usage(out.stream);
	return outfile_flush(&out);
}

static struct error *unknown_command(const char *name)
{
	struct nearest nearest = {.wanted = name};

	if (*name == '-')
		return error_hint(error_new(ERROR_INPUT, "'%.80s' comes before any command", name),
				  "put options after it, as in 'pmutool list --json'");
	for (const struct command *const *command = commands; *command; command++)
		nearest_offer(&nearest, (*command)->name, (*command)->name);

	scoped(freep) char *hint = nearest_finish(&nearest, "'pmutool --help' shows the commands");

	return error_hint(error_new(ERROR_INPUT, "unknown command '%.80s'", name), "%s",
			  habit_hint("", name) ?: hint);
}

static int run(int argc, char **argv)
{
	const struct command *command = command_find(argv[0]);

	if (!command)
		return command_status(unknown_command(argv[0]));
	argp_err_exit_status = command->failure_status;
	/* Only the widths of characters follow the locale: numbers never do. */
	setlocale(LC_CTYPE, "");

	scoped(freep) char *name = xasprintf("pmutool %s", command->name);

	argv[0] = name;
	return command->run(argc, argv);
}

int main(int argc, char **argv)
{
	argp_err_exit_status = STATUS_ERROR;
	mem_on_exhausted(out_of_memory);
	library_on_missing(library_is_missing);
	reserve_standard_descriptors();
	stdout = pipe_guard(stdout);
	stderr = pipe_guard(stderr);
	setvbuf(stderr, NULL, _IONBF, 0);
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_ERROR;
	}
	if (text_equal(argv[1], "__complete"))
		return complete_main(argc - 2, argv + 2);
	if (text_equal(argv[1], "--version") || text_equal(argv[1], "-V"))
		return command_status(print_about(true));
	if (text_equal(argv[1], "help") && argc > 2)
		return run(2, (char *[]){argv[2], (char[]){"--help"}, NULL});
	if (text_equal(argv[1], "help") || text_equal(argv[1], "--help") ||
	    text_equal(argv[1], "-h"))
		return command_status(print_about(false));
	return run(argc - 1, argv + 1);
}
