/* A line on the terminal that says how far long work has got. */
#include "cmd/view/view.h"

#include "base/clock.h"
#include "base/text.h"
#include "render/terminal.h"
#include "symbol/debugfile.h"

#define PROGRESS_DELAY (300 * NS_PER_MS)
#define PROGRESS_INTERVAL (100 * NS_PER_MS)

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

void view_clear_progress(struct view *view)
{
	if (view->progress_shown)
		fprintf(stderr, "%*s\r", (int)terminal_width(stderr) - 1, "");
	view->progress_shown = false;
}
