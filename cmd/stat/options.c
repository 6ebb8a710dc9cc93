#include "cmd/stat/options.h"

#include "base/clock.h"
#include "base/text.h"

#include <limits.h>

enum {
	METRICS_MAX = 256,
	MILLISECONDS_MAX = INT_MAX,
};

enum {
	KEY_AFTER = 0x100,
	KEY_ALL_KERNEL,
	KEY_ALL_USER,
	KEY_APPEND,
	KEY_BEFORE,
	KEY_EACH_CGROUP,
	KEY_EXACT,
	KEY_INTERVAL_COUNT,
	KEY_LOG_FD,
	KEY_METRIC,
	KEY_NO_MERGE,
	KEY_PLAIN_DIGITS,
	KEY_PROMETHEUS,
	KEY_QUIET,
	KEY_SUMMARY,
	KEY_TIMEOUT,
	KEY_VMLINUX,
	KEY_PER = 0x200, /* plus an enum aggregation */
};

static const struct argp_option table[] = {
	{NULL, 0, NULL, 0, "What to count:", 1},
	{"event", 'e', "EVENTS", 0, "Events in perf's syntax, or @FILE", 0},
	{"metric", KEY_METRIC, "NAME=EXPR", 0, "Show a figure computed from events", 0},
	{"group", 'g', NULL, 0, "Put the events of every -e in one {group}", 0},
	{"detailed", 'd', NULL, 0, "Add cache events; up to three times", 0},
	{"null", 'n', NULL, 0, "Count nothing, and only time the command", 0},
	{"all-user", KEY_ALL_USER, NULL, 0, "Count in user space only", 0},
	{"all-kernel", KEY_ALL_KERNEL, NULL, 0, "Count in the kernel only", 0},
	{"vmlinux", KEY_VMLINUX, "FILE", 0, "Take percpu: symbols from this kernel image", 0},

	{NULL, 0, NULL, 0, "Where:", 2},
	{"all-cpus", 'a', NULL, 0, "On every CPU, whatever runs there", 0},
	{"cpu", 'C', "LIST", 0, "On these CPUs, such as 0-3,8", 0},
	{"pid", 'p', "PID", 0, "In running processes, such as 12,34", 0},
	{"tid", 't', "TID", 0, "In running threads", 0},
	{"cgroup", 'G', "NAMES", 0, "In one cgroup, or in one for each event", 0},
	{"for-each-cgroup", KEY_EACH_CGROUP, "NAMES", 0, "Every event in each of these cgroups", 0},
	{"no-inherit", 'i', NULL, 0, "Leave out new processes and threads", 0},

	{NULL, 0, NULL, 0, "When:", 3},
	{"exact", KEY_EXACT, NULL, 0, "Run once for each bucket, and estimate nothing", 0},
	{"repeat", 'r', "N", 0, "Show the mean of N runs; 0 is until Ctrl-C", 0},
	{"interval-print", 'I', "MS", 0, "Show the counts of every MS milliseconds", 0},
	{"interval-count", KEY_INTERVAL_COUNT, "N", 0, "Stop after N intervals", 0},
	{"delay", 'D', "MS", 0, "Start counting after MS milliseconds", 0},
	{"timeout", KEY_TIMEOUT, "MS", 0, "Stop after counting for MS milliseconds", 0},
	{"pre", KEY_BEFORE, "SCRIPT", 0, "Run this shell command before each run", 0},
	{"post", KEY_AFTER, "SCRIPT", 0, "Run this shell command after each run", 0},
	{"sync", 'S', NULL, 0, "Flush the file systems before each run", 0},

	{NULL, 0, NULL, 0, "Rows:", 4},
	{"no-aggr", 'A', NULL, 0, "One for each CPU, or each uncore owner CPU", 0},
	{"per-core", KEY_PER + AGGREGATE_CORE, NULL, 0, "One for each core", 0},
	{"per-cluster", KEY_PER + AGGREGATE_CLUSTER, NULL, 0, "One for each cluster", 0},
	{"per-die", KEY_PER + AGGREGATE_DIE, NULL, 0, "One for each die", 0},
	{"per-socket", KEY_PER + AGGREGATE_SOCKET, NULL, 0, "One for each socket", 0},
	{"per-node", KEY_PER + AGGREGATE_NODE, NULL, 0, "One for each NUMA node", 0},
	{"per-thread", KEY_PER + AGGREGATE_THREAD, NULL, 0, "One for each thread of -p or -t", 0},
	{"no-merge", KEY_NO_MERGE, NULL, 0, "One for each instance of a PMU", 0},
	{"summary", KEY_SUMMARY, NULL, 0, "With -I, the totals at the end too", 0},

	{NULL, 0, NULL, 0, "Output:", 5},
	{"field-separator", 'x', "SEP", 0, "Print perf's CSV, with SEP between fields", 0},
	{"json", 'j', NULL, 0, "Print perf's JSON lines", 0},
	{"json-output", 0, NULL, OPTION_ALIAS, NULL, 0},
	{"output", 'o', "FILE", 0, "Write to FILE, not standard error", 0},
	{"log-fd", KEY_LOG_FD, "N", 0, "Write to descriptor N", 0},
	{"append", KEY_APPEND, NULL, 0, "Add to the end of FILE", 0},
	{"prometheus", KEY_PROMETHEUS, "FILE", 0, "Keep the totals in FILE, for node_exporter", 0},
	{"big-num", 'B', NULL, 0, "Group digits, even when not on a terminal", 0},
	{"no-big-num", KEY_PLAIN_DIGITS, NULL, 0, "Never group digits", 0},
	{"quiet", KEY_QUIET, NULL, 0, "Print no counts; for use with --prometheus", 0},
	{"verbose", 'v', NULL, 0, "Show the plan, and each counter that is opened", 0},
	{0},
};

