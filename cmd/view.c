#include "cmd/view.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "cmd/command.h"
#include "profile/pprof.h"
#include "render/terminal.h"
#include "symbol/debugfile.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

/* In the order of their enums. */
#define FORMATS "text|json|folded|pprof|svg"
#define SORTS "function|line|module|thread|process"
#define TREES "callers|callees"

#define PROGRESS_DELAY (300 * NS_PER_MS)
#define PROGRESS_INTERVAL (100 * NS_PER_MS)

enum {
	KEY_FORMAT = 0x2000,
	KEY_TOP,
	KEY_TREE,
	KEY_SOURCE,
	KEY_INLINE,
	KEY_NO_INLINE,
};

static const struct argp_option options[] = {
	{"output", 'o', "FILE", 0,
	 "Write to FILE, in which %h is the host, %p the process and %r the MPI or Slurm rank", 0},
	{"format", KEY_FORMAT, FORMATS, 0,
	 "By default from FILE's ending: .json, .folded, .pb.gz or .svg", 0},
	{"json", 'j', NULL, 0, "The same as --format json", 0},
	{"sort", 's', SORTS, 0, "What each row of the table is", 0},
	{"top", KEY_TOP, "N", 0, "Show N rows of each table (in text, 20 by default)", 0},
	{"tree", KEY_TREE, TREES, 0, "Show who calls each function, or the calls from the top down",
	 0},
	{"source", KEY_SOURCE, "FUNCTION", 0, "Show its hottest lines beside their source", 0},
	{"inline", KEY_INLINE, NULL, 0, "Show inlined functions apart (default in folded and svg)",
	 0},
	{"no-inline", KEY_NO_INLINE, NULL, 0,
	 "Count them in the function that they were inlined in", 0},
	{0},
};

static enum view_format format_of(const char *path)
{
	static const struct {
		const char *ending;
		enum view_format format;
	} endings[] = {{".json", FORMAT_JSON},
		       {".folded", FORMAT_FOLDED},
		       {".pb.gz", FORMAT_PPROF},
		       {".pprof", FORMAT_PPROF},
		       {".svg", FORMAT_SVG}};

	for (size_t i = 0; path && i < ARRAY_LEN(endings); i++) {
		if (text_ends_with(path, endings[i].ending))
			return endings[i].format;
	}
	return FORMAT_TEXT;
}

static void settle(struct view *view, const struct argp_state *state)
{
	struct profile_style *style = &view->style;

	if (!view->format_given)
		view->format = format_of(view->path);
	if (!view->inlined_given)
		style->inlined = view->format == FORMAT_FOLDED || view->format == FORMAT_SVG;
	if (view->format != FORMAT_TEXT && (style->source || style->tree != TREE_DEFAULT))
		option_fail(state, "%s is only for the text report",
			    style->source ? "--source" : "--tree");
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct view *view = state->input;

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
		view->style.sort = option_choice(state, "--sort", arg, SORTS);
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

/* MPI's come first: under mpirun in a Slurm job, Slurm's numbers the launcher's daemons. */
static uint64_t find_rank(pid_t pid)
{
	static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
					    "SLURM_PROCID"};
	uint64_t rank = 0;

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const char *value = getenv(names[i]);

		if (value && number_parse(value, &rank))
			return rank;
	}
	/* With one fixed number, the ranks of an unknown launcher would overwrite each other. */
	command_warn("no MPI or Slurm rank is set, so %%r is the process ID");
	return (uint64_t)pid;
}

static struct error *expand_path(const char *pattern, pid_t pid, char **path)
{
	scoped(strings_free) struct strings parts = {0};
	struct utsname machine = {0};

	for (const char *at = pattern; *at; at++) {
		if (*at != '%' || *++at == '%')
			strings_add(&parts, "%c", *at);
		else if (*at == 'h' && uname(&machine) == 0)
			strings_add(&parts, "%s", machine.nodename);
		else if (*at == 'p')
			strings_add(&parts, "%d", pid);
		else if (*at == 'r')
			strings_add(&parts, "%" PRIu64, find_rank(pid));
		else
			return error_hint(error_new(ERROR_INPUT, "-o %s: '%%%.1s' means nothing",
						    pattern, at),
					  "use %%h for the host, %%p for the process, %%r for the "
					  "rank, or %%%% for a percent sign");
	}
	*path = strings_join(&parts, "");
	return NULL;
}

