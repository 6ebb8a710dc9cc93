#include "cmd/stat/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "cmd/metrics.h"
#include "cmd/target.h"
#include "cmd/view/view.h"

#include <limits.h>

enum {
	MILLISECONDS_MAX = INT_MAX,
	VERSUS_RUNS = 10,
};

enum {
	KEY_AFTER = 0x100,
	KEY_ALL_KERNEL,
	KEY_ALL_USER,
	KEY_APPEND,
	KEY_BEFORE,
	KEY_CONTROL,
	KEY_EACH_CGROUP,
	KEY_EXACT,
	KEY_FAIL_ABOVE,
	KEY_FILTER,
	KEY_FOCUS,
	KEY_FUNCTION,
	KEY_FUNCTION_BY,
	KEY_IGNORE,
	KEY_INTERVAL_CLEAR,
	KEY_INTERVAL_COUNT,
	KEY_LOG_FD,
	KEY_METRIC_ONLY,
	KEY_NO_CSV_SUMMARY,
	KEY_NO_MERGE,
	KEY_NO_SCALE,
	KEY_PLAIN_DIGITS,
	KEY_PROMETHEUS,
	KEY_QUIET,
	KEY_REGIONS,
	KEY_SAVE,
	KEY_SCALE,
	KEY_SHOW_EVENTS,
	KEY_SUMMARY,
	KEY_TABLE,
	KEY_TIMEOUT,
	KEY_VERSUS,
	KEY_VMLINUX,
	KEY_PER = 0x200, /* plus an enum aggregation */
};

static const struct argp_option table[] = {
	{NULL, 0, NULL, 0, "What to count:", 1},
	{"event", 'e', "EVENTS", 0, "Events in perf's syntax, or @FILE", 0},
	{"filter", KEY_FILTER, "FILTER", 0,
	 "Count only what passes it, in the last -e's tracepoints", 0},
	{"group", 'g', NULL, 0, "Put the events of every -e in one {group}", 0},
	{"detailed", 'd', NULL, 0, "Add cache events; up to three times", 0},
	{"null", 'n', NULL, 0, "Count nothing, and only time the command", 0},
	{"all-user", KEY_ALL_USER, NULL, 0, "Count in user space only", 0},
	{"all-kernel", KEY_ALL_KERNEL, NULL, 0, "Count in the kernel only", 0},
	{"vmlinux", KEY_VMLINUX, "FILE", 0, "Take percpu: symbols from this kernel image", 0},

	{NULL, 0, NULL, 0, "Where:", 2},
	{"cgroup", 'G', "NAMES", 0, "In one cgroup, or in one for each event", 0},
	{"for-each-cgroup", KEY_EACH_CGROUP, "NAMES", 0, "Every event in each of these cgroups", 0},
	{"function", KEY_FUNCTION, "FUNCTIONS", 0,
	 "Inside each of these functions too; a name may be a glob, or MODULE:NAME", 0},
	{"function-by", KEY_FUNCTION_BY, "auto|agent|probe", 0, "The way into those functions", 0},

	{NULL, 0, NULL, 0, "When:", 3},
	{"exact", KEY_EXACT, NULL, 0, "Run once for each bucket, and estimate nothing", 0},
	{"repeat", 'r', "N", 0, "Show the mean of N runs; 0 is until Ctrl-C", 0},
	{"interval-print", 'I', "MS", 0, "Show the counts of every MS milliseconds", 0},
	{"interval-count", KEY_INTERVAL_COUNT, "N", 0, "Stop after N intervals", 0},
	{"delay", 'D', "MS", 0, "Start after MS milliseconds; -1 waits for --control", 0},
	{"control", KEY_CONTROL, "CHANNEL", 0, "Obey commands from fifo:CTL[,ACK] or fd:CTL[,ACK]",
	 0},
	{"timeout", KEY_TIMEOUT, "MS", 0, "Stop after counting for MS milliseconds", 0},
	{"pre", KEY_BEFORE, "SCRIPT", 0, "Run this shell command before each run", 0},
	{"post", KEY_AFTER, "SCRIPT", 0, "Run this shell command after each run", 0},
	{"sync", 'S', NULL, 0, "Flush the file systems before each run", 0},

	{NULL, 0, NULL, 0, "Comparing:", 4},
	{"vs", KEY_VERSUS, "BEFORE", 0,
	 "Run the command BEFORE and COMMAND in turns, 10 times unless -r is given, and show what "
	 "changed",
	 0},
	{"fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
	 "Exit 1 if a row grew by more than PERCENT and beyond the noise, and 2 if that cannot be "
	 "judged",
	 0},
	{"focus", KEY_FOCUS, "REGEX", 0, "Compare only the rows that match", 0},
	{"ignore", KEY_IGNORE, "REGEX", 0, "Leave out the rows that match", 0},

	{NULL, 0, NULL, 0, "Rows:", 5},
	{"no-aggr", 'A', NULL, 0, "One for each CPU, or each uncore owner CPU", 0},
	{"per-core", KEY_PER + AGGREGATE_CORE, NULL, 0, "One for each core", 0},
	{"per-cluster", KEY_PER + AGGREGATE_CLUSTER, NULL, 0, "One for each cluster", 0},
	{"per-die", KEY_PER + AGGREGATE_DIE, NULL, 0, "One for each die", 0},
	{"per-socket", KEY_PER + AGGREGATE_SOCKET, NULL, 0, "One for each socket", 0},
	{"per-node", KEY_PER + AGGREGATE_NODE, NULL, 0, "One for each NUMA node", 0},
	{"per-thread", KEY_PER + AGGREGATE_THREAD, NULL, 0,
	 "One for each thread of the command, -p or -t", 0},
	{"regions", KEY_REGIONS, NULL, 0, "One for each region that the command marks", 0},
	{"no-merge", KEY_NO_MERGE, NULL, 0, "One for each instance of a PMU", 0},
	{"metric-only", KEY_METRIC_ONLY, NULL, 0, "Metrics, and none for events", 0},
	{"show-events", KEY_SHOW_EVENTS, NULL, 0, "With --topdown, its events too", 0},
	{"summary", KEY_SUMMARY, NULL, 0, "With -I, the totals at the end too", 0},
	{"table", KEY_TABLE, NULL, 0, "With -r, the time of each run too", 0},
	{"no-scale", KEY_NO_SCALE, NULL, 0, "What was counted, with nothing estimated", 0},
	{"scale", KEY_SCALE, NULL, 0, "Estimates, which is the default", 0},

	{NULL, 0, NULL, 0, "Output:", 6},
	{"field-separator", 'x', "SEP", 0, "Print perf's CSV, with SEP between fields", 0},
	{"json", 'j', NULL, 0, "Print perf's JSON lines", 0},
	{"json-output", 0, NULL, OPTION_ALIAS, NULL, 0},
	{"output", 'o', "FILE", 0, "Write to FILE, not standard error; takes %h, %p and %r", 0},
	{"log-fd", KEY_LOG_FD, "N", 0, "Write to descriptor N", 0},
	{"append", KEY_APPEND, NULL, 0, "Add to the end of FILE", 0},
	{"save", KEY_SAVE, "FILE", 0,
	 "Also write JSON lines to FILE, for report; takes %h, %p and %r", 0},
	{"prometheus", KEY_PROMETHEUS, "FILE", 0, "Keep the totals in FILE, for node_exporter", 0},
	{"interval-clear", KEY_INTERVAL_CLEAR, NULL, 0, "Clear the terminal before each interval",
	 0},
	{"no-csv-summary", KEY_NO_CSV_SUMMARY, NULL, 0,
	 "Leave out the CSV field that says 'summary'", 0},
	{"big-num", 'B', NULL, 0, "Group digits, even when not on a terminal", 0},
	{"no-big-num", KEY_PLAIN_DIGITS, NULL, 0, "Never group digits", 0},
	{"quiet", KEY_QUIET, NULL, 0, "Print no counts; for use with --prometheus", 0},
	{"verbose", 'v', NULL, 0, "Show the plan, and each counter that is opened", 0},
	{0},
};

