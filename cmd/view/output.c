/* Opens the output, and writes the profile to it in the chosen form. */
#include "cmd/view/view.h"

#include "base/clock.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/path.h"
#include "format/folded.h"
#include "format/pprof.h"
#include "format/speedscope.h"
#include "profile/shown.h"
#include "query/unnamed.h"
#include "query/wait_points.h"

#include <inttypes.h>
#include <unistd.h>

/* As perf spells it, down to the hundredths of a second. In UTC no hour comes twice. */
static char *add_time(const char *path, uint64_t stamp)
{
	const uint64_t now = stamp * VIEW_STAMP_NS;
	const char *ending = view_ending(path);
	char date[32] = "";

	strftime(date, sizeof(date), "%Y%m%d%H%M%S",
		 gmtime_r(&(time_t){(time_t)(now / NS_PER_SECOND)}, &(struct tm){0}));
	return xasprintf("%.*s.%s%02" PRIu64 "%s", (int)(ending - path), path, date,
			 now % NS_PER_SECOND / VIEW_STAMP_NS, ending);
}

struct error *view_open(struct view *view, pid_t pid, FILE *fallback)
{
	scoped(freep) char *path = NULL;

	if (view->path && !text_equal(view->path, "-")) {
		TRY(path_expand("-o", view->path, pid, &path));

		scoped(freep) char *stamped = view->stamp ? add_time(path, view->stamp) : NULL;

		TRY(outfile_open(&view->file, stamped ?: path, view->file_flags));
	} else {
		outfile_borrow(&view->file, view->path ? stdout : fallback, view->file_flags);
	}
	if (view->format == FORMAT_PPROF && isatty(fileno(view->file.stream)))
		return error_hint(error_new(ERROR_INPUT, "pprof is binary, and %s is a terminal",
					    view->file.name),
				  "give -o NAME.pb.gz");
	return NULL;
}

static void warn_beside(const struct view *view, const struct query *query)
{
	/* On standard error they would spoil the document. */
	if (view->quiet || view->format == FORMAT_TEXT || view->format == FORMAT_JSON ||
	    view->file.stream == stderr)
		return;
	if (view->format == FORMAT_SPEEDSCOPE && error_discard(query_need_timeline(query, "")))
		command_warn("the profile was taken without --timeline, so speedscope's "
			     "\"Time Order\" means nothing");
	if (query->info.lost)
		command_warn("%" PRIu64 " samples were lost", query->info.lost);
	vec_each(warning, &query->info.warnings)
		command_warn("%s", warning->text);
}

/* Past a limit that no thinning can meet, the file is still better than none. */
static struct error *query_to_fit(const struct view *view, struct profile *profile,
				  size_t runs_before, struct query **query)
{
	const struct query_request request = {
		&view->filter,  view->event,     runs_before,
		&view->metrics, view->colouring, .by_data = sort_set(&view->style.sort) & BY_DATA};

	for (bool given_up = false;;) {
		TRY(query_new(profile, &request, query));
		if (view->format != FORMAT_PPROF || given_up || pprof_fits(*query))
			return NULL;
		query_freep(query);

		scoped(error_freep) struct error *error = pprof_shrink(profile);

		given_up = error;
		if (error)
			profile_warn(profile, "only pprof itself will read %s: %s", view->file.name,
				     error->message);
	}
}

struct view_piece {
	enum view_format format;
	const struct query *query;
	const struct profile_style *style;
	struct error *no_source;
};

static void print(void *arg, FILE *out)
{
	struct view_piece *piece = arg;
	const struct query *query = piece->query;
	const struct profile_style *style = piece->style;

	switch (piece->format) {
	case FORMAT_TEXT:
		error_free(piece->no_source);
		piece->no_source = profile_print_text(query, style, out);
		break;
	case FORMAT_JSON:
		profile_print_json(query, style, out);
		break;
	case FORMAT_FOLDED:
		folded_write(query, style, out);
		break;
	case FORMAT_PPROF:
		pprof_write(query, out);
		break;
	case FORMAT_SVG:
		profile_print_flame(query, style, out);
		break;
	case FORMAT_SPEEDSCOPE:
		speedscope_write(query, style, out);
		break;
	}
}

static struct error *annotate(const struct view *view, const struct query *query,
			      struct annotation *annotation, struct profile_style *style)
{
	if (!view->annotate.function)
		return NULL;

	struct error *error = annotation_make(query, &view->annotate, view->symfs, annotation);

	if (error)
		return error_context(error, "--annotate");
	style->annotation = annotation;
	return NULL;
}

struct error *view_write_query(struct view *view, const struct query *query)
{
	struct view_piece piece = {view->format, query, &view->style, NULL};

	if (query->base && (view->format == FORMAT_PPROF || view->format == FORMAT_SPEEDSCOPE))
		return error_hint(
			error_new(ERROR_INPUT, "a difference cannot be saved in that form"),
			"give a name that ends in .svg, .json, .folded or .txt");
	if (view->format == FORMAT_PPROF && !pprof_fits(query))
		return error_hint(
			error_new(ERROR_LIMIT, "the file would be too large to read again"),
			"focus on a part of the profile");
	return outfile_save(&view->file, (struct outfile_printer){print, &piece});
}

struct error *view_write(struct view *view, struct profile *profile, size_t runs_before,
			 struct query **result)
{
	scoped(annotation_free) struct annotation annotation = {0};
	struct profile_style style = view->style;

	view_clear_progress(view);
	if ((runs_before || profile->negatives) &&
	    (view->timeline_given || view->format == FORMAT_SPEEDSCOPE))
		return error_hint(error_new(ERROR_INPUT, "a difference has no timeline"),
				  "show each of the profiles by itself");
	shown_settle(profile, runs_before);

	scoped(error_freep) struct error *no_colours =
		query_to_fit(view, profile, runs_before, result);

	if (no_colours && (!view->colouring || profile->from_file))
		return take(no_colours);
	if (no_colours) {
		view->colouring = NULL;
		TRY(query_to_fit(view, profile, runs_before, result));
	}

	const struct query *query = *result;

	if (style.waits && !waits_apply(query))
		return query->base
			       ? error_hint(error_new(ERROR_INPUT,
						      "a difference has no table of waits"),
					    "show each of the profiles by itself")
			       : error_hint(error_new(ERROR_INPUT,
						      "--waits: the profile has %s, and no waits",
						      query_event(query)),
					    "profile the program again with --wall");

	scoped(error_freep) struct error *untimed =
		view->timeline_given ? query_need_timeline(query, "--timeline") : NULL;

	if (view->format != FORMAT_PPROF)
		unnamed_warn(*result);
	warn_beside(view, query);

	scoped(error_freep) struct error *no_code = annotate(view, query, &annotation, &style);
	struct view_piece piece = {view->format, query, &style, NULL};
	struct error *error = outfile_save(&view->file, (struct outfile_printer){print, &piece});
	scoped(error_freep) struct error *no_source = piece.no_source;

	/*
	 * This warning is for record's summary. It comes last, so that the file does not hold it.
	 */
	if (view->format == FORMAT_PPROF)
		unnamed_warn(*result);
	/* A mistyped name must not cost the rest of a long run's report. */
	return error ?: take(no_colours) ?: take(no_code) ?: take(no_source) ?: take(untimed);
}

void view_close(struct view *view)
{
	view_clear_progress(view);
	outfile_close(&view->file);
	filter_free(&view->filter);
	metric_choice_free(&view->metrics);
}
