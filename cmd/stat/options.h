/* What the command line asks of stat. */
#pragma once

#include "cmd/command.h"
#include "cmd/gate.h"
#include "result/results.h"

struct stat_options {
	struct count_request request;

	struct strings versus; /* the command of --vs, with a NULL after its words */
	struct gate gate;
	struct filter filter;
	bool repeat_given;

	enum aggregation aggregation;
	const char *separator, *output, *prometheus, *save;
	int log_fd; /* or -1 */
	bool no_merge, json, append, summary, quiet, verbose;
	bool metric_only, show_events, no_scale, each_run, clear, bare_summary;
	enum {
		DIGITS_AUTO,
		DIGITS_GROUPED,
		DIGITS_PLAIN
	} digits;
};

extern const struct argp stat_argp;

static inline struct results_shape stat_options_shape(const struct stat_options *options)
{
	return (struct results_shape){options->aggregation, options->no_merge, options->no_scale};
}

/* Refuses options that do not go together. */
void stat_options_check(const struct stat_options *options, const struct argp_state *state);
void stat_options_free(struct stat_options *options);
