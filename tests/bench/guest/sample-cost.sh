#!/bin/sh
# In a guest, where a nanosecond is an instruction. Each profiler runs the same work at two periods,
# so that start-up and reporting cancel out. Prints for each: its name, the instructions per sample
# inside the program and in all, and the spread of the last over three rounds, in percent.
set -eu

# With the frames of libc and main(), this depth makes five.
work="steps 400000000 2"

# ours PERIOD OPTION...: prints the program's time, the whole time and the samples.
ours() {
	period=$1
	shift
	# shellcheck disable=SC2086
	cputime pmutool ebb-run -c "$period" -o cost.json "$@" $work
	sed -n 's/.*"samples":\([0-9]*\),"weight":[0-9]*,"lost":0,.*/\1/p' cost.json
}

# perf only records here. Its report would add to its cost.
theirs() {
	period=$1
	shift
	# shellcheck disable=SC2086
	cputime perf record -q --no-bpf-event -B -N -e cpu-clock:u -c "$period" -o cost.data "$@" $work
	perf report --stats -i cost.data | awk '/SAMPLE events/ { print $3; exit }'
}

# cost NAME LONG_PERIOD SHORT_PERIOD FUNCTION [OPTION]...
cost() {
	name=$1 long=$2 short=$3 how=$4
	shift 4
	for _ in 1 2 3; do
		"$how" "$long" "$@" && "$how" "$short" "$@"
	done | awk -v name="$name" '
		{ v[(NR - 1) % 6] = $1 }
		NR % 6 == 0 {
			inside += (v[3] - v[0]) / (v[5] - v[2]) / 3
			all = (v[4] - v[1]) / (v[5] - v[2])
			sum += all
			if (NR == 6 || all < least) least = all
			if (all > most) most = all
		}
		END {
			if (NR != 18) exit 1
			printf "%s %.1f %.1f %.1f\n", name, inside, sum / 3, 300 * (most - least) / sum
		}'
}

# Fills the page cache and the allocator's pools.
ours 200000 >/dev/null
# Both periods are short enough to find every library, so both runs read the same symbols.
cost ebb 8000 1500 ours --backend ebb
cost ebb-stacks 8000 1500 ours --backend ebb -g
cost ebb-events 8000 1500 ours --backend ebb -e '{cycles,instructions}:S'
cost ebb-own 16000 3000 ours --backend ebb -e cycles,instructions
cost ebb-timeline 8000 4000 ours --backend ebb -g --timeline
cost perf 50000 12000 ours --backend perf -e cpu-clock:u
cost perf-record 50000 12000 theirs
cost perf-record-stacks 50000 12000 theirs -g
