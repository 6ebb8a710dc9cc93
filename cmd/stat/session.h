/* All that stat holds from its options to its last line of output. */
#pragma once

#include "cmd/stat/output.h"
#include "count/signals.h"

/* The events of one cgroup, or of none. Each has its own schedule, as cgroups take turns anyway. */
struct lane {
	const char *cgroup;
	int cgroup_fd;
	struct event_list events;
	struct schedule schedule;
	size_t *lines; /* each event's line in the sheet */
	struct counters counters;
};

/* The caller sets `options`, and zeroes the rest. */
struct session {
	struct stat_options *options;
	struct catalog *catalog;
	struct tasks tasks;
	struct {
		VEC(struct lane);
	} lanes;
	size_t rounds;
	struct sheet sheet;
	struct count_log log;
	struct signals signals;
	struct output output;
	struct times times;
	int status; /* to exit with */
	bool cannot_run;
};

/* Parses and plans. Free the session whether or not this succeeds. */
struct error *session_prepare(struct session *session);
/* Runs, counts and reports, as many times as the options say. */
struct error *session_run(struct session *session);
void session_free(struct session *session);

/* For -v. */
void verbose_plan(const struct lane *lane);
void verbose_open(const struct event *event, const union event_attr *attr, struct perf_site site,
		  int leader, int result);
