#include "cmd/command.h"

#include "arch/models.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "render/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

int command_status(struct error *error)
{
	if (!error)
		return 0;
	terminal_paragraph(stderr, "pmutool: ", "%s", error->message);
	if (error->hint)
		terminal_paragraph(stderr, "   hint: ", "%s", error->hint);
	error_free(error);
	return argp_err_exit_status;
}

void command_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	terminal_paragraph(stderr, "pmutool: ", "warning: %s", text);
}

void command_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	const error_t errnum = argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, input);

	if (errnum)
		exit(command_status(error_errno(errnum, "cannot read the options")));
}

void option_fail(const struct argp_state *state, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);

	struct error *error = error_new(ERROR_INPUT, "%s", text);

	free(text);
	exit(command_status(error_hint(error, "see '%s --help'", state->name)));
}

uint64_t option_number(const struct argp_state *state, const char *option, const char *text,
		       uint64_t least, uint64_t most)
{
	uint64_t value = 0;

	if (!number_parse(text, &value) || value < least || value > most)
		option_fail(state,
			    "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    option, least, most, text);
	return value;
}

unsigned int option_choice(const struct argp_state *state, const char *option, const char *text,
			   const char *choices)
{
	const char *at = choices;

	for (unsigned int index = 0; *at; index++) {
		const size_t len = strcspn(at, "|");

		if (len == strlen(text) && strncmp(at, text, len) == 0)
			return index;
		at += len + (at[len] == '|');
	}
	option_fail(state, "%s takes %s, not '%s'", option, choices, text);
}

#define MODEL_NAMES "centriq-l2, power8, power9 or power10"

enum {
	KEY_SYSROOT = 0x1000,
	KEY_MODEL
};

static struct error *use_sysroot(const char *dir, const char *source)
{
	scoped(freep) char *sys = xasprintf("%s/sys", dir);
	scoped(freep) char *proc = xasprintf("%s/proc", dir);

	if (access(sys, X_OK) && access(proc, X_OK))
		return error_hint(error_errno(errno, "%s: cannot use %s", source, sys),
				  "name a folder that holds sys/, such as 'pmutool list --capture "
				  "DIR' makes");
	sysroot_set(dir);
	return NULL;
}

static error_t parse_sysroot(int key, char *arg, struct argp_state *state)
{
	const char *inherited = getenv("PMUTOOL_SYSROOT");
	struct error *error = NULL;

	if (key == KEY_SYSROOT) {
		error = use_sysroot(arg, "--sysroot");
		state->hook = arg;
	} else if (key == ARGP_KEY_SUCCESS && !state->hook && inherited && *inherited) {
		error = use_sysroot(inherited, "PMUTOOL_SYSROOT");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	if (error)
		exit(command_status(error));
	return 0;
}

const struct argp sysroot_argp = {
	.options =
		(const struct argp_option[]){{"sysroot", KEY_SYSROOT, "DIR", 0,
					      "Read DIR/sys and DIR/proc, not this machine's", 0},
					     {0}},
	.parser = parse_sysroot,
};

const struct pmu_spec *command_find_model(const char *name)
{
	const struct pmu_spec *const *spec = model_specs;

	while (*spec && !text_equal_fold((*spec)->model, name))
		spec++;
	return *spec;
}

static error_t parse_model(int key, char *arg, struct argp_state *state)
{
	const struct pmu_spec **model = state->input;

	if (key != KEY_MODEL)
		return ARGP_ERR_UNKNOWN;
	*model = command_find_model(arg);
	if (!*model)
		option_fail(state, "--model takes " MODEL_NAMES ", not '%s'", arg);
	return 0;
}

const struct argp model_argp = {
	.options =
		(const struct argp_option[]){
			{"model", KEY_MODEL, "MODEL", 0,
			 "Use a built-in PMU, not this machine's: " MODEL_NAMES, 0},
			{0}},
	.parser = parse_model,
};

struct catalog *command_catalog(const struct pmu_spec *model)
{
	return catalog_new(model, model_specs);
}
