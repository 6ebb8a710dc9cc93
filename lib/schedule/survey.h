/* Every named metric of one machine, with its groups and whether it can be measured there. */
#pragma once

#include "metric/metric.h"

struct survey_group {
	const char *name;
	const char *description; /* or NULL */
	struct indexes members;  /* the metrics that -M means by it */
};

/* A zeroed one is empty. */
struct survey {
	struct metrics metrics; /* only for showing; one that is for each chip or core comes once */
	struct {
		VEC(struct survey_group);
	} groups; /* in order of name */
	struct strings names;
};

/* It opens no event. Free the survey whether or not this succeeds. */
struct error *survey_make(struct catalog *catalog, struct survey *survey);
void survey_free(struct survey *survey);
