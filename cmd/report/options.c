#include "cmd/report/report.h"

#include "base/number.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/metrics.h"
#include "query/comparison.h"

#include <float.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	KEY_DIFF = 0x100,
	KEY_AFTER,
	KEY_FAIL_ABOVE,
	KEY_TUI,
	KEY_STDIO,
	KEY_NO_CHILDREN,
	KEY_PERCENT_LIMIT,
};

static const struct argp_option option_table[] = {
	{"input", 'i', "FILE", 0, "Read FILE, as if it were named without -i", 0},
	{"event", 'e', "NAME", 0,
	 "Rank rows and size flame graphs by this one of the events, or rank rows by how much of "
	 "this metric they cause",
	 0},
	{"tui", KEY_TUI, NULL, 0, "Browse the profile in the terminal; ? lists the keys", 0},
	{"stdio", KEY_STDIO, NULL, 0, "Print the report, which is the default", 0},
	{"quiet", 'q', NULL, 0, "Print no header and no warnings", 0},
	{"show-nr-samples", 'n', NULL, 0, "Add a column of each row's own samples", 0},
	{"no-children", KEY_NO_CHILDREN, NULL, 0,
	 "Leave out Total, and rows with no samples of their own", 0},
	{"percent-limit", KEY_PERCENT_LIMIT, "PERCENT", 0,
	 "Show all rows with at least that share, and no others", 0},
	{"force", 'f', NULL, 0, "Read FILE whoever owns it, which is the default", 0},
	{"diff", KEY_DIFF, NULL, 0, "Show what changed from the first FILE to the second", 0},
	{"after", KEY_AFTER, NULL, 0,
	 "For --diff with several runs a side: the FILEs from here on are the second side", 0},
	{"fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
	 "With --diff, exit 1 if the elapsed time, a profile's total or any count grew by more "
	 "than PERCENT and beyond the noise, and 2 if that cannot be judged",
	 0},
	{0},
};

/* One of the options that shape the printed table alone, or NULL if none was given. */
static const char *table_option(const struct profile_style *style)
{
	return style->with_samples        ? "-n"
	       : style->self_only         ? "--no-children"
	       : style->least_percent > 0 ? "--percent-limit"
					  : NULL;
}

static void check_table_options(const struct report_options *options,
				const struct argp_state *state)
{
	const struct view *view = &options->view;

	if (table_option(&view->style) &&
	    (view->format != FORMAT_TEXT || options->tui || options->diff || view->style.waits))
		option_fail(
			state,
			"%s is only for the text report's table, with no --tui, --diff or --waits",
			table_option(&view->style));
}

static void settle_sides(struct report_options *options, const struct argp_state *state)
{
	const size_t count = options->files.len;

	if (!options->split && count != 2)
		option_fail(
			state,
			"--diff takes two files, before and after, not %zu; for several a side, "
			"write --diff BEFORE... --after AFTER...",
			count);
	options->before = options->split ? options->before : 1;
	if (!options->before || options->before == count)
		option_fail(state, "name at least one file on each side of --after");
	if (MAX(options->before, count - options->before) > COMPARISON_MAX_RUNS)
		option_fail(state, "a side may have up to %d files", COMPARISON_MAX_RUNS);
	if (options->view.format == FORMAT_PPROF)
		option_fail(state,
			    "a difference cannot be saved as pprof: choose another --format");
}

