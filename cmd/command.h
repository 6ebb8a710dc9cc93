/*
 * A subcommand has a folder here, and does three things: it parses its options into a request,
 * calls the library, and prints what comes back. Options are argp tables, from which --help and
 * completion are made too. Only this layer prints or chooses an exit status. This header has what
 * they share.
 */
#pragma once

#include "base/error.h"
#include "pmu/catalog.h"

#include <argp.h>

enum {
	STATUS_ERROR = 2,         /* of the commands that run nothing */
	STATUS_OWN_FAILURE = 125, /* of those that pass on a program's status */
};

/*
 * Completion and a test of the manual read `argp`, and go by each option's argument name: EVENTS,
 * MODEL, FILE, LIB.so, BEFORE, DIR, PID, or the choices themselves as "a|b|c".
 */
struct command {
	const char *name;
	const char *summary;
	const struct argp *argp;
	int failure_status;
	/* Gives the exit status. argv[0] is "pmutool NAME". */
	int (*run)(int argc, char **argv);
};

extern const struct command list_command, stat_command, conflicts_command, cpumask_command,
	record_command, top_command, ebb_run_command, report_command;

/* NULL-ended. */
extern const struct command *const commands[];

/* These give NULL for an unknown name. */
const struct command *command_find(const char *name);
const struct pmu_spec *command_find_model(const char *name);

/* All that command_find_model() knows, in order. The caller frees them. */
struct strings command_model_names(void);

/* Prints an error and frees it. Gives the running command's failure status, or 0 for NULL. */
int command_status(struct error *error);

/* One line on standard error. */
__attribute__((format(printf, 1, 2))) void command_warn(const char *format, ...);

/*
 * Parses in order, so that a parser can stop at the first plain argument and take the rest. It
 * exits after --help, and with the failure status after a usage error.
 */
void command_parse(const struct argp *argp, int argc, char **argv, void *input);

/*
 * For an error about a word that followed an option. If perf or likwid gives the two another
 * meaning, as with "top -d 2", that becomes the hint. It returns the error.
 */
struct error *command_hint_habit(struct error *error, const char *option, const char *word);

/* For option parsers: each exits with a usage error if the argument is bad. */
__attribute__((format(printf, 2, 3))) _Noreturn void option_fail(const struct argp_state *state,
								 const char *format, ...);
uint64_t option_number(const struct argp_state *state, const char *option, const char *text,
		       uint64_t least, uint64_t most);
/* Adds the ids in a list with commas or white space between them, as pidof and pgrep print it. */
void option_ids(const struct argp_state *state, const char *option, const char *text,
		uint64_t least, struct indexes *ids);
/* The index of the text in "a|b|c". */
unsigned int option_choice(const struct argp_state *state, const char *option, const char *text,
			   const char *choices);

/* Child parsers. --model includes --tables, and its input is a `const struct pmu_spec **`. */
extern const struct argp sysroot_argp, tables_argp, model_argp;

/* What --tables does. NULL or "" means the installed ones. */
void command_use_tables(const char *dir);
/* The argument of --tables, or NULL. */
const char *command_typed_tables(void);

/* A catalog of the model, or of sysfs if that is NULL, which knows the other models' names. */
struct catalog *command_catalog(const struct pmu_spec *model);
