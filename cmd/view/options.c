#include "cmd/view/view.h"

#include "base/text.h"
#include "cmd/command.h"

/* In the order of their enums. */
#define FORMATS "text|json|folded|pprof|svg|speedscope"
#define TREES "callers|callees"

enum {
	KEY_FORMAT = 0x2000,
	KEY_TOP,
	KEY_TREE,
	KEY_SOURCE,
	KEY_ANNOTATE,
	KEY_SYMFS,
	KEY_OBJDUMP,
	KEY_TIMELINE,
	KEY_INLINE,
	KEY_NO_INLINE,
	KEY_COLOR_BY,
	KEY_WAITS,
	KEY_IDLE,
};

static const struct argp_option options[] = {
	{"output", 'o', "FILE", 0,
	 "Write to FILE, in which %h is the host, %p the process and %r the MPI or Slurm rank", 0},
	{"format", KEY_FORMAT, FORMATS, 0,
	 "By default from FILE's ending: .json, .folded, .pb.gz, .svg or .speedscope.json", 0},
	{"json", 'j', NULL, 0, "The same as --format json", 0},
	{"sort", 's', "KEYS", 0,
	 "What each row of the table is, or the root of each stack: one or more of function, line, "
	 "module, thread, process, region, comm, rank, cpu and data, as in comm,function",
	 0},
	{"top", KEY_TOP, "N", 0, "Show N rows of each table (in text, 20 by default)", 0},
	{"tree", KEY_TREE, TREES, 0, "Show who calls each function, or the calls from the top down",
	 0},
	{"source", KEY_SOURCE, "FUNCTION", 0, "Show its hottest lines beside their source", 0},
	{"annotate", KEY_ANNOTATE, "FUNCTION", 0, "Show its instructions, each with its share", 0},
	{"waits", KEY_WAITS, NULL, 0, "With --wall, show each wait and what ended it", 0},
	{"idle", KEY_IDLE, NULL, 0, "With --wall, show the threads that wait for work too", 0},
	{"color-by", KEY_COLOR_BY, "METRIC", 0, "Colour a flame graph by this metric", 0},
	{"symfs", KEY_SYMFS, "DIR", 0,
	 "Look in DIR first for the program's files and their debug files", 0},
	{"objdump", KEY_OBJDUMP, "FILE", 0, "For --annotate, run this objdump", 0},
	{"timeline", KEY_TIMELINE, NULL, 0, "Keep when samples were taken, and show the phases", 0},
	{"inline", KEY_INLINE, NULL, 0,
	 "Show inlined functions apart (default in folded, svg and speedscope)", 0},
	{"no-inline", KEY_NO_INLINE, NULL, 0,
	 "Count them in the function that they were inlined in", 0},
	{0},
};

static const struct view_ending {
	const char *text;
	enum view_format format;
} endings[] = {{".speedscope.json", FORMAT_SPEEDSCOPE},
	       {".json", FORMAT_JSON},
	       {".folded", FORMAT_FOLDED},
	       {".pb.gz", FORMAT_PPROF},
	       {".pprof", FORMAT_PPROF},
	       {".svg", FORMAT_SVG},
	       {"", FORMAT_TEXT}};

static const struct view_ending *find_ending(const char *path)
{
	const struct view_ending *ending = endings;

	while (!text_ends_with(path, ending->text))
		ending++;
	return ending;
}

const char *view_ending(const char *path)
{
	const char *end = strchr(path, '\0');
	const size_t known = strlen(find_ending(path)->text);

	return known ? end - known : strrchr(basename(path), '.') ?: end;
}

enum view_format view_format_of(const char *path)
{
	return *find_ending(path)->text || text_ends_with(path, ".txt") ? find_ending(path)->format
									: FORMAT_PPROF;
}

bool view_inlines(enum view_format format)
{
	return format == FORMAT_FOLDED || format == FORMAT_SVG || format == FORMAT_SPEEDSCOPE;
}

static void parse_sort(const struct argp_state *state, const char *text, struct sort_keys *keys)
{
	scoped(freep) char *copy = xstrdup(text);
	size_t count = 0;

	*keys = (struct sort_keys){0};
	for (char *rest = copy; rest;) {
		const enum breakdown_by key =
			1U << option_choice(state, "--sort", strsep(&rest, ","), BREAKDOWN_KEYS);

		if (!count || !(sort_set(keys) & key))
			keys->at[count++] = key;
	}
}