static void settle_browser(struct report_options *options, const struct argp_state *state)
{
	struct view *view = &options->view;

	if (view->path || view->format != FORMAT_TEXT)
		option_fail(state, "--tui writes no file until its key w is pressed: leave out -o, "
				   "-j and --format");
	if (!isnan(options->gate.limit) || view->timeline_given)
		option_fail(state, "%s is only for the printed report: leave out --tui",
			    view->timeline_given ? "--timeline" : "--fail-above");
	view->browses = isatty(STDOUT_FILENO);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct report_options *options = state->input;
	struct profile_style *style = &options->view.style;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->view;
		state->child_inputs[1] = &options->view.filter;
		state->child_inputs[2] = &options->view.metrics;
		options->gate = GATE_OFF;
		break;
	case 'e':
		options->view.event = arg;
		break;
	case KEY_TUI:
	case KEY_STDIO:
		options->tui = key == KEY_TUI;
		break;
	case 'q':
		options->view.quiet = style->headless = true;
		break;
	case 'n':
		style->with_samples = true;
		break;
	case KEY_NO_CHILDREN:
		style->self_only = true;
		break;
	case KEY_PERCENT_LIMIT:
		if (!number_parse_real(arg, &style->least_percent) || style->least_percent < 0 ||
		    style->least_percent > 100)
			option_fail(state, "--percent-limit takes a number from 0 to 100, not '%s'",
				    arg);
		/* 0 asks for every row, but in the style it means that no limit was given. */
		style->least_percent = MAX(style->least_percent, DBL_MIN);
		break;
	case 'f':
		break;
	case KEY_DIFF:
		options->diff = true;
		break;
	case KEY_AFTER:
		if (options->split)
			option_fail(state, "give --after once, with all the later files after it");
		options->split = true;
		options->before = options->files.len;
		break;
	case KEY_FAIL_ABOVE:
		gate_parse_limit(&options->gate, state, arg);
		break;
	case 'i':
	case ARGP_KEY_ARG:
		strings_add(&options->files, "%s", text_equal(arg, "-") ? "/dev/stdin" : arg);
		break;
	case ARGP_KEY_SUCCESS:
		check_table_options(options, state);
		if (options->tui)
			settle_browser(options, state);
		if (options->diff)
			settle_sides(options, state);
		else if (options->split || !isnan(options->gate.limit))
			option_fail(state, "%s is only for --diff",
				    options->split ? "--after" : "--fail-above");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp report_argp = {
	.options = option_table,
	.parser = parse,
	.args_doc = "[FILE]...\n--diff BEFORE AFTER\n--diff BEFORE... --after AFTER...",
	.doc = "Show, merge or compare saved profiles (pprof, perf.data or folded stacks), or the "
	       "counts that 'stat --save' or 'stat -j' wrote. With no FILE, read " VIEW_DEFAULT_FILE
	       ".\v"
	       "Examples:\n"
	       "  pmutool report app.pb.gz --source solve\n"
	       "  pmutool report --tui app.pb.gz\n"
	       "  pmutool report -e tma_backend_bound --sort line\n"
	       "  pmutool report prof.*.pb.gz -o all.svg\n"
	       "  pmutool report perf.data --sort comm,function\n"
	       "  pmutool report counts.*.json\n"
	       "  pmutool report --diff old.*.pb.gz --after new.*.pb.gz --fail-above 5",
	.children = (const struct argp_child[]){{&view_argp, 0, NULL, 0},
						{&view_filter_argp, 0, "Filters:", 1},
						{&metrics_argp, 0,
						 "More metrics, from a profile's events:", 2},
						{&sysroot_argp, 0, NULL, 0},
						{0}},
};

struct error *report_check_for_counts(const struct report_options *options)
{
	const struct view *view = &options->view;
	const struct {
		bool given;
		const char *what;
	} unfit[] = {
		{view->format != FORMAT_TEXT && view->format != FORMAT_JSON, "that format"},
		{sort_set(&view->style.sort) != BY_FUNCTION, "--sort"},
		{view->browses, "--tui"},
		{view->event, "-e"},
		{view->metrics.names.len, "-M"},
		{view->metrics.formulas.len, "--metric"},
		{view->metrics.topdown_level, "--topdown"},
		{view->symfs, "--symfs"},
		{view->style.top, "--top"},
		{view->style.headless, "-q"},
		{table_option(&view->style), table_option(&view->style)},
		{view->style.tree != TREE_DEFAULT, "--tree"},
		{view->style.source, "--source"},
		{view->annotate.function, "--annotate"},
		{view->inlined_given, view->style.inlined ? "--inline" : "--no-inline"},
		{view->style.waits, "--waits"},
		{view->style.idle, "--idle"},
		{view->timeline_given, "--timeline"},
		{view->filter.to_ns, "--time"},
		{view->filter.names.len, "--comm"},
		{view->filter.pids.len, "--pid"},
		{view->filter.tids.len, "--tid"},
	};

	for (size_t i = 0; i < ARRAY_LEN(unfit); i++) {
		if (unfit[i].given)
			return error_hint(
				error_new(ERROR_INPUT, "%s is for profiles, and %s holds counts",
					  unfit[i].what, options->files.at[0]),
				"counts are shown as text or JSON, and --focus and --ignore "
				"choose their rows");
	}
	return NULL;
}
