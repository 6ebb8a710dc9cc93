#include "cmd/command.h"

#include "arch/models.h"
#include "base/intern.h"
#include "base/nearest.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "cmd/habits.h"
#include "cmd/option_list.h"
#include "pmu/standin.h"
#include "render/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
	KEY_SYSROOT = 0x1000,
	KEY_TABLES,
	KEY_MODEL,
	KEY_USAGE,
};

static const char *tables_chosen;
static const char *running; /* "pmutool NAME" */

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

static const char *running_name(void)
{
	return text_after(running, "pmutool ");
}

static _Noreturn void fail_usage(const char *name, struct error *error)
{
	exit(command_status(error->hint ? error : error_hint(error, "see '%s --help'", name)));
}

static error_t parse_help(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	if (key == 'V')
		puts(argp_program_version);
	else if (key == '?' || key == 'h' || key == KEY_USAGE)
		argp_help(state->root_argp, stdout,
			  key == KEY_USAGE ? ARGP_HELP_USAGE : ARGP_HELP_STD_HELP, state->name);
	else
		return ARGP_ERR_UNKNOWN;
	exit(0);
}

/* argp's own would print nothing, since it is told to leave the errors to us. */
static const struct argp help_argp = {
	.options = (const struct argp_option[]){{"help", '?', NULL, 0, "Give this help list", -1},
						{NULL, 'h', NULL, OPTION_HIDDEN, NULL, 0},
						{"usage", KEY_USAGE, NULL, 0,
						 "Give a short usage message", 0},
						{"version", 'V', NULL, 0, "Print the version", 0},
						{0}},
	.parser = parse_help,
};

void command_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	const struct argp whole = {
		.children = (const struct argp_child[]){{.argp = argp}, {.argp = &help_argp}, {0}}};

	running = argv[0];
	command_use_tables(getenv("PMUTOOL_TABLES"));

	const error_t errnum = argp_parse(&whole, argc, argv,
					  ARGP_IN_ORDER | ARGP_NO_ERRS | ARGP_NO_HELP, NULL, input);

	if (!errnum)
		return;

	scoped(option_list_free) struct option_list options = {0};

	option_list_gather(&whole, &options);
	fail_usage(running,
		   (errnum == EINVAL ? option_list_check(&options, running_name(), argv + 1) : NULL)
			   ?: error_errno(errnum, "cannot read the options"));
}

struct error *command_hint_habit(struct error *error, const char *option, const char *word)
{
	scoped(freep) char *both = xasprintf("%s=%s", option, word);
	const char *hint = habit_hint(running_name(), both);

	return hint ? error_hint(error, "%s", hint) : error;
}

void option_fail(const struct argp_state *state, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);

	struct error *error = error_new(ERROR_INPUT, "%s", text);

	free(text);
	fail_usage(state->name, error);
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

void option_ids(const struct argp_state *state, const char *option, const char *text,
		uint64_t least, struct indexes *ids)
{
	scoped(strings_free) struct strings words = {0};
	const size_t before = ids->len;

	strings_split(&words, text, ", \t\r\n");
	vec_each(word, &words) {
		if (**word)
			vec_push(ids, option_number(state, option, *word, least, INT32_MAX));
	}
	if (ids->len == before)
		option_fail(state,
			    "%s was given no id; if pidof or pgrep made the list, it found nothing",
			    option);
}

unsigned int option_choice(const struct argp_state *state, const char *option, const char *text,
			   const char *choices)
{
	const char *at = choices;
	const char *wanted = habit_synonym(option, text);

	for (unsigned int index = 0; *at; index++) {
		const size_t len = strcspn(at, "|");

		if (len == strlen(wanted) && strncmp(at, wanted, len) == 0)
			return index;
		at += len + (at[len] == '|');
	}
	fail_usage(state->name, command_hint_habit(error_new(ERROR_INPUT, "%s takes %s, not '%s'",
							     option, choices, text),
						   option, text));
}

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

void command_use_tables(const char *dir)
{
	tables_chosen = dir && *dir ? dir : NULL;
	vendor_use(tables_chosen);
}

const char *command_typed_tables(void)
{
	return tables_chosen == getenv("PMUTOOL_TABLES") ? NULL : tables_chosen;
}

/* Tables that were asked for by name must be there, even if no event turns out to need them. */
static void require_tables(void)
{
	const struct error *trouble = vendor_trouble();

	if (trouble)
		exit(command_status(
			error_hint(error_new(trouble->kind, "%s", trouble->message), "%s",
				   trouble->hint ?: "check --tables and PMUTOOL_TABLES")));
}

static error_t parse_tables(int key, char *arg, struct argp_state *state)
{
	if (key == KEY_TABLES && !*arg)
		option_fail(state, "--tables needs a folder's name");
	else if (key == KEY_TABLES)
		command_use_tables(arg);
	else if (key == ARGP_KEY_END && tables_chosen)
		require_tables();
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp tables_argp = {
	.options =
		(const struct argp_option[]){
			{"tables", KEY_TABLES, "DIR", 0,
			 "Read the vendor tables from DIR, which is like perf's pmu-events/arch",
			 0},
			{0}},
	.parser = parse_tables,
};

const struct pmu_spec *command_find_model(const char *name)
{
	const struct pmu_spec *const *spec = model_specs;

	while (*spec && !text_equal_fold((*spec)->model, name))
		spec++;
	return *spec ?: standin_for(name);
}

struct strings command_model_names(void)
{
	const struct vendor_cpus *cpus = vendor_cpus();
	scoped(intern_free) struct intern seen = {0};
	struct strings names = {0};

	for (const struct pmu_spec *const *spec = model_specs; *spec; spec++)
		intern_add_text(&seen, (*spec)->model);
	vec_each(cpu, cpus)
		intern_add_text(&seen, cpu->name);
	vec_each(key, &seen.keys)
		vec_push(&names, xstrdup(key->bytes));
	strings_sort(&names);
	return names;
}

static struct error *unknown_model(const char *name)
{
	scoped(strings_free) struct strings names = command_model_names();
	const struct error *trouble = vendor_trouble();
	struct error *error =
		error_new(ERROR_NOT_FOUND, "--model: there is no model '%.80s'", name);
	struct nearest nearest = {.wanted = name};

	vec_each(each, &names)
		nearest_offer(&nearest, *each, *each);

	scoped(freep) char *hint = nearest_finish(&nearest, "'pmutool list --models' shows them");

	if (trouble)
		return error_hint(error, "%s (%s: %s)", hint, trouble->message,
				  trouble->hint ?: "try again");
	return error_hint(error, "%s", hint);
}

/* The name is looked up last, since a --tables may follow it. */
static error_t parse_model(int key, char *arg, struct argp_state *state)
{
	const struct pmu_spec **model = state->input;

	if (key == KEY_MODEL) {
		state->hook = arg;
	} else if (key == ARGP_KEY_END && state->hook) {
		*model = command_find_model(state->hook);
		if (!*model)
			exit(command_status(unknown_model(state->hook)));
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp model_argp = {
	.options = (const struct argp_option[]){{"model", KEY_MODEL, "MODEL", 0,
						 "Use the PMU of a processor such as power9 or "
						 "icelakex, not this machine's",
						 0},
						{0}},
	.parser = parse_model,
	.children = (const struct argp_child[]){{.argp = &tables_argp}, {0}},
};

struct catalog *command_catalog(const struct pmu_spec *model)
{
	return catalog_new(model, model_specs);
}