static void add_list(struct strings *list, const char *text)
{
	for (const char *at = text;; at++) {
		const size_t len = strcspn(at, ",");

		vec_push(list, xstrndup(at, len));
		at += len;
		if (!*at)
			return;
	}
}

static void add_tasks(struct stat_options *options, const struct argp_state *state,
		      const char *text, bool whole_process)
{
	scoped(strings_free) struct strings ids = {0};

	add_list(&ids, text);
	vec_each(id, &ids) {
		const uint64_t number =
			option_number(state, whole_process ? "-p" : "-t", *id, 1, INT_MAX);

		vec_push(&options->tasks, {(pid_t)number, whole_process});
	}
}

static void add_metric(struct stat_options *options, const struct argp_state *state,
		       const char *text)
{
	const char *equals = strchr(text, '=');
	const size_t len = strcspn(text, " =");

	if (!equals || !len || text + len + strspn(text + len, " ") != equals)
		option_fail(state,
			    "--metric takes NAME=EXPR, such as ipc=instructions/cycles, not '%s'",
			    text);
	if (options->metrics.len == METRICS_MAX)
		option_fail(state, "there may be at most %d metrics", METRICS_MAX);

	struct metric *metric = vec_push(&options->metrics, {.name = xstrndup(text, len)});
	struct error *error = expr_parse(equals + 1, &metric->expr);

	if (error)
		exit(command_status(error_context(error, "metric %s", metric->name)));
	if (!metric->expr.names.len)
		option_fail(state, "metric %s names no event", metric->name);
	for (const struct metric *other = options->metrics.at; other < metric; other++) {
		if (text_equal(other->name, metric->name))
			option_fail(state, "two metrics are named %s", metric->name);
	}
}

static void set_cpus(struct stat_options *options, const struct argp_state *state, const char *text)
{
	if (error_discard(cpuset_parse(text, &options->cpus)) || cpuset_empty(&options->cpus))
		option_fail(state, "-C takes a list of CPUs below %d, such as 0-3,8, not '%s'",
			    CPUSET_MAX, text);
	options->has_cpus = true;
}

static void set_aggregation(struct stat_options *options, const struct argp_state *state,
			    enum aggregation aggregation)
{
	if (options->aggregation && options->aggregation != aggregation)
		option_fail(state, "rows cannot be both per %s and per %s",
			    aggregation_name(options->aggregation), aggregation_name(aggregation));
	options->aggregation = aggregation;
}

static uint64_t milliseconds(const struct argp_state *state, const char *option, const char *text,
			     uint64_t least)
{
	return option_number(state, option, text, least, MILLISECONDS_MAX) * NS_PER_MS;
}

static bool *find_flag(struct stat_options *options, int key)
{
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{'a', &options->all_cpus},          {'g', &options->group},
		{'i', &options->no_inherit},        {'j', &options->json},
		{'n', &options->no_events},         {'S', &options->sync},
		{'v', &options->verbose},           {KEY_ALL_KERNEL, &options->all_kernel},
		{KEY_ALL_USER, &options->all_user}, {KEY_APPEND, &options->append},
		{KEY_EXACT, &options->exact},       {KEY_NO_MERGE, &options->no_merge},
		{KEY_QUIET, &options->quiet},       {KEY_SUMMARY, &options->summary},
	};

	for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
		if (flags[i].key == key)
			return flags[i].flag;
	}
	return NULL;
}

