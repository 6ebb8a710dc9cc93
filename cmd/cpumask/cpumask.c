#include "cmd/command.h"

#include "base/outfile.h"
#include "cmd/cpumask/owners.h"
#include "cmd/cpumask/percpu.h"

struct cpumask_options {
	struct strings names;
	const char *vmlinux;
	bool json, watch, percpu;
};

enum {
	KEY_PERCPU = 0x100,
	KEY_VMLINUX
};

static void check_options(const struct argp_state *state, const struct cpumask_options *options)
{
	if (options->percpu && options->names.len > 1)
		option_fail(state, "--percpu shows one symbol at a time");
	if (options->percpu && options->watch)
		option_fail(state, "--watch follows PMUs, and does not go with --percpu");
	if (options->vmlinux && !options->percpu)
		option_fail(state, "--vmlinux only serves --percpu");
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct cpumask_options *options = state->input;

	switch (key) {
	case 'j':
		options->json = true;
		return 0;
	case 'w':
		options->watch = true;
		return 0;
	case KEY_VMLINUX:
		options->vmlinux = arg;
		return 0;
	case KEY_PERCPU:
	case ARGP_KEY_ARG:
		options->percpu |= key == KEY_PERCPU;
		if (arg)
			strings_add(&options->names, "%s", arg);
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp cpumask_argp = {
	.options =
		(const struct argp_option[]){
			{"json", 'j', NULL, 0, "Print JSON", 0},
			{"watch", 'w', NULL, 0, "Go on to print each change of owner, until Ctrl-C",
			 0},
			{"percpu", KEY_PERCPU, "SYMBOL", OPTION_ARG_OPTIONAL,
			 "Show each CPU's copy of a per-CPU kernel variable, or just the layout",
			 0},
			{"vmlinux", KEY_VMLINUX, "FILE", 0,
			 "Take symbols and their types from this image of the running kernel", 0},
			{0}},
	.parser = parse_option,
	.args_doc = "[PMU]...\n--percpu [SYMBOL]",
	.doc = "Show each PMU's owner CPUs, and the CPUs that each one stands for.\v"
	       "Examples:\n  pmutool cpumask l2cache_0\n  pmutool cpumask --percpu process_counts",
	.children = (const struct argp_child[]){{.argp = &sysroot_argp}, {0}},
};

static struct error *choose(struct catalog *catalog, const struct strings *names,
			    struct pmu_list *pmus)
{
	scoped(pmu_list_free) struct pmu_list named = {0};

	TRY(catalog_load(catalog));
	vec_each(name, names)
		TRY(catalog_match(catalog, *name, &named));
	vec_each(pmu, &catalog->pmus) {
		bool chosen = !names->len;

		vec_each(each, &named)
			chosen |= *each == *pmu;
		if (chosen)
			vec_push(pmus, *pmu);
	}
	vec_each(problem, &catalog->problems)
		command_warn("%s", *problem);
	if (!pmus->len)
		command_warn("sysfs has no PMU: the kernel may lack CONFIG_PERF_EVENTS");
	return NULL;
}

static struct error *show_pmus(const struct cpumask_options *options)
{
	scoped(catalog_freep) struct catalog *catalog = command_catalog(NULL);
	scoped(pmu_list_free) struct pmu_list pmus = {0};
	scoped(owners_free) struct owners owners = {0};
	scoped(outfile_close) struct outfile out = {0};

	TRY(choose(catalog, &options->names, &pmus));
	if (options->watch)
		return owners_watch(&pmus, options->json);
	TRY(owners_read(&pmus, &owners));
	outfile_borrow(&out, stdout, 0);
	if (options->json) {
		scoped(json_freep) json *document = owners_json(&owners);

		json_print(document, out.stream);
	} else {
		owners_print(&owners, out.stream);
	}
	return outfile_flush(&out);
}

static int run(int argc, char **argv)
{
	struct cpumask_options options = {0};

	command_parse(&cpumask_argp, argc, argv, &options);

	const char *symbol = options.names.len ? options.names.at[0] : NULL;
	struct error *error = options.percpu ? percpu_show(symbol, options.vmlinux, options.json)
					     : show_pmus(&options);

	strings_free(&options.names);
	return command_status(error);
}

const struct command cpumask_command = {
	"cpumask", "Show which CPU owns each PMU, or a per-CPU variable's copies", &cpumask_argp,
	STATUS_ERROR, run};
