/* Takes the sampler's updates, and gives them to the browser or prints them. */
#include "cmd/top/top.h"

#include "base/clock.h"
#include "base/saturate.h"
#include "browser/display.h"
#include "cmd/command.h"
#include "cmd/top/feed.h"
#include "cmd/top/transcript.h"
#include "profile/shown.h"

#include <errno.h>
#include <unistd.h>

enum {
	/* After an update the view rests for this many times its cost, to answer keys. */
	REST = 3
};

struct top {
	struct top_options *options;
	struct signals signals;
	struct transcript transcript;
	struct feed feed;
	struct recent recent;
	struct naming_cache names;
	struct profile *profile;
	struct view screen; /* how updates are shown; the options' own view is for -o */
	struct browser_request request;
	struct browser *browser; /* or NULL for plain tables */
	uint64_t updates;
	uint64_t ask_ns; /* when to ask for the next, or TARGET_FOREVER */
	bool has_last, done;
};

static struct error *add_up(struct top *top, struct naming_request naming)
{
	profile_freep(&top->profile);
	TRY(recent_profile(&top->recent, &top->profile));
	naming.cache = &top->names;
	if (top->profile && naming.lines == LINES_ALL)
		naming_improve(top->profile, top->options->sampling.view.symfs, &naming);
	return NULL;
}

static struct error *fetch(void *arg, bool with_lines, const struct profile **profile)
{
	struct top *top = arg;

	recent_freeze(&top->recent, top->browser && browser_is_frozen(top->browser));
	TRY(add_up(top, (struct naming_request){.lines = with_lines ? LINES_ALL : LINES_NONE}));
	if (top->profile)
		shown_settle(top->profile, 0);
	*profile = top->profile;
	return NULL;
}

/* A function that has no samples just now is no reason to stop. */
static struct error *print_update(struct top *top)
{
	struct view view = top->screen;
	scoped(query_freep) struct query *query = NULL;

	TRY(add_up(top, view_naming(&view)));
	if (top->updates > 1 && view.format == FORMAT_TEXT)
		fputc('\n', stdout);
	outfile_borrow(&view.file, stdout, 0);

	struct error *error = view_write(&view, top->profile, 0, &query);

	outfile_close(&view.file);
	if (error && error->errnum == EPIPE)
		top->done = error_discard(take(error));
	if (error && error->kind == ERROR_NOT_FOUND)
		command_status(take(error));
	return error;
}

static struct error *take_news(struct top *top)
{
	struct top_options *options = top->options;
	enum feed_news news = FEED_ENDED;
	struct recent_part part = {0};

	TRY(feed_read(&top->feed, &news, &part));
	if (news == FEED_PREPARED) {
		scoped(recent_part_free) struct recent_part formulas = part;

		TRY(recent_read_formulas(&top->recent, &formulas.file));
		top->ask_ns = 0;
		return options->sampling.view.path
			       ? view_open(&options->sampling.view, top->feed.target, stdout)
			       : NULL;
	}
	if (news == FEED_STARTED)
		return options->stdio ? NULL : browser_open(&top->request, &top->browser);
	if (news == FEED_ENDED) {
		scoped(freep) char *words = xasprintf("ended with status %d", top->feed.status);

		/* When the target ends before any limit does, the view stays open. */
		top->done = !top->browser || !top->has_last || options->updates ||
			    options->sampling.request.timeout_ns;
		if (top->browser)
			browser_end(top->browser,
				    options->sampling.target.command ? words : "ended");
		return NULL;
	}
	top->has_last = news == FEED_LAST_UPDATE;
	top->done = ++top->updates == options->updates && !top->has_last;
	recent_freeze(&top->recent, top->browser && browser_is_frozen(top->browser));
	recent_add(&top->recent, part);
	if (top->browser && !browser_is_frozen(top->browser))
		browser_renew(top->browser);
	return top->browser ? NULL : print_update(top);
}