static error_t parse_timing(struct stat_options *options, int key, char *arg,
			    const struct argp_state *state)
{
	switch (key) {
	case 'r':
		options->repeat = option_number(state, "-r", arg, 0, INT_MAX);
		return 0;
	case 'I':
		options->interval_ns = milliseconds(state, "-I", arg, 1);
		return 0;
	case KEY_INTERVAL_COUNT:
		options->interval_count = option_number(state, "--interval-count", arg, 1, INT_MAX);
		return 0;
	case 'D':
		options->delay_ns = milliseconds(state, "-D", arg, 0);
		return 0;
	case KEY_TIMEOUT:
		options->timeout_ns = milliseconds(state, "--timeout", arg, 1);
		return 0;
	case KEY_BEFORE:
		options->before = arg;
		return 0;
	case KEY_AFTER:
		options->after = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_output(struct stat_options *options, int key, char *arg,
			    const struct argp_state *state)
{
	switch (key) {
	case 'A':
		set_aggregation(options, state, AGGREGATE_CPU);
		return 0;
	case KEY_PER + AGGREGATE_THREAD... KEY_PER + AGGREGATE_NODE:
		set_aggregation(options, state, (enum aggregation)(key - KEY_PER));
		return 0;
	case 'x':
		if (!*arg || strpbrk(arg, "\"\r\n"))
			option_fail(state,
				    "-x takes a separator with no quote or line break in it");
		options->separator = text_equal(arg, "\\t") ? "\t" : arg;
		return 0;
	case 'o':
		options->output = text_equal(arg, "-") ? NULL : arg;
		return 0;
	case KEY_LOG_FD:
		options->log_fd = (int)option_number(state, "--log-fd", arg, 1, INT_MAX);
		return 0;
	case KEY_PROMETHEUS:
		options->prometheus = arg;
		return 0;
	case 'B':
	case KEY_PLAIN_DIGITS:
		options->digits = key == 'B' ? DIGITS_GROUPED : DIGITS_PLAIN;
		return 0;
	default:
		return parse_timing(options, key, arg, state);
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct stat_options *options = state->input;
	bool *flag = find_flag(options, key);

	if (flag) {
		*flag = true;
		return 0;
	}
	switch (key) {
	case ARGP_KEY_INIT:
		*options = (struct stat_options){.repeat = 1, .log_fd = -1};
		return 0;
	case 'e':
		vec_push(&options->events, xstrdup(arg));
		return 0;
	case KEY_METRIC:
		add_metric(options, state, arg);
		return 0;
	case 'd':
		options->detail++;
		return 0;
	case KEY_VMLINUX:
		options->vmlinux = arg;
		return 0;
	case 'C':
		set_cpus(options, state, arg);
		return 0;
	case 'p':
	case 't':
		add_tasks(options, state, arg, key == 'p');
		return 0;
	case 'G':
	case KEY_EACH_CGROUP:
		add_list(&options->cgroups, arg);
		options->cgroup_options += key == 'G';
		options->each_cgroup |= key != 'G';
		return 0;
	case ARGP_KEY_ARG:
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		stat_options_check(options, state);
		return 0;
	default:
		return parse_output(options, key, arg, state);
	}
}

const struct argp stat_argp = {
	.options = table,
	.parser = parse,
	.args_doc = "[COMMAND [ARG]...]",
	.doc = "Count events in a command, in running tasks or on whole CPUs.\v"
	       "Examples:\n"
	       "  pmutool stat make\n"
	       "  pmutool stat -a -e dcache-ops,cycles sleep 1\n"
	       "  pmutool stat --exact --metric ipc=instructions/cycles ./app\n\n"
	       "Counts go to standard error, and the exit status is the command's.",
	.children = (const struct argp_child[]){{&sysroot_argp, 0, NULL, 6}, {0}},
};

void stat_options_free(struct stat_options *options)
{
	vec_each(metric, &options->metrics) {
		free(metric->name);
		expr_free(&metric->expr);
	}
	vec_free(&options->metrics);
	vec_free(&options->tasks);
	strings_free(&options->events);
	strings_free(&options->cgroups);
}
