#include "profile/events.h"

#include "base/text.h"
#include "pmu/generic.h"

#include <math.h>

struct profile_event *profile_events_push(struct profile_events *events, const char *name,
					  enum event_method method)
{
	struct profile_event *event = vec_push(events, PROFILE_EVENT_USUAL);

	event->name = xstrdup(name);
	event->method = method;
	return event;
}

struct profile_event *profile_events_find(const struct profile_events *events, const char *name)
{
	vec_each(event, events)
		if (text_equal(event->name, name))
			return event;
	return NULL;
}

/* The mean of two figures, or the first if neither has any weight. */
static double mean(double a, double a_weight, double b, double b_weight)
{
	return a_weight + b_weight > 0 ? (a * a_weight + b * b_weight) / (a_weight + b_weight) : a;
}

/* The sum of the squares of its samples' weights. */
static double squares(const struct profile_event *event)
{
	return event->samples > 0 ? event->spread * event->amount * event->amount / event->samples
				  : 0;
}

static bool lacked_turn(const struct profile_event *event)
{
	return event->method == METHOD_NONE && event->basis && event->share <= 0;
}

static void merge(struct profile_event *event, const struct profile_event *more)
{
	const double amount = event->amount + more->amount;
	const double samples = event->samples + more->samples;
	const double occurred = event->amount / fmax(event->covered, 1e-9);
	const double more_occurred = more->amount / fmax(more->covered, 1e-9);

	/* Where it had no turn, its basis is 0, so the other's samples are scaled up for both. */
	if (lacked_turn(event) && !lacked_turn(more)) {
		event->method = more->method;
		free(event->reason);
		event->reason = more->reason ? xstrdup(more->reason) : NULL;
	}
	if ((event->method != more->method && !lacked_turn(more)) || event->scale != more->scale ||
	    !text_equal(event->basis ?: "", more->basis ?: "") ||
	    !text_equal(event->whole ?: "", more->whole ?: "")) {
		event->method = METHOD_NONE;
		free(event->reason);
		event->reason = xstrdup("the profiles measured it in different ways");
	}
	/* Samples of different periods weigh unlike, which widens the spread. */
	if (event->method == METHOD_OVERFLOW && amount > 0 && samples > 0)
		event->spread = samples * (squares(event) + squares(more)) / (amount * amount);
	else
		event->spread = mean(event->spread, event->samples, more->spread, more->samples);
	event->covered = mean(event->covered, occurred, more->covered, more_occurred);
	event->sampled = mean(event->sampled, occurred, more->sampled, more_occurred);
	event->period = fmax(event->period, more->period);
	event->share = mean(event->share != 0 ? event->share : more->share, event->amount,
			    more->share, more->amount);
	event->amount = amount;
	event->samples = samples;
}

void profile_events_add(struct profile_events *events, const struct profile_events *more)
{
	const size_t known = events->len;

	for (size_t i = 0; i < more->len; i++) {
		struct profile_event *same = profile_events_find(events, more->at[i].name);

		/* Runs that are compared may differ in their modifiers. */
		if (!same && i < known && event_names_alike(events->at[i].name, more->at[i].name))
			same = &events->at[i];
		if (same) {
			merge(same, &more->at[i]);
			continue;
		}

		struct profile_event *copy = vec_push(events, more->at[i]);
		char **texts[] = {&copy->name, &copy->reason, &copy->basis, &copy->whole};

		for (size_t k = 0; k < ARRAY_LEN(texts); k++)
			*texts[k] = *texts[k] ? xstrdup(*texts[k]) : NULL;
	}
}

void profile_events_free(struct profile_events *events)
{
	vec_each(event, events) {
		free(event->name);
		free(event->reason);
		free(event->basis);
		free(event->whole);
	}
	vec_free(events);
}

static size_t bare_length(const char *name)
{
	const char *end = strrchr(name, ':') ?: strrchr(name, '/');

	return end && !end[1 + strspn(end + 1, "ukhpPS")] ? (size_t)(end - name) : strlen(name);
}

bool event_names_alike(const char *a, const char *b)
{
	return bare_length(a) == bare_length(b) && strncmp(a, b, bare_length(a)) == 0;
}

/* Without its PMU and modifiers, and by perf's name where the vendors have their own. */
static char *usual_name(const char *name)
{
	static const char *const aliases[][8] = {
		{"cycles", "cpu_cycles", "pm_cyc", "pm_run_cyc", "cpu_clk_unhalted.thread",
		 "cpu_clk_unhalted.thread_p", "cpu_clk_unhalted.core", "ls_not_halted_cyc"},
		{"instructions", "inst_retired", "pm_inst_cmpl", "pm_run_inst_cmpl",
		 "inst_retired.any", "inst_retired.any_p", "ex_ret_instr"},
	};
	scoped(freep) char *bare = xstrndup(name, bare_length(name));
	const char *inner = strchr(bare, '/') ? strchr(bare, '/') + 1 : bare;
	struct generic generic;

	for (size_t i = 0; i < ARRAY_LEN(aliases); i++) {
		for (size_t k = 0; k < ARRAY_LEN(aliases[i]) && aliases[i][k]; k++)
			if (text_equal_fold(inner, aliases[i][k]))
				return xstrdup(aliases[i][0]);
	}
	return (generic_find(inner, &generic) && !generic.tool
			? generic_name(generic.type, generic.config)
			: NULL)
		       ?: xstrdup(inner);
}

int event_name_fit(const char *column, const char *name)
{
	const size_t bare = bare_length(name);

	if (text_equal(column, name))
		return 3;
	if (name[bare] && name[bare + 1])
		return text_equal_fold(column, name);
	if (event_names_alike(column, name))
		return 2;

	const char *terms = text_after(column, name);

	if (terms && *terms && strchr(":/", *terms))
		return 1;

	scoped(freep) char *usual = usual_name(column);
	scoped(freep) char *wanted = strchr(name, '/') ? NULL : usual_name(name);

	return wanted && text_equal_fold(usual, wanted);
}
