#include "cmd/command.h"
#include "cmd/path.h"
#include "cmd/sampling.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "render/profile_words.h"
#include "render/terminal.h"

enum {
	KEY_SWITCH_OUTPUT = 0x100,
	KEY_NO_BPF_EVENT,
	KEY_OFF_CPU,
	KEY_PER_THREAD,
	KEY_SAMPLE_CPU,
	SHORTEST_SWITCH_MS = 100,
	LONGEST_SWITCH = 100000, /* of any unit */
	SUMMARY_ROWS = 5,
	SUMMARY_MARGIN = 9,
};

struct record_options {
	struct sampling sampling;
	bool quiet, compressed;
};

/* Known by its address, since -o may give the same name. */
static const char default_path[] = VIEW_DEFAULT_FILE;

static void settle(struct view *view)
{
	if (sampling_ending_is_unknown(view))
		view->format = FORMAT_PPROF;
	if (view->path != default_path)
		return;
	view->file_flags = OUTFILE_KEEP_OLD;
	/* The default name is for pprof alone. Other forms go to standard error. */
	if (view->format != FORMAT_PPROF)
		view->path = NULL;
	else if (path_has_rank())
		view->path = VIEW_RANK_FILE;
}

static uint64_t parse_duration(const struct argp_state *state, const char *text)
{
	static const struct {
		const char *name;
		uint64_t ms;
	} units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {"d", 86400000}};
	const char *unit = text;
	uint64_t count = 0;
	const bool valid = number_scan(&unit, 10, &count) && count <= LONGEST_SWITCH;

	for (size_t i = 0; valid && i < ARRAY_LEN(units); i++) {
		if (text_equal(unit, units[i].name) && count * units[i].ms >= SHORTEST_SWITCH_MS)
			return count * units[i].ms * NS_PER_MS;
	}
	option_fail(
		state,
		"--switch-output takes a time from 100ms up, such as 30s, 5m, 2h or 1d, not '%s'",
		text);
}

static void check_clock(const struct argp_state *state, const char *text)
{
	static const char *const names[] = {"monotonic", "mono", "CLOCK_MONOTONIC", "1"};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (text_equal_fold(text, names[i]))
			return;
	}
	option_fail(state, "samples are timed by the monotonic clock alone, so -k cannot be '%s'",
		    text);
}

static error_t parse_perf_option(struct record_options *options, int key, const char *arg,
				 const struct argp_state *state)
{
	struct sampling *sampling = &options->sampling;

	switch (key) {
	case KEY_OFF_CPU:
		sampling->request.wall = true;
		return 0;
	case KEY_PER_THREAD:
		sampling->target.no_inherit = true;
		return 0;
	case KEY_SAMPLE_CPU:
		sampling->request.cpus = true;
		return 0;
	case 'T':
		sampling->view.timeline_given = true;
		return 0;
	case 'k':
		check_clock(state, arg);
		return 0;
	case 'z':
		options->compressed = true;
		return 0;
	case KEY_NO_BPF_EVENT:
		sampling->request.no_bpf_event = true;
		return 0;
	/* What these ask for is always so. */
	case 'B':
	case 'N':
	case 'P':
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct record_options *options = state->input;
	struct sampling *sampling = &options->sampling;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = sampling;
		break;
	case KEY_SWITCH_OUTPUT:
		sampling->request.switch_ns = parse_duration(state, arg);
		break;
	case 'q':
		options->quiet = true;
		break;
	case ARGP_KEY_END:
		settle(&sampling->view);
		if (sampling->request.switch_ns && text_equal(sampling->view.path ?: "-", "-"))
			option_fail(state,
				    "--switch-output writes several files, so give -o a name");
		if (options->compressed && sampling->view.format != FORMAT_PPROF)
			option_fail(state, "only pprof is compressed: leave out -z");
		break;
	default:
		return parse_perf_option(options, key, arg, state);
	}
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{"switch-output", KEY_SWITCH_OUTPUT, "TIME", 0,
			 "Save a profile every TIME, such as 30s or 5m, with the time in its name",
			 3},
			{NULL, 0, NULL, 0, "perf's spellings:", 5},
			{"off-cpu", KEY_OFF_CPU, NULL, 0, "The same as --wall", 0},
			{"per-thread", KEY_PER_THREAD, NULL, 0, "The same as --no-inherit", 0},
			{"timestamp", 'T', NULL, 0, "The same as --timeline", 0},
			{"sample-cpu", KEY_SAMPLE_CPU, NULL, 0,
			 "Keep each sample's CPU, under any back end", 0},
			{NULL, 0, NULL, 0, "perf's options for what is always so here:", 6},
			{"clockid", 'k', "CLOCK", 0,
			 "Time samples by CLOCK, which must be monotonic", 0},
			{"period", 'P', NULL, 0, "Weigh each sample by its period", 0},
			{NULL, 'z', NULL, 0, "Compress the profile", 0},
			{"no-buildid", 'B', NULL, 0, "Make no pass over the samples for build IDs",
			 0},
			{"no-buildid-cache", 'N', NULL, 0, "Copy no program to a cache", 0},
			{"no-bpf-event", KEY_NO_BPF_EVENT, NULL, 0,
			 "Do not follow the loading of BPF programs", 0},
			{"quiet", 'q', 0, 0, "Print no summary and no warnings", -1},
			{0}},
	.parser = parse_option,
	.args_doc = "[[--] COMMAND [ARG]...]",
	.doc = "Profile a command, running processes or the whole system, and save the profile.\v"
	       "The profile goes to " VIEW_DEFAULT_FILE
	       " unless -o is given, and the earlier one is kept with .old after its name; "
	       "'pmutool report' shows it. "
	       "With -p, -t, -a, -C or -G, a command only sets the length of the run. The exit "
	       "status is the command's own, or 125 if pmutool itself fails.",
	.children = (const struct argp_child[]){{&sampling_target_argp, 0, "Target:", 1},
						{&sampling_argp, 0, NULL, 2},
						{0}},
};

