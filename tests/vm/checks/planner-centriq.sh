# shellcheck shell=sh disable=SC2154
# machines: centriq
# options: --with linux-perf

NAMED=cycles,dcache-ops,icache-ops,tlbi,barriers,total-reads,total-writes,total-requests,ldrex,strex,clrex

first() {
	printf '%s\n' "$out" | jq -c ".pmus[0] | $1"
}

# percent EVENT: its running share in CSV on $err, added up over its copies.
percent() {
	echo "$err" | awk -F, -v event="/$1/" 'index($3, event) { sum += $5 } END { print sum }'
}

description_matches_sysfs() {
	filter='.pmus[] | select(.pmu == "l2cache_0") | [.formats, (.events | map([.name, .config]))]'
	equal "$(pmutool list --json --model centriq-l2 'l2cache_0/*' | jq -Sc "$filter")" \
		"$(pmutool list --json 'l2cache_0/*' | jq -Sc "$filter")"
}
check "the built-in names and formats are the driver's" description_matches_sysfs

probing_finds_the_columns() {
	requires root
	answer='[.optimal, (.buckets | length), [.conflicts[].events], [.events[].share]]'
	run pmutool conflicts --json "$NAMED"
	equal "$status $(first .method)" '1 "model"'
	by_model=$(first "$answer")
	run pmutool conflicts --json --probe "$NAMED"
	equal "$status $(first .method)" '1 "probe"'
	equal "$(first "$answer")" "$by_model"
	equal "$(first '.conflicts | length')" 3
}
check "probing alone finds the L2 columns" probing_finds_the_columns

perf_gets_the_same_shares() {
	requires root perf
	run pmutool conflicts --emit perf "$NAMED"
	run perf stat -x, -a -e "$out" sleep 1
	for event in cycles barriers total-reads total-writes total-requests; do
		near "$(percent $event)" 100 2 $event
	done
	for event in dcache-ops icache-ops tlbi ldrex strex clrex; do
		near "$(percent $event)" 50 2 $event
	done
	run pmutool conflicts --emit perf dcache-ops,ldrex,l2cache_0/event=0x430/,icache-ops,strex
	run perf stat -x, -a -e "$out" sleep 1
	near "$(percent ldrex)" 33.3 2 ldrex
	near "$(percent strex)" 50 2 strex
}
check "perf gets the same shares from --emit perf" perf_gets_the_same_shares

anothers_pinned_event_is_found() {
	requires root perf
	run perf stat -o /dev/null -a -e l2cache_0/event=0x430/D -- \
		pmutool stat -x, -a -e dcache-ops,tlbi,clrex sleep 1
	match "$err" '^<not counted>,.*dcache-ops'
	near "$(percent tlbi)" 50 2 tlbi
	near "$(percent clrex)" 50 2 clrex
}
check "another program's pinned event costs only its own column" anothers_pinned_event_is_found

core_is_probed() {
	requires emulator sysctl
	pmu=$(basename /sys/bus/event_source/devices/armv8*)
	events=$(seq 7 | sed "s|.*|$pmu/event=0x8,config2=&/,|" | tr -d '\n')cycles
	answer='[.method, .optimal, (.buckets | length), .conflicts[0].resource]'
	run pmutool conflicts --json --probe "$events"
	equal "$(first "$answer")" '["probe",true,2,"7 events, room for 6"]'
	set_sysctl kernel.perf_event_paranoid 2
	run as_user pmutool conflicts --json --probe "$events"
	equal "$(first "$answer")" '["probe",true,2,"7 events, room for 6"]' "as a user"
	set_sysctl kernel.perf_event_paranoid 3
	run as_user pmutool conflicts --probe "$events"
	equal "$status" 3
	match "$out" perf_event_paranoid
	run as_user pmutool conflicts dcache-ops ldrex
	equal "$status" 1 "the model needs no privilege"
}
check "a core PMU can be probed, by root and by a user" core_is_probed

# agree MODEL PMU EVENT TERM COUNTERS: on every mix of plain events and those that TERM makes long.
agree() {
	for long in $(seq 0 $(($5 / 2 + 1))); do
		for plain in $(($5 - 2 * long)) $(($5 - 2 * long + 1)); do
			events=$({
				seq "$plain" | sed "s|.*|$2/event=$3,config2=&/|"
				seq "$long" | sed "s|.*|$2/event=$3,config2=&,$4/|"
			} | tr '\n' ,)
			run pmutool conflicts --json "${events%,}"
			equal "$(first '[.method, .model]')" "[\"model\",\"$1\"]"
			by_model=$status
			run pmutool conflicts --json --probe "${events%,}"
			equal "$by_model" "$status" "$plain plain and $long long"
			equal "$status" $((plain + 2 * long > $5 || 2 * long > $5))
		done
	done
}

core_model_agrees() {
	requires root emulator
	agree pmuv3 "$(basename /sys/bus/event_source/devices/armv8*)" 8 long 6
}
check "the PMUv3 model and the driver agree, with chained counters too" core_model_agrees

offline_cluster_is_avoided() {
	cpu_offline 0 1
	run pmutool conflicts --json --probe dcache-ops ldrex tlbi
	equal "$status $(first '[.method, (.buckets | length)]')" '1 ["probe",2]'
}
check "a probe stays off a cluster that is offline" offline_cluster_is_avoided

# Last, since the slices cannot be taken away again.
l3_model_agrees() {
	requires root model
	echo 1 >/sys/module/l2model/parameters/l3
	filter='.pmus[0] | [.formats, (.events | map([.name, .config]))]'
	equal "$(pmutool list --json --model centriq-l3 l3cache_0_0 | jq -Sc "$filter")" \
		"$(pmutool list --json l3cache_0_1 | jq -Sc "$filter")"
	agree centriq-l3 l3cache_0_1 0x21 lc 8
	run pmutool conflicts --json read-miss cycles
	equal "$(echo "$out" | jq -c '[.pmus[].buckets[]]')" \
		'[["l3cache_0_0/read-miss/","l3cache_0_0/cycles/"],["l3cache_0_1/read-miss/","l3cache_0_1/cycles/"]]'
}
check "the L3 model and the driver agree, and cycles goes with its company" l3_model_agrees
