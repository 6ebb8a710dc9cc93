#!/usr/bin/env bash
# list beside perf's, how list and cpumask grow with the machine, and completion's delay.
# shellcheck source=tests/bench/common.sh
. "$ROOT/tests/bench/common.sh"

# tree DIR EVENTS CPUS: clusters of four, and 20 uncore PMUs that share the events.
tree() {
	local cpus=$1/sys/devices/system/cpu pmu dir i first
	mkdir -p "$cpus"
	echo "0-$(($3 - 1))" | tee "$cpus/online" "$cpus/present" >"$cpus/possible"
	seq -f "$cpus/cpu%g/topology" 0 $(($3 - 1)) | xargs mkdir -p
	for ((i = 0; i < $3; i++)); do
		first=$((i / 4 * 4))
		echo "$i" >"$cpus/cpu$i/topology/thread_siblings_list"
		echo "$first-$((first + 3))" >"$cpus/cpu$i/topology/cluster_cpus_list"
	done
	for ((pmu = 0; pmu < 20; pmu++)); do
		dir=$1/sys/bus/event_source/devices/unit_$pmu
		mkdir -p "$dir/format" "$dir/events"
		echo $((20 + pmu)) >"$dir/type"
		seq -s, 0 4 $(($3 - 1)) >"$dir/cpumask"
		echo config:0-15 >"$dir/format/event"
		for ((i = 0; i < $2 / 20; i++)); do
			echo "event=$i" >"$dir/events/event-$i"
		done
	done
}

figure "list / perf list, wall time" "$(time_ratio 'pmutool list' 'perf list')" at-most 0.25
tree large 2000 1024
tree small 200 104
for command in list cpumask; do
	figure "$command: 2,000 events and 1,024 CPUs / a tenth of that" \
		"$(time_ratio "pmutool $command --sysroot large" "pmutool $command --sysroot small")" at-most 10
done
figure "completing an event on the large tree, seconds" \
	"$(ratio "$(seconds pmutool __complete stat --sysroot large -e '')" 1)" at-most 0.05

largest=$(pmutool list --models --json | jq -r '.models | max_by(.events) | select(.events > 0) | "\(.name) \(.events)"')
[[ $largest ]] || { echo "there are no vendor tables: run 'make deps bench'" >&2 && exit 1; }
for word in tlb e; do
	figure "searching ${largest% *}'s ${largest#* } events for '$word', seconds" \
		"$(ratio "$(RUNS=20 seconds pmutool list --model "${largest% *}" --search "$word")" 1)" at-most 0.05
done