static void set_aggregation(struct stat_options *options, const struct argp_state *state,
			    enum aggregation aggregation)
{
	if (options->aggregation && options->aggregation != aggregation)
		option_fail(state, "rows cannot be both per %s and per %s",
			    aggregation_name(options->aggregation), aggregation_name(aggregation));
	options->aggregation = aggregation;
	options->request.per_thread = aggregation == AGGREGATE_THREAD;
	options->request.needs_topology = aggregation_joins_cpus(aggregation);
}

static uint64_t milliseconds(const struct argp_state *state, const char *option, const char *text,
			     uint64_t least)
{
	return option_number(state, option, text, least, MILLISECONDS_MAX) * NS_PER_MS;
}

static enum function_way function_way(const struct argp_state *state, const char *text)
{
	for (enum function_way way = FUNCTION_BY_AUTO; way <= FUNCTION_BY_PROBE; way++) {
		if (text_equal(text, function_way_name(way)))
			return way;
	}
	option_fail(state, "--function-by takes auto, agent or probe, not '%s'", text);
}

static bool *find_flag(struct stat_options *options, int key)
{
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{'g', &options->request.group},
		{'j', &options->json},
		{'n', &options->request.no_events},
		{'S', &options->request.timing.sync},
		{'v', &options->verbose},
		{KEY_ALL_KERNEL, &options->request.all_kernel},
		{KEY_ALL_USER, &options->request.all_user},
		{KEY_APPEND, &options->append},
		{KEY_EXACT, &options->request.timing.exact},
		{KEY_METRIC_ONLY, &options->metric_only},
		{KEY_SHOW_EVENTS, &options->show_events},
		{KEY_NO_MERGE, &options->no_merge},
		{KEY_NO_SCALE, &options->no_scale},
		{KEY_NO_CSV_SUMMARY, &options->bare_summary},
		{KEY_INTERVAL_CLEAR, &options->clear},
		{KEY_TABLE, &options->each_run},
		{KEY_QUIET, &options->quiet},
		{KEY_REGIONS, &options->request.regions},
		{KEY_SUMMARY, &options->summary},
	};

	for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
		if (flags[i].key == key)
			return flags[i].flag;
	}
	return NULL;
}