static void print_hottest(const struct query *query, bool has_stacks)
{
	scoped(breakdown_free) struct breakdown rows = breakdown_make(query, BY_FUNCTION, false);
	bool is_python = false;

	for (size_t i = 0; i < rows.len && i < SUMMARY_ROWS && rows.at[i].now.self.weight; i++) {
		scoped(freep) char *name =
			words_function(profile_text(query->profile, rows.at[i].key.name), true,
				       stderr, SUMMARY_MARGIN);

		terminal_line(stderr, STYLE_PLAIN, "%6.1f%%  %s",
			      percent_of(rows.at[i].now.self.weight, query_weight(query)), name);
		is_python |= text_equal(name, PYTHON_LOOP);
	}
	if (is_python && !has_stacks)
		terminal_paragraph(stderr, "", "To see Python's own functions and lines, add -g.");
}

static void print_summary(const struct query *query, const struct view *view, const char *file)
{
	const struct breakdown_summary summary = breakdown_summarize(query);
	scoped(freep) char *headline = words_headline(query, &summary);
	const double cut = percent_of(summary.cut.weight, summary.now.self.weight);

	vec_each(warning, &query->info.warnings)
		command_warn("%s", warning->text);
	terminal_paragraph(stderr, "", "%s", headline);
	if (waits_apply(query)) {
		profile_summarize_waits(query, &view->style, stderr);
	} else if (!profile_print_answer(query, false, stderr)) {
		print_hottest(query, summary.stacks);
		profile_print_metrics(query, stderr);
	}
	if (cut >= 1)
		terminal_paragraph(stderr, "",
				   "%.1f%% of the stacks are cut off; pmutool-stacks(7) says why.",
				   cut);
	terminal_paragraph(stderr, "", "Saved to %s%s.", file,
			   view->format == FORMAT_PPROF ? ", for 'pmutool report'" : "");
}

static int run(int argc, char **argv)
{
	struct record_options options = {
		.sampling = {.request = {.perf_first = true, .or_clock = true},
			     .view.path = default_path,
			     .needs_mode = true}};
	struct sampling *sampling = &options.sampling;

	command_parse(&argp, argc, argv, &options);

	const char *path = sampling->view.path;
	const bool summarized = path && !text_equal(path, "-") && !options.quiet;

	sampling->view.quiet = options.quiet || summarized;
	sampling->saved = summarized ? print_summary : NULL;

	const int status = sampling_run(sampling);

	sampling_free(sampling);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Profile a command, running processes or the whole system",
	.argp = &argp,
	.failure_status = STATUS_OWN_FAILURE,
	.run = run,
};
