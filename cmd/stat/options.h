/* What the command line asks of stat. */
#pragma once

#include "cmd/command.h"
#include "count/sheet.h"

struct task_id {
	pid_t id;
	bool whole_process;
};

struct stat_options {
	struct strings events;
	struct metrics metrics;
	unsigned int detail;
	bool no_events, group, all_user, all_kernel, no_merge, exact;
	bool narrowed; /* set later, if a lack of privilege made events user-only */
	const char *vmlinux;

	enum schedule_scope scope;
	char **command; /* or NULL */
	bool all_cpus, has_cpus, no_inherit;
	struct cpuset cpus;
	struct {
		VEC(struct task_id);
	} tasks;
	struct strings cgroups; /* for the events in turn; "" is none */
	unsigned int cgroup_options;
	bool each_cgroup; /* every event is counted in each of them instead */

	uint64_t interval_ns, interval_count, delay_ns, timeout_ns;
	uint64_t repeat; /* 0 is until a signal */
	char *before, *after;
	bool sync;

	enum aggregation aggregation;
	const char *separator, *output, *prometheus;
	int log_fd; /* or -1 */
	bool json, append, summary, quiet, verbose;
	enum {
		DIGITS_AUTO,
		DIGITS_GROUPED,
		DIGITS_PLAIN
	} digits;
};

extern const struct argp stat_argp;

/* Refuses options that do not go together, and settles the scope. */
void stat_options_check(struct stat_options *options, const struct argp_state *state);
void stat_options_free(struct stat_options *options);