static error_t parse_comparing(struct stat_options *options, int key, char *arg,
			       const struct argp_state *state)
{
	switch (key) {
	case KEY_VERSUS:
		argp_err_exit_status = STATUS_ERROR;
		if (options->versus.len)
			option_fail(state, "give --vs once: it compares two commands");
		if (!strings_split_words(&options->versus, arg))
			option_fail(state, "--vs has a quote that is not closed: %s", arg);
		if (!options->versus.len)
			option_fail(
				state,
				"--vs takes the command to compare with, as in --vs './old input'");
		vec_push(&options->versus, NULL);
		return 0;
	case KEY_FAIL_ABOVE:
		gate_parse_limit(&options->gate, state, arg);
		return 0;
	case KEY_FOCUS:
	case KEY_IGNORE:
		view_add_pattern(
			state, key == KEY_FOCUS ? &options->filter.focus : &options->filter.ignore,
			arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_timing(struct stat_options *options, int key, char *arg,
			    const struct argp_state *state)
{
	switch (key) {
	case 'r':
		options->request.timing.repeat = option_number(state, "-r", arg, 0, INT_MAX);
		options->repeat_given = true;
		return 0;
	case 'I':
		options->request.timing.interval_ns = milliseconds(state, "-I", arg, 1);
		return 0;
	case KEY_INTERVAL_COUNT:
		options->request.timing.interval_count =
			option_number(state, "--interval-count", arg, 1, INT_MAX);
		return 0;
	case 'D':
		options->request.timing.start_disabled = text_equal(arg, "-1");
		options->request.timing.delay_ns =
			text_equal(arg, "-1") ? 0 : milliseconds(state, "-D", arg, 0);
		return 0;
	case KEY_CONTROL:
		if (!control_request_parse(&options->request.timing.control, arg))
			option_fail(state,
				    "--control takes fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'",
				    arg);
		return 0;
	case KEY_TIMEOUT:
		options->request.timing.timeout_ns = milliseconds(state, "--timeout", arg, 1);
		return 0;
	case KEY_BEFORE:
		options->request.timing.before = arg;
		return 0;
	case KEY_AFTER:
		options->request.timing.after = arg;
		return 0;
	default:
		return parse_comparing(options, key, arg, state);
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
	case KEY_SAVE:
		options->save = arg;
		return 0;
	case KEY_SCALE:
		options->no_scale = false;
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
		*options = (struct stat_options){
			.request.timing.repeat = 1, .gate = GATE_OFF, .log_fd = -1};
		state->child_inputs[0] = &options->request.target;
		state->child_inputs[1] = &options->request.metrics;
		return 0;
	case 'e':
		vec_push(&options->request.events, xstrdup(arg));
		return 0;
	case KEY_FILTER:
		if (!options->request.events.len)
			option_fail(state, "--filter goes after the -e that names its tracepoints");
		vec_push(&options->request.filters, {options->request.events.len - 1, arg});
		return 0;
	case 'd':
		options->request.detail++;
		return 0;
	case KEY_FUNCTION:
		vec_push(&options->request.functions, xstrdup(arg));
		return 0;
	case KEY_FUNCTION_BY:
		options->request.function_way = function_way(state, arg);
		return 0;
	case KEY_VMLINUX:
		options->request.vmlinux = arg;
		return 0;
	case 'G':
	case KEY_EACH_CGROUP:
		strings_split(&options->request.target.cgroups, arg, ",");
		options->request.cgroup_lists += key == 'G';
		options->request.each_cgroup |= key != 'G';
		return 0;
	case ARGP_KEY_END:
		if (options->versus.len && !options->repeat_given)
			options->request.timing.repeat = VERSUS_RUNS;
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
	       "  pmutool stat -r 10 --vs './app-old input' --fail-above 5 ./app input\n"
	       "  pmutool stat make\n"
	       "  pmutool stat --topdown ./app\n"
	       "  pmutool stat --function solve,libc:malloc ./app\n"
	       "  pmutool stat -a -e dcache-ops,cycles sleep 1\n"
	       "  pmutool stat --exact --metric ipc=instructions/cycles ./app\n\n"
	       "Counts go to standard error, and the exit status is the command's, or with --vs "
	       "the verdict.",
	.children = (const struct argp_child[]){{&target_argp, 0, NULL, 2},
						{&metrics_argp, 0, NULL, 1},
						{&tables_argp, 0, NULL, 7},
						{&sysroot_argp, 0, NULL, 7},
						{0}},
};

void stat_options_free(struct stat_options *options)
{
	strings_free(&options->versus);
	filter_free(&options->filter);
	metric_choice_free(&options->request.metrics);
	strings_free(&options->request.events);
	strings_free(&options->request.functions);
	vec_free(&options->request.filters);
	control_request_free(&options->request.timing.control);
	target_request_free(&options->request.target);
}
