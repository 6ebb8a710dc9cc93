/*
 * Counts that were saved as the JSON lines of `stat`, ours or perf's, gathered from many files.
 *
 * A row is an event or a metric in one region and place. It keeps two series: one value for each
 * file, which shows how ranks or hosts differ, and one for each run, which shows the noise. A file
 * holds several runs if it was made with -r or --append.
 */
#pragma once

#include "base/change.h"
#include "base/distribution.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/stats.h"
#include "base/text.h"

/* The row that `stat --save` adds to every file. */
#define SAVED_ELAPSED "duration_time"
/* The key of how long a function's calls took: pairs of nanoseconds and a number of calls. */
#define SAVED_BUCKETS "ns-buckets"

enum {
	SAVED_MAX_ROWS = 1 << 17,
	SAVED_MAX_WARNINGS = 100,
	SAVED_MAX_NAMES = 4096,      /* bytes of all that names one row, but for its region */
	SAVED_MAX_LINE = 1 << 20,    /* bytes */
	SAVED_MAX_BUCKETS = 1 << 12, /* of one function in one file */
	SAVED_MAX_VALUES = 1 << 22,  /* of one file, not counting intervals */
};

/* Files that are only merged are all "after". */
enum saved_side {
	SAVED_AFTER,
	SAVED_BEFORE,
};

static inline const char *saved_side_name(enum saved_side side)
{
	return side == SAVED_BEFORE ? "before" : "after";
}

enum saved_kind {
	SAVED_EVENT,
	SAVED_METRIC,
	SAVED_REGION, /* a region's own calls and time */
};

/* How some of a series' values were obtained. */
enum {
	SAVED_ESTIMATED = 1 << 0,
	SAVED_PARTIAL = 1 << 1,
	SAVED_WIDENED = 1 << 2, /* it counted more than the target: see saved_scope() */
	/* Only for a row that depends on a region's time. */
	SAVED_THREADED = 1 << 3, /* the region had several threads */
	SAVED_SUMMED = 1 << 4,   /* the file has no `threads`, so their times were summed */
};

/* Each text is "" where it does not apply. */
struct saved_key {
	enum saved_kind kind;
	const char *region;
	const char *place; /* such as "cpu 3", with any instance and cgroup */
	const char *name, *unit;
};

/* stat's word for what a widened row covers. */
static inline const char *saved_scope(const struct saved_key *key)
{
	return *key->region ? "shared" : "system-wide";
}

/* Whether it is the row of a whole run's elapsed time. */
static inline bool saved_is_elapsed(const struct saved_key *key)
{
	return key->kind == SAVED_EVENT && !*key->region && text_equal(key->name, SAVED_ELAPSED);
}

/* Both series are empty if it was never counted. */
struct saved_series {
	struct stats runs, files;
	const char *least_file, *most_file;
	double estimate_variance; /* of an estimate, from its interval; the largest of the runs' */
	double latest;            /* the last file's value */
	unsigned int flags;
	struct distribution durations; /* on the row of a function's time: of all its calls */
};

struct saved_row {
	struct saved_key key;
	struct saved_series sides[2];
	struct stats differences; /* within each pair of runs, if they were made so */
	bool judged;              /* saved_settle() has set `change` */
	struct change change;
};

/* What the files of one side say of their runs. */
struct saved_runs {
	const char *name;    /* of the last file */
	char *host, *target; /* the first that a file names, or NULL */
	char *failure;       /* of the first run that failed, or NULL */
	struct intern warnings;
};

/* A zeroed one is empty. Rows are in order of arrival. */
struct saved {
	VEC(struct saved_row);
	struct intern keys;
	size_t files[2];
	struct saved_runs runs[2];
	uint64_t pairs;
	struct intern warnings;
	char *unlike; /* from saved_settle(): why the sides cannot be compared in full, or NULL */
};

/* Adds a file's lines to one side. The file's name must outlast `saved`. */
struct error *saved_read(struct saved *saved, enum saved_side side, const char *name,
			 const char *text);

/* Says that the last file of each side holds one run, and that the two were made together. */
void saved_end_pair(struct saved *saved);

/* The row's number. It is added if it is new. */
size_t saved_find(struct saved *saved, struct saved_key key);

/* Adds a warning, unless it is there already. */
__attribute__((format(printf, 2, 3))) void saved_warn(struct saved *saved, const char *format, ...);

/* "cycles", or "cycles in step/solve on cpu 3". The caller frees it. */
char *saved_describe(const struct saved_key *key);

/*
 * Once all files are read: takes over their warnings, judges each row that both sides have, and
 * warns where the sides differ.
 */
void saved_settle(struct saved *saved);

/* How many rows it judged. */
size_t saved_judged(const struct saved *saved);

/* For one that is taken out of the rows. */
void saved_row_free(struct saved_row *row);
void saved_free(struct saved *saved);
