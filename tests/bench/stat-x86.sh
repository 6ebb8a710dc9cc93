#!/usr/bin/env bash
# What stat costs around a short command on Intel's driver, with a vendor's event, beside perf.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

one=cpu_clk_unhalted.thread
many=$(printf '%s,' "$one" inst_retired.any mem_load_retired.l{1,2,3}_{hit,miss} \
	ocr.demand_data_rd.l3_{hit,miss})br_inst_retired.all_branches
# One instruction is one nanosecond there, and task-clock takes none of the counters.
# shellcheck disable=SC2016 # The guest expands it.
"$ROOT/tests/vm/run" icelake --with linux-perf -- sh -ec 'for events; do for tool in pmutool perf; do
	for run in 1 2 3; do
		pmutool stat -x, -o cost -e task-clock $tool stat -o out -e "$events" true
		echo "$tool $events $(grep task-clock cost | cut -d, -f4)"
	done; done; done' sh "$one" "$many" >costs

# instructions TOOL EVENTS
instructions() {
	awk -v tool="$1" -v events="$2" '$1 == tool && $2 == events { print $3 }' costs | median
}

figure "icelake, a vendor's event: stat's instructions / perf's" \
	"$(ratio "$(instructions pmutool "$one")" "$(instructions perf "$one")")" at-most 0.25
figure "icelake, 11 events in 2 buckets: the same" \
	"$(ratio "$(instructions pmutool "$many")" "$(instructions perf "$many")")"
