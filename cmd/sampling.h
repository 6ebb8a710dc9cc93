/* What record and ebb-run share: the options that say how to sample, and the run itself. */
#pragma once

#include "cmd/view/view.h"
#include "sample/sampler.h"

/* Start with a zeroed one, and do not move it. */
struct sampling {
	struct sampler_request request;
	struct target_request target;
	struct view view;
	bool needs_mode; /* a word after --call-graph is never the command */
	/* Called once each profile is in its file, unless it is NULL. */
	void (*saved)(const struct query *query, const struct view *view, const char *file);
};

/* A child parser whose input is a `struct sampling *`. It includes the view's options. */
extern const struct argp sampling_argp;

uint64_t sampling_milliseconds(const struct argp_state *state, const char *option, const char *text,
			       uint64_t least);

/* Whether the view is text only because nothing named another form. */
bool sampling_ending_is_unknown(const struct view *view);

/* Samples the target, writes the view and prints any error. Gives the exit status. */
int sampling_run(struct sampling *sampling);

void sampling_free(struct sampling *sampling);