/* The sampler knows what each signal means for its target, and so it gets them all. */
static void pass_signals(struct top *top)
{
	const bool has_command = top->feed.pid && top->options->sampling.target.command;

	for (int number; (number = signals_next(&top->signals, has_command));)
		if (top->feed.pid)
			kill(top->feed.pid, number);
}

static struct error *step(struct top *top)
{
	struct pollfd fds[] = {{top->signals.fd, POLLIN, 0}, {top->feed.socket, POLLIN, 0}};
	const uint64_t updates = top->updates;
	bool quit = false;
	/* A key is meant for the update that is on the screen. */
	const bool has_key = display_wait(fds, ARRAY_LEN(fds), top->ask_ns);
	const uint64_t busy_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	pass_signals(top);
	if (fds[1].revents && !has_key)
		TRY(take_news(top));
	if (top->browser)
		TRY(browser_step(top->browser, &quit));
	top->done |= quit || (top->signals.caught && !top->feed.pid);
	if (top->updates > updates)
		top->ask_ns = clock_ns(CLOCK_MONOTONIC) +
			      REST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - busy_ns);
	if (!top->done && clock_ns(CLOCK_MONOTONIC) >= top->ask_ns) {
		top->ask_ns = TARGET_FOREVER;
		TRY(feed_ask(&top->feed));
	}
	return NULL;
}

static struct error *follow(struct top *top)
{
	struct top_options *options = top->options;
	struct sampling *sampling = &options->sampling;

	options->stdio |= !isatty(STDOUT_FILENO);

	scoped(error_freep) struct error *unfit = options->stdio ? NULL : display_check();

	if (unfit)
		command_warn("%s, so the tables are plain; %s", unfit->message, unfit->hint);
	options->stdio |= unfit != NULL;
	if (!options->stdio && sampling->target.command)
		TRY(transcript_open(&top->transcript));

	const bool keeps_output = top->transcript.path;

	TRY(signals_hold(&top->signals));
	TRY(feed_start(&top->feed, sampling, keeps_output ? top->transcript.terminal : -1));
	transcript_start(&top->transcript);
	top->request = view_browser_request(&top->screen, 0);
	top->request.live = true;
	top->request.output = keeps_output ? top->transcript.file : -1;
	top->request.fetch = fetch;
	top->request.arg = top;
	while (!top->done)
		TRY(step(top));
	return NULL;
}

static struct error *save_last(struct top *top)
{
	struct view *view = &top->options->sampling.view;
	scoped(query_freep) struct query *query = NULL;

	if (!view->file.stream || !top->recent.len)
		return NULL;
	if (view->format != FORMAT_TEXT && view->format != FORMAT_JSON)
		view->annotate.function = NULL;
	TRY(add_up(top, view_naming(view)));
	return view_write(view, top->profile, 0, &query);
}

static struct view screen_of(const struct view *saved)
{
	struct view screen = {.format = saved->path ? FORMAT_TEXT : saved->format,
			      .style = saved->style,
			      .symfs = saved->symfs,
			      .annotate = saved->annotate};

	screen.style.brief = true;
	screen.style.inlined &= saved->inlined_given;
	return screen;
}

int top_run(struct top_options *options)
{
	scoped(freep) struct top *top = xcalloc(1, sizeof(*top));

	top->options = options;
	top->screen = screen_of(&options->sampling.view);
	top->feed.socket = top->feed.file = -1;
	top->ask_ns = TARGET_FOREVER;
	/* Updates come a little early or late. */
	top->recent.span_ns = excess(options->window_ns, options->sampling.request.switch_ns / 2);
	options->sampling.view.file_flags |= OUTFILE_RUN;

	struct error *error = follow(top);

	browser_closep(&top->browser);
	feed_stop(&top->feed);
	transcript_close(&top->transcript);

	const bool failed = command_status(error) | command_status(save_last(top));

	profile_free(top->profile);
	recent_free(&top->recent);
	naming_cache_free(&top->names);
	signals_close(&top->signals);
	return failed ? STATUS_OWN_FAILURE : top->feed.status;
}
