/* Opens the output, and writes the profile to it in the chosen form. */
#include "cmd/view/view.h"

#include "base/text.h"
#include "cmd/command.h"
#include "cmd/path.h"
#include "profile/pprof.h"

#include <inttypes.h>
#include <unistd.h>

struct error *view_open(struct view *view, pid_t pid, FILE *fallback)
{
	scoped(freep) char *path = NULL;

	if (view->path && !text_equal(view->path, "-")) {
		TRY(path_expand("-o", view->path, pid, &path));
		TRY(outfile_open(&view->file, path, view->file_flags));
	} else {
		outfile_borrow(&view->file, view->path ? stdout : fallback, view->file_flags);
	}
	if (view->format == FORMAT_PPROF && isatty(fileno(view->file.stream)))
		return error_hint(error_new(ERROR_INPUT, "pprof is binary, and %s is a terminal",
					    view->file.name),
				  "give -o NAME.pb.gz");
	return NULL;
}

static void warn_beside(const struct view *view, const struct profile *profile)
{
	/* On standard error they would spoil the document. */
	if (view->quiet || view->format == FORMAT_TEXT || view->format == FORMAT_JSON ||
	    view->file.stream == stderr)
		return;
	if (view->format == FORMAT_SPEEDSCOPE && error_discard(profile_need_timeline(profile, "")))
		command_warn("the profile was taken without --timeline, so speedscope's "
			     "\"Time Order\" means nothing");
	if (profile->info.lost)
		command_warn("%" PRIu64 " samples were lost", profile->info.lost);
	vec_each(warning, &profile->info.warnings)
		command_warn("%s", *warning);
}

/* Past a limit that no thinning can meet, the file is still better than none. */
static void fit_file(const struct view *view, struct profile *profile)
{
	scoped(error_freep) struct error *error = pprof_fit(profile);

	if (error)
		profile_warn(profile, "only pprof itself will read %s: %s", view->file.name,
			     error->message);
}

struct view_piece {
	enum view_format format;
	const struct profile *profile;
	const struct profile_style *style;
	struct error *no_source;
};

static void print(void *arg, FILE *out)
{
	struct view_piece *piece = arg;
	const struct profile *profile = piece->profile;
	const struct profile_style *style = piece->style;

	switch (piece->format) {
	case FORMAT_TEXT:
		error_free(piece->no_source);
		piece->no_source = profile_print_text(profile, style, out);
		break;
	case FORMAT_JSON:
		profile_print_json(profile, style, out);
		break;
	case FORMAT_FOLDED:
		profile_print_folded(profile, style, out);
		break;
	case FORMAT_PPROF:
		pprof_write(profile, out);
		break;
	case FORMAT_SVG:
		profile_print_flame(profile, style, out);
		break;
	case FORMAT_SPEEDSCOPE:
		profile_print_speedscope(profile, style, out);
		break;
	}
}

static struct error *annotate(const struct view *view, const struct profile *profile,
			      struct annotation *annotation, struct profile_style *style)
{
	if (!view->annotate.function)
		return NULL;

	struct error *error = annotation_make(profile, &view->annotate, annotation);

	if (error)
		return error_context(error, "--annotate");
	style->annotation = annotation;
	return NULL;
}

struct error *view_write(struct view *view, struct profile *profile)
{
	scoped(annotation_free) struct annotation annotation = {0};
	struct profile_style style = view->style;

	view_clear_progress(view);
	if (profile->compared && (view->timeline_given || view->format == FORMAT_SPEEDSCOPE))
		return error_hint(error_new(ERROR_INPUT, "a difference has no timeline"),
				  "show each of the profiles by itself");

	scoped(error_freep) struct error *untimed =
		view->timeline_given ? profile_need_timeline(profile, "--timeline") : NULL;

	TRY(filter_apply(&view->filter, profile));
	if (view->format == FORMAT_PPROF)
		fit_file(view, profile);
	warn_beside(view, profile);

	scoped(error_freep) struct error *no_code = annotate(view, profile, &annotation, &style);
	struct view_piece piece = {view->format, profile, &style, NULL};
	struct error *error = outfile_save(&view->file, (struct outfile_printer){print, &piece});
	scoped(error_freep) struct error *no_source = piece.no_source;

	/* A mistyped name must not cost the rest of a long run's report. */
	return error ?: take(no_code) ?: take(no_source) ?: take(untimed);
}

void view_close(struct view *view)
{
	view_clear_progress(view);
	outfile_close(&view->file);
	filter_free(&view->filter);
}
