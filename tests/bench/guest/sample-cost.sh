#!/bin/sh
# In a guest, where a nanosecond is an instruction. Each profiler runs the same work at two periods,
# so that start-up and reporting cancel out. Prints for each: its name, and the instructions per
# sample inside the program and in all.
set -eu
work=1000000000

# ours PERIOD OPTION...: prints the program's time, the whole time and the samples.
ours() {
	period=$1
	shift
	cputime pmutool ebb-run -c "$period" -o cost.json "$@" steps $work
	jq -e 'select(.lost == 0).samples' cost.json
}

# perf only records here. Its report would add to its cost.
theirs() {
	cputime perf record -q --no-bpf-event -B -N -e cpu-clock:u -c "$1" -o cost.data steps $work
	perf report --stats -i cost.data | awk '/SAMPLE events/ { print $3; exit }'
}

# cost NAME FUNCTION [OPTION]...
cost() {
	name=$1 how=$2
	shift 2
	{ "$how" 200000 "$@" && "$how" 12000 "$@"; } | awk -v name="$name" '{ v[NR] = $1 } END {
		if (NR != 6) exit 1
		printf "%s %.1f %.1f\n", name, (v[4] - v[1]) / (v[6] - v[3]), (v[5] - v[2]) / (v[6] - v[3])
	}'
}

# Fills the page cache and the allocator's pools.
ours 200000 >/dev/null
cost ebb ours --backend ebb
cost ebb-stacks ours --backend ebb -g
cost perf ours --backend perf -e cpu-clock
cost perf-record theirs
