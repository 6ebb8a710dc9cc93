/*
 * `pmutool report` reads saved files, and shows them merged or as a comparison. The first file says
 * whether they are profiles or counts. A comparison can end in a verdict, for --fail-above.
 */
#pragma once

#include "cmd/view/view.h"
#include "result/saved.h"

struct report_options {
	struct view view;
	struct strings files;
	size_t before; /* how many of the first files are "before"; 0 without --diff */
	bool diff, split;
	double limit; /* of --fail-above, in percent; NaN without it */
};

extern const struct argp report_argp;

/* Refuses the options that mean nothing for counts. */
struct error *report_check_for_counts(const struct report_options *options);

/*
 * Each sets *failed if something grew past the limit, and says so on standard error. It is an error
 * if there is nothing to judge.
 */
struct error *verdict_on_profile(const struct profile *profile, double limit, bool *failed);
struct error *verdict_on_counts(const struct saved *saved, double limit, bool *failed);