struct error *view_open(struct view *view, pid_t pid, FILE *fallback)
{
	scoped(freep) char *path = NULL;

	if (view->path && text_equal(view->path, "-"))
		fallback = stdout;
	else if (view->path)
		TRY(expand_path(view->path, pid, &path));
	TRY(outfile_open(&view->file, path, fallback));
	if (view->format == FORMAT_PPROF && isatty(fileno(view->file.stream)))
		return error_hint(error_new(ERROR_INPUT, "pprof is binary, and %s is a terminal",
					    view->file.name),
				  "give -o NAME.pb.gz");
	return NULL;
}

struct collector_needs view_needs(struct view *view)
{
	const struct profile_style *style = &view->style;
	struct collector_needs needs = {LINES_NONE, view_progress, view};

	if (view->format == FORMAT_PPROF || style->inlined || style->source ||
	    style->sort == BY_LINE)
		needs.lines = LINES_ALL;
	else if (view->format == FORMAT_TEXT && style->sort == BY_FUNCTION &&
		 style->tree == TREE_DEFAULT)
		needs.lines = LINES_HOT;
	return needs;
}

void view_progress(void *arg, const char *what, size_t done, size_t total)
{
	struct view *view = arg;
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!view->progress_due)
		view->progress_due = now + PROGRESS_DELAY;
	/* A download gives no chance to say later what the wait is for. */
	if (now < view->progress_due && !debugfile_may_download())
		return;
	view->progress_due = now + PROGRESS_INTERVAL;

	const size_t width = terminal_width(stderr);
	scoped(freep) char *line = xasprintf("%3zu%% reading %s", 100 * done / total, what);
	scoped(freep) char *safe = text_safe(line);

	if (width) {
		fprintf(stderr, "\r%-*.*s\r", (int)width - 1, (int)width - 1, safe);
		view->progress_shown = true;
	}
}

static void clear_progress(struct view *view)
{
	if (view->progress_shown)
		fprintf(stderr, "%*s\r", (int)terminal_width(stderr) - 1, "");
	view->progress_shown = false;
}

static void warn_beside(const struct view *view, const struct profile *profile)
{
	/* On standard error they would spoil the document. */
	if (view->format == FORMAT_TEXT || view->format == FORMAT_JSON ||
	    view->file.stream == stderr)
		return;
	if (profile->info.lost)
		command_warn("%" PRIu64 " samples were lost", profile->info.lost);
	vec_each(warning, &profile->info.warnings)
		command_warn("%s", *warning);

	scoped(error_freep) struct error *error =
		view->format == FORMAT_PPROF ? pprof_check_size(profile) : NULL;

	if (error)
		command_warn("only pprof itself will read %s: %s", view->file.name, error->message);
}

struct error *view_write(struct view *view, const struct profile *profile)
{
	scoped(error_freep) struct error *unknown_function = NULL;
	FILE *out = view->file.stream;

	clear_progress(view);
	warn_beside(view, profile);
	switch (view->format) {
	case FORMAT_TEXT:
		unknown_function = profile_print_text(profile, &view->style, out);
		break;
	case FORMAT_JSON:
		profile_print_json(profile, &view->style, out);
		break;
	case FORMAT_FOLDED:
		profile_print_folded(profile, &view->style, out);
		break;
	case FORMAT_PPROF:
		pprof_write(profile, out);
		break;
	case FORMAT_SVG:
		profile_print_flame(profile, &view->style, out);
		break;
	}
	/* A mistyped name must not cost the rest of a long run's report. */
	TRY(outfile_commit(&view->file));
	return take(unknown_function);
}

void view_close(struct view *view)
{
	clear_progress(view);
	outfile_close(&view->file);
}
