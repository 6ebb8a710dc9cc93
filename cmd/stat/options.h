/* What the command line asks of stat. */
#pragma once

#include "cmd/command.h"
#include "result/results.h"

struct stat_options {
	struct count_request request;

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

/* Refuses options that do not go together. */
void stat_options_check(const struct stat_options *options, const struct argp_state *state);
void stat_options_free(struct stat_options *options);
