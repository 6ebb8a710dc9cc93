/*
 * `pmutool report` reads saved files, and shows them merged or as a comparison. The first file says
 * whether they are profiles or counts. A comparison can end in a verdict, for --fail-above.
 */
#pragma once

#include "cmd/gate.h"
#include "cmd/view/view.h"

struct report_options {
	struct view view;
	struct strings files;
	size_t before; /* how many of the first files are "before"; 0 without --diff */
	bool diff, split;
	bool tui;
	int signal; /* that ended the browser, or 0 */
	struct gate gate;
};

extern const struct argp report_argp;

/* Refuses the options that mean nothing for counts. */
struct error *report_check_for_counts(const struct report_options *options);
