/*
 * A view says how a profile is shown or saved: which samples, in what form, and in which file. The
 * commands that make or read profiles share its options and its output.
 */
#pragma once

#include "base/outfile.h"
#include "browser/browser.h"
#include "profile/naming.h"

#include <argp.h>
#include <sys/types.h>

/* Where `record` saves, and `report` reads, if no file is named: alone, and as a job's rank. */
#define VIEW_DEFAULT_FILE "pmutool.pb.gz"
#define VIEW_RANK_FILE "pmutool.%r.pb.gz"

enum view_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_SVG,
	FORMAT_SPEEDSCOPE,
};

#define VIEW_STAMP_NS (10 * NS_PER_MS)

/* Start with a zeroed one, and do not move it. */
struct view {
	const char *path;
	enum view_format format;
	struct profile_style style;
	struct filter filter;
	const char *event;            /* that rows are ranked by, or NULL */
	struct metric_choice metrics; /* beside the profile's own */
	const char *colouring;        /* the metric of a flame graph's colours, or NULL */
	const char *symfs;            /* or NULL */
	struct annotation_request annotate;
	uint64_t stamp; /* if not 0, a time in VIEW_STAMP_NS that the name gets before its ending */
	bool also_shown; /* the style serves a screen too, so it need not suit the file's form */
	bool browses;    /* it is shown in the browser */
	bool timeline;   /* the samples' times are wanted */
	bool explains;   /* the profile will have a top-down tree, whose answer names lines */
	bool quiet;      /* the profile's warnings are not repeated on standard error */
	bool format_given, inlined_given, timeline_given;
	unsigned int file_flags; /* for outfile_open() */
	struct outfile file;
	uint64_t progress_due; /* when the progress line is next drawn */
	bool progress_shown;
};

/* A child parser whose input is a `struct view *`. It takes -o, -j and -s, and long options. */
extern const struct argp view_argp;

/* Another, for the view's `filter`. Commands that sample lack it: their --pid names a target. */
extern const struct argp view_filter_argp;

/* For an option parser: takes the argument of --focus or --ignore. */
void view_add_pattern(const struct argp_state *state, struct filter_patterns *patterns,
		      const char *text);

/*
 * Proves that the output can be written: call it before the run. %p in the name becomes `pid`.
 * With no -o the output is `fallback`.
 */
struct error *view_open(struct view *view, pid_t pid, FILE *fallback);

/* Only what the chosen output needs, with progress on a terminal. */
struct naming_request view_naming(struct view *view);

/* Where the ending of a file's name starts, as ".pb.gz" does; at its end if it has none. */
const char *view_ending(const char *path);

/* The form that a file of that name has. With no known ending, it is pprof. */
enum view_format view_format_of(const char *path);
/* Whether that form shows inlined functions apart, unless it is told not to. */
bool view_inlines(enum view_format format);

/* Shows how far long work has got, if standard error is a terminal. `arg` is the view. */
void view_progress(void *arg, const char *what, size_t done, size_t total);
void view_clear_progress(struct view *view);

/*
 * Queries the profile, writes the answer and puts the file in place. Losses and warnings also go to
 * standard error where the output would hide them. With `runs_before`, it is a comparison. The
 * profile is thinned if its file would be too large to read. The caller frees any `query`.
 */
struct error *view_write(struct view *view, struct profile *profile, size_t runs_before,
			 struct query **result);

/* The same for a query that has been made already. It fails where the form cannot hold that. */
struct error *view_write_query(struct view *view, const struct query *query);

/* The caller adds where the profile comes from. */
struct browser_request view_browser_request(struct view *view, size_t runs_before);
/* Shows the profile in the browser, until the user quits or a `signal` comes. */
struct error *view_browse(struct view *view, struct profile *profile, size_t runs_before,
			  int *signal);

/* Drops an output that was not written. Suits scoped(). */
void view_close(struct view *view);
