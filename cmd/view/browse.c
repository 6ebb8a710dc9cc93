/* The browser, as the view's options set it up. */
#include "cmd/view/view.h"

#include "base/text.h"
#include "browser/display.h"
#include "profile/shown.h"
#include "target/signals.h"

/* An earlier file of that name is kept as .old, since the user was not asked about it. */
static struct error *save(const struct browser_request *request, const char *path,
			  const struct query *query)
{
	if (text_equal(path, "-"))
		return error_hint(
			error_new(ERROR_INPUT, "'-' is standard output, which is the screen"),
			"give the name of a file");

	struct view view = {.path = path,
			    .format = view_format_of(path),
			    .style = {.inlined = request->style->inlined},
			    .file_flags = OUTFILE_KEEP_OLD};
	scoped(freep) char *at_home = text_after(path, "~/") && getenv("HOME")
					      ? xasprintf("%s%s", getenv("HOME"), path + 1)
					      : NULL;
	struct error *error = outfile_open(&view.file, at_home ?: path, view.file_flags);

	view.style.inlined |= view_inlines(view.format);
	error = error ?: view_write_query(&view, query);
	outfile_close(&view.file);
	return error;
}

struct browser_request view_browser_request(struct view *view, size_t runs_before)
{
	return (struct browser_request){&view->style,
					{&view->filter, view->event, runs_before, &view->metrics,
					 .by_data = sort_set(&view->style.sort) & BY_DATA},
					view->annotate,
					view->symfs,
					.output = -1,
					.save = save};
}

static struct error *fetch(void *arg, bool with_lines __attribute__((unused)),
			   const struct profile **profile)
{
	*profile = arg;
	return NULL;
}

struct error *view_browse(struct view *view, struct profile *profile, size_t runs_before,
			  int *signal)
{
	struct browser_request request = view_browser_request(view, runs_before);
	scoped(signals_close) struct signals signals = {0};
	scoped(browser_closep) struct browser *browser = NULL;
	bool quit = false;

	request.fetch = fetch;
	request.arg = profile;
	view_clear_progress(view);
	shown_settle(profile, runs_before);
	TRY(signals_hold(&signals));
	TRY(browser_open(&request, &browser));
	while (!signals.caught) {
		TRY(browser_step(browser, &quit));
		if (quit)
			break;
		display_wait(&(struct pollfd){signals.fd, POLLIN, 0}, 1, UINT64_MAX);
		signals_next(&signals, false);
	}
	*signal = signals.caught;
	return NULL;
}
