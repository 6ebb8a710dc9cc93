#include "cmd/command.h"

#include "arch/models.h"
#include "base/outfile.h"
#include "base/text.h"
#include "cmd/habits.h"
#include "cmd/list/show.h"
#include "pmu/advice.h"
#include "pmu/capture.h"
#include "pmu/terms.h"
#include "render/terminal.h"

struct list_options {
	struct listing_request request;
	const struct pmu_spec *model;
	const char *capture;
	bool json, verbose, models, metrics;
};

enum {
	KEY_NAMES = 0x100,
	KEY_CAPTURE,
	KEY_SEARCH,
	KEY_MODELS,
	KEY_METRICS,
	KEY_DETAILS,
};

static void check_options(const struct argp_state *state, const struct list_options *options)
{
	const bool selects = options->request.globs.len || options->request.words.len;

	if (options->json && options->request.names_only)
		option_fail(state, "--json and --names are two formats: choose one");
	if (options->capture && !*options->capture)
		option_fail(state, "--capture needs a folder's name");
	if (options->capture && (options->model || options->json || options->request.names_only ||
				 selects || options->models || options->metrics))
		option_fail(
			state,
			"--capture saves the whole machine, and takes no glob, format or model");
	if (options->models && (selects || options->model))
		option_fail(state, "--models shows them all, and takes no glob, search or model");
	if (options->models && options->metrics)
		option_fail(state, "--models and --metrics are two lists: choose one");
}

/* perf's short names for two sections. As a plain word, "sw" would find only the switches. */
static const char *expand(const char *glob)
{
	if (text_equal_fold(glob, "hw"))
		return "hardware";
	return text_equal_fold(glob, "sw") ? "software" : glob;
}

/* perf's names for what --metrics shows. */
static bool means_metrics(const char *word)
{
	return text_equal(word, "metric") || text_equal(word, "metrics") ||
	       text_equal(word, "metricgroup") || text_equal(word, "metricgroups");
}

static void add_words(const struct argp_state *state, const char *text, struct strings *words)
{
	if (!text[strspn(text, " ")])
		option_fail(state, "--search needs a word");
	while (*(text += strspn(text, " "))) {
		vec_push(words, xstrndup(text, strcspn(text, " ")));
		text += strcspn(text, " ");
	}
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct list_options *options = state->input;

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
	case 'v':
	case KEY_DETAILS:
		options->verbose = true;
		return 0;
	case KEY_SEARCH:
		add_words(state, arg, &options->request.words);
		return 0;
	case KEY_MODELS:
		options->models = true;
		return 0;
	case KEY_METRICS:
		options->metrics = true;
		return 0;
	case KEY_CAPTURE:
		options->capture = arg;
		return 0;
	case ARGP_KEY_ARG:
		if (means_metrics(arg))
			options->metrics = true;
		else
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
		(const struct argp_option[]){
			{"json", 'j', NULL, 0, "Print JSON", 0},
			{"search", KEY_SEARCH, "WORD", 0,
			 "Show only the events with WORD in their name or description", 0},
			{"long-desc", 'v', NULL, 0,
			 "Show all that the vendor tables say, such as a metric's formula", 0},
			{"details", KEY_DETAILS, NULL, OPTION_ALIAS, NULL, 0},
			{"metrics", KEY_METRICS, NULL, 0,
			 "Show metrics and their groups, not events", 0},
			{"models", KEY_MODELS, NULL, 0, "Show the names that --model takes", 0},
			{"names", KEY_NAMES, NULL, 0, "Print one event a line, and nothing else",
			 0},
			{"capture", KEY_CAPTURE, "DIR", 0,
			 "Save this machine's PMUs in DIR, for --sysroot", 0},
			{0}},
	.parser = parse_option,
	.args_doc = "[GLOB]...",
	.doc = "Show the PMUs and their events.\v"
	       "A GLOB picks PMUs, topics, events, or one of hardware, software and vendor. A "
	       "plain "
	       "word also picks the events that hold it, and a raw code those that have it.\n\n"
	       "Examples:\n  pmutool list '*miss*'\n  pmutool list --model power9 --search 'tlb "
	       "miss'\n"
	       "  pmutool list --model power9 r300fc\n"
	       "  pmutool list --model power9 --metrics -v cpi_breakdown",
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

/* A raw code must have a digit here, or "read" would be taken for the code 0xead. */
static struct error *find_codes(struct catalog *catalog, struct listing_request *request)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};
	uint64_t code = 0;

	TRY(catalog_cores(catalog, &cores));
	vec_each(glob, &request->globs) {
		if (strpbrk(*glob, "0123456789") && terms_parse_raw(*glob, &code))
			vec_push(&request->codes, code);
	}
	return NULL;
}

