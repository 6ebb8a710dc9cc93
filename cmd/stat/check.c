/* The rules on which options go together. */
#include "cmd/stat/options.h"

static enum schedule_scope scope_of(const struct stat_options *options)
{
	if (options->tasks.len)
		return SCHEDULE_TASKS;
	if (options->all_cpus || options->has_cpus || !options->command)
		return SCHEDULE_CPUS;
	return SCHEDULE_COMMAND;
}

void stat_options_check(struct stat_options *options, const struct argp_state *state)
{
	options->scope = scope_of(options);

	const bool on_cpus = options->scope == SCHEDULE_CPUS;
	const bool per_thread = options->aggregation == AGGREGATE_THREAD;
	const bool repeats = options->repeat != 1;
	const bool reruns = repeats || options->exact;
	const struct {
		bool broken;
		const char *rule;
	} rules[] = {
		{options->tasks.len && (options->all_cpus || options->has_cpus),
		 "-p and -t follow tasks to any CPU: leave out -a and -C"},
		{options->cgroups.len && !on_cpus,
		 "a cgroup is counted on whole CPUs: add -a or -C, and leave out -p and -t"},
		{options->cgroup_options && options->each_cgroup,
		 "give -G or --for-each-cgroup, not both"},
		{options->aggregation && !per_thread && !on_cpus,
		 "-A and the --per options split a count of whole CPUs: add -a or -C"},
		{per_thread && !options->tasks.len, "--per-thread needs -p or -t"},
		{reruns && !options->command,
		 "-r and --exact run a command several times: give one, such as 'sleep 1'"},
		{options->exact && options->interval_ns,
		 "--exact counts in separate runs, which share no intervals: leave out -I"},
		{reruns && options->prometheus,
		 "--prometheus keeps the totals of one run: leave out -r and --exact"},
		{(options->interval_count || options->summary) && !options->interval_ns,
		 "--interval-count and --summary need -I"},
		{options->group && !options->events.len, "-g groups the events of -e: name some"},
		{options->json && options->separator, "give -j or -x, not both"},
		{options->output && options->log_fd >= 0, "give -o or --log-fd, not both"},
		{options->all_user && options->all_kernel,
		 "give --all-user or --all-kernel, not both"},
	};

	for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
		if (rules[i].broken)
			option_fail(state, "%s", rules[i].rule);
	}
}