static void settle(struct view *view, const struct argp_state *state)
{
	struct profile_style *style = &view->style;

	if (!view->format_given)
		view->format = find_ending(view->path ?: "")->format;
	if (!view->inlined_given)
		style->inlined = view_inlines(view->format);

	const enum view_format shown = view->also_shown && view->path ? FORMAT_TEXT : view->format;

	if (shown != FORMAT_TEXT && (style->source || style->tree != TREE_DEFAULT))
		option_fail(state, "%s is only for the text report",
			    style->source ? "--source" : "--tree");
	if (view->annotate.function && shown != FORMAT_TEXT && shown != FORMAT_JSON)
		option_fail(state, "--annotate is only for the text report and JSON");
	if (style->waits && shown != FORMAT_TEXT && shown != FORMAT_JSON)
		option_fail(state, "--waits is only for the text report and JSON");
	if (style->waits &&
	    (style->source || style->tree != TREE_DEFAULT || view->annotate.function ||
	     (shown == FORMAT_TEXT && sort_set(&style->sort) != BY_FUNCTION)))
		option_fail(state, "--waits shows only the waits: leave out --sort, --tree, "
				   "--source and --annotate");
	if (view->colouring && view->format != FORMAT_SVG)
		option_fail(state, "--color-by is only for a flame graph: give -o NAME.svg");
	if (!view->annotate.function && view->annotate.objdump)
		option_fail(state, "--objdump is only for --annotate");
	if (view->format == FORMAT_SPEEDSCOPE &&
	    sort_set(&style->sort) & ~(unsigned int)(BY_FUNCTION | BY_THREAD))
		option_fail(state, "speedscope shows each thread's functions, so leave out --sort");
	if (view->timeline_given && (view->format == FORMAT_FOLDED || view->format == FORMAT_SVG))
		option_fail(state,
			    "that format has no place for --timeline: try --format speedscope");
	view->timeline = view->timeline_given || view->format == FORMAT_SPEEDSCOPE;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct view *view = state->input;
	struct stat status;

	switch (key) {
	case 'o':
		view->path = arg;
		break;
	case 'j':
	case KEY_FORMAT:
		view->format =
			key == 'j' ? FORMAT_JSON : option_choice(state, "--format", arg, FORMATS);
		view->format_given = true;
		break;
	case 's':
		parse_sort(state, arg, &view->style.sort);
		break;
	case KEY_TOP:
		view->style.top = option_number(state, "--top", arg, 1, UINT32_MAX);
		break;
	case KEY_TREE:
		view->style.tree = TREE_CALLERS + option_choice(state, "--tree", arg, TREES);
		break;
	case KEY_SOURCE:
		view->style.source = arg;
		break;
	case KEY_ANNOTATE:
		view->annotate.function = arg;
		break;
	case KEY_COLOR_BY:
		view->colouring = arg;
		break;
	case KEY_WAITS:
		view->style.waits = true;
		break;
	case KEY_IDLE:
		view->style.idle = true;
		break;
	case KEY_SYMFS:
		if (stat(arg, &status) || !S_ISDIR(status.st_mode))
			option_fail(state, "--symfs takes a folder, and '%s' is none", arg);
		view->symfs = arg;
		break;
	case KEY_OBJDUMP:
		view->annotate.objdump = arg;
		break;
	case KEY_TIMELINE:
		view->timeline_given = true;
		break;
	case KEY_INLINE:
	case KEY_NO_INLINE:
		view->style.inlined = key == KEY_INLINE;
		view->inlined_given = true;
		break;
	case ARGP_KEY_END:
		settle(view, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp view_argp = {.options = options, .parser = parse};

struct naming_request view_naming(struct view *view)
{
	const struct profile_style *style = &view->style;
	struct naming_request naming = {LINES_NONE, view_progress, .arg = view};

	if (view->format == FORMAT_PPROF || view->browses || style->inlined || style->source ||
	    sort_set(&style->sort) & BY_LINE || view->annotate.function ||
	    (view->explains && view->format == FORMAT_TEXT))
		naming.lines = LINES_ALL;
	else if (view->format == FORMAT_TEXT && sort_set(&style->sort) == BY_FUNCTION &&
		 style->tree == TREE_DEFAULT)
		naming.lines = LINES_HOT;
	return naming;
}
