/* What record, top and ebb-run share: the options that say how to sample, and the run itself. */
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

/* Another with the same input, for targets other than a command. */
extern const struct argp sampling_target_argp;

uint64_t sampling_milliseconds(const struct argp_state *state, const char *option, const char *text,
			       uint64_t least);

/* Whether the view is text only because nothing named another form. */
bool sampling_ending_is_unknown(const struct view *view);

/* Samples the target, writes the view and prints any error. Gives the exit status. */
int sampling_run(struct sampling *sampling);

/* The steps of that, for a run with another use for its profiles. The first leaves it to start. */
struct error *sampling_prepare(struct sampling *sampling, struct target *target,
			       struct sampler **sampler);
/* What %p stands for in the output's name. */
pid_t sampling_process(const struct target *target);
/* Adds the target's warnings, and how its command failed. */
void sampling_note_target(const struct target *target, struct profile *profile);
/* Prints any error, closes the target and gives the exit status. */
int sampling_close(struct target *target, bool ran, struct error *error);

void sampling_free(struct sampling *sampling);