static bool core_refuses(const struct pmu *core, const struct entry *entry)
{
	const struct model *model = model_find(core);
	struct event event = {.name = entry->name, .pmu = core, .type = entry->type};

	memcpy(event.config, entry->config, sizeof(event.config));
	return model && error_discard(model_demand(model, &event, true, &(struct demand){0}));
}

/* Marks the events that the core's model refuses. A hybrid machine gets no marks. */
static void mark_uncountable(struct catalog *catalog, struct listing *listing)
{
	scoped(pmu_list_free) struct pmu_list cores = {0};

	if (error_discard(catalog_cores(catalog, &cores)) || cores.len > 1)
		return;
	vec_each(section, listing) {
		vec_each(entry, section) {
			const bool published = entry->vendor.name && !entry->vendor.pmu &&
					       entry->type == cores.at[0]->type;

			if (section->kind == SECTION_HARDWARE || published)
				entry->uncountable =
					!entry->problem && core_refuses(cores.at[0], entry);
		}
	}
}

static void warn_of_nothing(struct catalog *catalog, const struct listing_request *request)
{
	scoped(freep) char *why = advice_on_tables(catalog);
	const char *next = request->words.len   ? "try fewer or shorter words"
			   : request->codes.len ? "a code with no name can still be counted"
						: "--search WORD looks in the descriptions too";

	vec_each(glob, &request->globs)
		next = habit_hint("list", *glob) ?: next;
	command_warn("no PMU or event matches; %s%s%s%s", next, why ? " (" : "", why ?: "",
		     why ? ")" : "");
}

static struct error *list_events(struct list_options *options, struct outfile *out)
{
	struct listing_request *request = &options->request;
	scoped(catalog_freep) struct catalog *catalog = command_catalog(options->model);
	scoped(listing_free) struct listing listing = {0};

	request->without_tracepoints = !request->globs.len && !request->words.len &&
				       !request->names_only && !options->json;
	TRY(find_codes(catalog, request));
	TRY(listing_make(catalog, request, &listing));
	mark_uncountable(catalog, &listing);
	catalog_table_problems(catalog, &catalog->problems);
	if (options->json)
		show_listing_json(&listing, &catalog->problems, out->stream);
	else if (request->names_only)
		show_names(&listing, out->stream);
	else
		show_listing_text(
			&listing,
			(struct list_style){request->without_tracepoints, options->verbose, false},
			out->stream);
	TRY(outfile_flush(out));
	vec_each(problem, &catalog->problems)
		command_warn("%s", *problem);
	if (!listing.len)
		warn_of_nothing(catalog, request);
	return NULL;
}

static struct error *list_metrics(const struct list_options *options, struct outfile *out)
{
	const struct list_style style = {.verbose = options->verbose, .json = options->json};
	scoped(catalog_freep) struct catalog *catalog = command_catalog(options->model);
	scoped(survey_free) struct survey survey = {0};

	TRY(survey_make(catalog, &survey));

	scoped(freep) char *lacking = advice_on_tables(catalog);

	catalog_table_problems(catalog, &catalog->problems);
	if (lacking)
		strings_add(&catalog->problems, "%s", lacking);

	const size_t count =
		show_metrics(&survey, &options->request, style, &catalog->problems, out->stream);

	TRY(outfile_flush(out));
	vec_each(problem, &catalog->problems)
		command_warn("%s", *problem);
	if (!count)
		command_warn("no metric or group matches; 'pmutool list --metrics' shows them all");
	return NULL;
}

static struct error *list(struct list_options *options)
{
	scoped(outfile_close) struct outfile out = {0};

	outfile_borrow(&out, stdout, 0);
	if (options->metrics)
		return list_metrics(options, &out);
	if (!options->models)
		return list_events(options, &out);
	show_models(options->json, options->request.names_only, out.stream);
	TRY(outfile_flush(&out));
	if (vendor_trouble())
		command_warn("%s: %s", vendor_trouble()->message,
			     vendor_trouble()->hint ?: "try again");
	return NULL;
}

static int run(int argc, char **argv)
{
	struct list_options options = {0};

	command_parse(&list_argp, argc, argv, &options);

	struct error *error = options.capture ? capture(options.capture) : list(&options);

	listing_request_free(&options.request);
	return command_status(error);
}

const struct command list_command = {"list", "Show the PMUs and their events", &list_argp,
				     STATUS_ERROR, run};
