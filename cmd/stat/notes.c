#include "cmd/stat/notes.h"

#include "base/text.h"
#include "cmd/stat/format.h"

#include <math.h>

enum {
	NAMES_SHOWN = 6
};

/* The events that one remark is true of. */
struct topic {
	char *remark;
	struct intern names;
};

struct topics {
	VEC(struct topic);
};

static void add_topic(struct topics *topics, const struct row *row, const char *status,
		      const char *detail)
{
	scoped(freep) char *remark = xasprintf("%s: %s", status, detail);
	struct topic *found = NULL;

	vec_each(topic, topics) {
		if (text_equal(topic->remark, remark))
			found = topic;
	}
	if (!found)
		found = vec_push(topics, {.remark = take(remark)});
	intern_add_text(&found->names, row->name);
}

static void judge_estimate(const struct count_events *events, const struct row *row,
			   struct topics *topics)
{
	const bool by_interval = events->request->timing.interval_ns;

	if (isnan(row->bounds.low))
		add_topic(topics, row, "too few turns were seen to tell the error",
			  by_interval ? "use a longer interval" : "use a longer run, or --exact");
	else if (row_error_percent(row) > WIDE_PERCENT)
		add_topic(topics, row, "the error is wide",
			  by_interval ? "use a longer interval" : "use a longer run, or --exact");
}

static char *describe(const struct topic *topic)
{
	const size_t count = topic->names.keys.len;
	scoped(strings_free) struct strings names = {0};

	for (size_t i = 0; i < count && i < NAMES_SHOWN; i++)
		strings_add(&names, "%s", (const char *)topic->names.keys.at[i].bytes);
	if (count > NAMES_SHOWN)
		strings_add(&names, "and %zu more", count - NAMES_SHOWN);

	scoped(freep) char *list = strings_join(&names, ", ");

	return xasprintf("%s: %s", list, topic->remark);
}

static void add_once(const char *key, const char *note, struct intern *given, struct strings *notes)
{
	const size_t earlier = given->keys.len;

	if (intern_add_text(given, key) == earlier)
		strings_add(notes, "%s", note);
}

void notes_add(const struct count_events *events, const struct rows *rows, bool legend,
	       struct intern *given, struct strings *notes)
{
	struct topics topics = {0};
	bool estimated = false, has_events = false;

	vec_each(row, rows) {
		/* A region's estimated time has a warning of its own, and no turns to blame. */
		const bool by_turns = row->status == COUNT_ESTIMATED && !row->region.is_estimated;

		has_events |= row->event != NULL;
		estimated |= by_turns;
		/* An idle task is no news to a script, which sees that the time is 0. */
		if (row->reason && (legend || row->reason != tally_idle_reason))
			add_topic(&topics, row, count_status_name(row->status), row->reason);
		if (legend && by_turns && !row->fixed_order)
			judge_estimate(events, row, &topics);
		if (row->widened && row->aggregate->region)
			add_topic(&topics, row, "shared",
				  "a region's count takes in all that ran in its threads' clusters "
				  "or sockets meanwhile");
		else if (row->widened)
			add_topic(&topics, row, "counted system-wide",
				  "such an event cannot follow one command");
	}
	vec_each(topic, &topics) {
		scoped(freep) char *note = describe(topic);

		add_once(topic->remark, note, given, notes);
		free(topic->remark);
		intern_free(&topic->names);
	}
	vec_free(&topics);
	if (legend && estimated)
		add_once("est.",
			 events->request->timing.exact
				 ? "est. marks a value estimated from its share of the time, "
				   "since another user of the counters had the rest"
				 : "est. marks a value estimated from its share of the time, with "
				   "its error at 95% confidence; --exact counts all of it, in "
				   "several runs",
			 given, notes);
	/* An event's name tells a script that it was narrowed, but a metric's does not. */
	if ((legend || !has_events) && events->narrowed)
		add_once(":u",
			 ":u counts leave out the kernel; run as root, or with "
			 "kernel.perf_event_paranoid at 1, to count it too",
			 given, notes);
}
