/*
 * How each of a profile's events was measured.
 *
 * An event's column holds how much of it each sample stands for, and a second column counts those
 * samples. The first event is the lead: it is sampled all the time. Where the others take turns,
 * each turn also samples the lead, and so knows how much of each function it saw. A function's
 * count of an event is scaled up by that, so the columns hold estimates that simply add up.
 */
#pragma once

#include "base/vec.h"

#define LEAST_SILENT_COVERAGE 0.9 /* less has a warning */
#define UNSAMPLED_WARNING "%.0f%% of the CPU time was not sampled: %s"
#define NO_FIGURE_WARNING "%s has no figure: %s"

/* In the order of the enum. */
#define EVENT_METHODS "overflow", "read", "windows", "none"

enum event_method {
	METHOD_OVERFLOW, /* it took its own samples */
	METHOD_READ,     /* at each sample of another, and charged to whatever then ran */
	METHOD_WINDOWS,  /* counted in short windows that began and ended in one function */
	METHOD_NONE,     /* it has no figure for any part of the program; `reason` says why */
};

/* It owns the strings. */
struct profile_event {
	char *name; /* of its column */
	enum event_method method;
	char *reason;   /* or NULL */
	double scale;   /* turns the column's values into the unit that formulas expect */
	double covered; /* the part of it that the column holds: less than 1 beside a rival */
	/*
	 * Its samples' weights over what its counters counted. Below 1, that is a factor of
	 * `covered`. Above 1, the column was divided by it. Nothing tells which code is affected.
	 */
	double sampled;
	double spread; /* with n samples, an amount's relative variance is about spread / n */
	double period; /* what a sample would have weighed, for when there is none */

	/*
	 * For an event that was measured for only a `share` of the time, these columns hold the
	 * lead: `basis` as the same measurements estimate it, and `whole` as it was wherever the
	 * event could have been measured. For a function the two are equal. For any other row, the
	 * best estimate is the event's value times whole / basis, and there is none if basis is 0.
	 * Otherwise both are NULL, and the share is 1.
	 */
	char *basis, *whole;
	double share;

	/* What its columns come to in the files that were read. They weigh it in a merger. */
	double amount, samples;
};

struct profile_events {
	VEC(struct profile_event);
};

/* An event that took its own samples all the time. The caller sets the name. */
#define PROFILE_EVENT_USUAL \
	((struct profile_event){ \
		.scale = 1, .covered = 1, .sampled = 1, .spread = 1, .period = 1, .share = 1})

/* Adds such an event. The pointer lasts until the next. */
struct profile_event *profile_events_push(struct profile_events *events, const char *name,
					  enum event_method method);
/* NULL if the profile does not say how that column was measured. */
struct profile_event *profile_events_find(const struct profile_events *events, const char *name);
/* Adds those of another run. What the two measured in different ways becomes METHOD_NONE. */
void profile_events_add(struct profile_events *events, const struct profile_events *more);
void profile_events_free(struct profile_events *events);

/* Whether two names differ at most in their modifiers, as "cycles" and "cycles:u" do. */
bool event_names_alike(const char *a, const char *b);

/*
 * How well a column answers to a name in a formula: 3 for the same name, 2 if the name only leaves
 * out the modifiers, 1 if it leaves out terms or is another usual name, and otherwise 0.
 */
int event_name_fit(const char *column, const char *name);
