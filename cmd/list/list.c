#include "cmd/command.h"

#include "base/outfile.h"
#include "base/text.h"
#include "cmd/list/show.h"
#include "pmu/capture.h"
#include "render/terminal.h"

struct options {
	struct listing_request request;
	const struct pmu_spec *model;
	const char *capture;
	bool json;
};

enum {
	KEY_NAMES = 0x100,
	KEY_CAPTURE
};

static void check_options(const struct argp_state *state, const struct options *options)
{
	if (options->json && options->request.names_only)
		option_fail(state, "--json and --names are two formats: choose one");
	if (options->capture && !*options->capture)
		option_fail(state, "--capture needs a folder's name");
	if (options->capture && (options->model || options->json || options->request.names_only ||
				 options->request.globs.len))
		option_fail(
			state,
			"--capture saves the whole machine, and takes no glob, format or model");
}

/* perf's short names for two sections. As a plain word, "sw" would find only the switches. */
static const char *expand(const char *glob)
{
	if (text_equal_fold(glob, "hw"))
		return "hardware";
	return text_equal_fold(glob, "sw") ? "software" : glob;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->model;
		return 0;
	case 'j':
		options->json = true;
		return 0;
	case KEY_NAMES:
		options->request.names_only = true;
		return 0;
	case KEY_CAPTURE:
		options->capture = arg;
		return 0;
	case ARGP_KEY_ARG:
		strings_add(&options->request.globs, "%s", expand(arg));
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp list_argp = {
	.options =
		(const struct argp_option[]){{"json", 'j', NULL, 0, "Print JSON", 0},
					     {"names", KEY_NAMES, NULL, 0,
					      "Print one event a line, and nothing else", 0},
					     {"capture", KEY_CAPTURE, "DIR", 0,
					      "Save this machine's PMUs in DIR, for --sysroot", 0},
					     {0}},
	.parser = parse_option,
	.args_doc = "[GLOB]...",
	.doc = "Show the PMUs and their events.\v"
	       "A GLOB picks PMUs, events, or one of hardware, software and vendor. A plain word "
	       "also picks "
	       "the events that hold it.\n\n"
	       "Examples:\n  pmutool list '*miss*'\n  pmutool list --model centriq-l2 l2cache",
	.children =
		(const struct argp_child[]){{.argp = &model_argp}, {.argp = &sysroot_argp}, {0}},
};

static struct error *capture(const char *dir)
{
	size_t files = 0;

	TRY(capture_save(dir, &files));
	terminal_paragraph(stderr, "", "Saved %zu files. To use them: pmutool list --sysroot %s",
			   files, dir);
	return NULL;
}

static void show_names(const struct listing *listing, FILE *out)
{
	vec_each(section, listing) {
		vec_each(entry, section)
			terminal_line(out, STYLE_PLAIN, "%s", entry->spelling);
	}
}

static struct error *list(struct options *options)
{
	struct listing_request *request = &options->request;
	scoped(catalog_freep) struct catalog *catalog = command_catalog(options->model);
	scoped(listing_free) struct listing listing = {0};
	scoped(outfile_close) struct outfile out = {0};

	request->without_tracepoints =
		!request->globs.len && !request->names_only && !options->json;
	TRY(listing_make(catalog, request, &listing));
	TRY(outfile_open(&out, NULL, stdout));
	if (options->json)
		show_listing_json(&listing, &catalog->problems, out.stream);
	else if (request->names_only)
		show_names(&listing, out.stream);
	else
		show_listing_text(&listing, request->without_tracepoints, out.stream);
	TRY(outfile_commit(&out));
	vec_each(problem, &catalog->problems)
		command_warn("%s", *problem);
	if (!listing.len)
		command_warn("no PMU or event matches; 'pmutool list' alone shows them all");
	return NULL;
}

static int run(int argc, char **argv)
{
	struct options options = {0};

	command_parse(&list_argp, argc, argv, &options);

	struct error *error = options.capture ? capture(options.capture) : list(&options);

	strings_free(&options.request.globs);
	return command_status(error);
}

const struct command list_command = {"list", "Show the PMUs and their events", &list_argp,
				     STATUS_ERROR, run};
