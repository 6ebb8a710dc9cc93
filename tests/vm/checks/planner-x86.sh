# shellcheck shell=sh disable=SC2154,SC2016
# machines: skylake icelake sapphirerapids alderlake zen3
# hardware: x86

# On a hybrid machine, the big cores.
pmu=$(cd /sys/bus/event_source/devices && ls -d cpu cpu_core 2>/dev/null)
index=$(dirname "$(command -v pmutool)")/pmu-events.index

first() {
	printf '%s\n' "$out" | jq -c ".pmus[0] | $1"
}

# of EVENT KEY: of stat's line for that event or metric.
of() {
	printf '%s\n' "$err" | grep '^{' | jq -r "select(.metric // .event | startswith(\"$1\")) | .\"$2\""
}

# on_pmu NAME...: as one list.
on_pmu() {
	printf "$pmu/%s/," "$@" | sed 's/,$//'
}

# Hardware is checked as it is set.
watchdog() {
	[ "$(cat /proc/sys/kernel/nmi_watchdog)" = "$1" ] || set_sysctl kernel.nmi_watchdog "$1"
}

needs_a_model() {
	[ "$VM_MACHINE" != x86 ] || skip "no model has this processor's id"
}

needs_slots() {
	for event in topdown-be-bound slots; do
		[ -e "/sys/bus/event_source/devices/$pmu/events/$event" ] ||
			skip "the kernel offers no top-down events here"
	done
}

# model_agrees WATCHDOG GROUPS
model_agrees() {
	requires root
	needs_a_model
	watchdog "$1"
	[ -e "$index" ] || skip "needs the vendor tables, which 'make deps' fetches"
	run x86-oracle "$index" "$1" "$2"
	equal "$status" 0
	note "$out"
	equal "$(echo "$out" | jq -sc '[(map(.accepted + .refused) | add), (map(.differences) | add)]')" "[$2,0]"
	equal "$(echo "$out" | jq -s 'all(.accepted > .refused / 6 and .refused > .accepted / 6)')" true \
		"both verdicts are common"
	equal "$(echo "$out" | jq -s 'all(.events > 120 and .ran == .groups)')" true "every bucket runs"
}
check "the model and the kernel agree on 5,000 groups, and every bucket runs" model_agrees 0 5000
check "and on 500 more beside the NMI watchdog" model_agrees 1 500

description_matches_sysfs() {
	requires emulator
	model=$(pmutool conflicts -j "$pmu/cycles/" | jq -r '.pmus[0].model')
	filter='[.pmus[] | select(.kind == "core") | .pmu as $pmu | .events[] | [$pmu, .name, .config]]'
	pmutool list --json 'cpu*/*' | jq -c "$filter" >driver
	pmutool list --json --model "$model" 'cpu*/*' | jq -c "$filter" >built-in
	at_least "$(jq length built-in)" 6 "built-in names"
	equal "$(jq -sc '.[0] - .[1]' built-in driver)" '[]' "names that the driver lacks"
}
check "the built-in names are the driver's" description_matches_sysfs

# More events than fit, of every kind that the processor has.
crowd() {
	case $VM_MACHINE in
	zen3) echo cycles instructions r103 r203 r403 r803 rc2 rc3 r964 r1000000c7 ;;
	skylake | icelake) echo cycles instructions r1d1 r2d1 r4d1 r8d1 r10e rc4 rc5 r1c2 r2c2 \
		config=0x1b7,config1=0x10001 config=0x1b7,config1=0x10002 config=0x1b7,config1=0x10004 \
		config=0x1c6,config1=0x11 config=0x1c6,config1=0x12 ;;
	*) echo cycles instructions r1d1 r2d1 r4d1 r8d1 r1ae rc4 rc5 r4a4 r8a4 \
		config=0x12a,config1=0x10001 config=0x12a,config1=0x10002 config=0x12a,config1=0x10004 \
		config=0x1c6,config1=0x11 config=0x1c6,config1=0x12 ;;
	esac
}

# The register model's name for one of those.
true_name() {
	echo "$1" | sed 's/^r/0x/; s/config=//; s/,config1=/:/'
}

# counts_are_true WATCHDOG
counts_are_true() {
	requires model
	watchdog "$1"
	# shellcheck disable=SC2046
	set -- $(crowd)
	run pmutool conflicts -j "$(on_pmu "$@")"
	equal "$(first '[.method, .optimal, (.buckets | length > 1)]')" '["model",true,true]'
	run pmutool stat -j -C 0 -e "$(on_pmu "$@")" sleep 0.5
	equal "$status" 0
	no_match "$err" warning
	echo "$err" | jq -r '[."counter-value", .enabled / 1e9] | @tsv' >counts
	equal "$(wc -l <counts)" $# rows
	while read -r count seconds; do
		near "$(calc "$count / $seconds")" "$(truth rate "$(true_name "$1")" 0)" 1% "$1"
		shift
	done <counts
}
check "rotated counts are within 1% of the true rates" counts_are_true 0
check "and so they are beside the NMI watchdog, with no warning" counts_are_true 1

# task_counts_are_true WATCHDOG
task_counts_are_true() {
	requires model
	watchdog "$1"
	run taskset -c 0 pmutool stat -j -e "task-clock,$(on_pmu cycles instructions rc4)" deeds spin=20
	for event in cycles instructions rc4; do
		near "$(of "$pmu/$event/" counter-value)" \
			"$(calc "$(truth rate "$(true_name "$event")" 0) * $(of task-clock counter-value) / 1000")" 1% "$event"
	done
}
check "a command's counts are within 1% of the true rates" task_counts_are_true 0
check "and so they are beside the NMI watchdog" task_counts_are_true 1

probing_agrees() {
	requires root
	needs_a_model
	# shellcheck disable=SC2046
	events=$(on_pmu $(crowd))
	run pmutool conflicts -j "$events"
	by_model=$(first '.buckets | length')
	run pmutool conflicts -j --probe "$events"
	equal "$(first '[.method, (.buckets | length)]')" "[\"probe\",$by_model]"
	run pmutool conflicts --probe "$events"
	match "$out" 'Bucket 2'
	no_match "$out" 'counter|fixed'
}
check "probing finds as many buckets, and names no counter" probing_agrees

# Whatever the processor, this much is known of a loop.
counts_are_sane() {
	run pmutool stat -j -e instructions:u,branches:u,cycles:u deeds spin=20
	equal "$status" 0
	for event in instructions branches cycles; do
		at_least "$(echo "$err" | grep '^{' | jq -s "map(select(.event | test(\"$event\")) | .raw) | add")" 100000 "$event"
	done
}
check "generic events count" counts_are_sane

any_thread() {
	set_sysctl kernel.perf_event_paranoid 2
	# The guest has one thread, so the tree is told that it has two.
	pmutool list --capture smt
	cpus=smt/sys/devices/system/cpu
	cp -r $cpus/cpu0 $cpus/cpu1
	for file in online present cpu0/topology/thread_siblings_list cpu1/topology/thread_siblings_list; do
		echo 0-1 >$cpus/$file
	done
	chmod -R a+rX .
	run as_user pmutool stat -j --sysroot smt --topdown deeds spin=100
	equal "$status" 0
	match "$(of tma_retiring status) $(of tma_frontend_bound status)" '^(counted|estimated) (counted|estimated)$'
	equal "$(of tma_bad_speculation status)" 'not supported'
	match "$(of tma_bad_speculation reason)" 'AnyThread. needs 0.*paranoid=0'
	set_sysctl kernel.perf_event_paranoid 0
	run as_user pmutool stat -j --sysroot smt --topdown deeds spin=100
	match "$(of tma_bad_speculation status)" '^(counted|estimated)$'
}
[ "$VM_MACHINE" != skylake ] || check "a user who may not count a whole core still gets the rest" any_thread

case $VM_MACHINE in skylake | zen3) return 0 ;; esac

# On hardware, any share will do that is one.
# share_is RETIRING_SLOTS ALL_SLOTS
share_is() {
	if [ -n "${VM_QEMU-}" ]; then
		near "$(calc "$1 / $2")" 0.4 1% "retiring"
	else
		near "$(calc "$1 / $2")" 0.5 0.5 "retiring"
	fi
}

# The big cores, on a hybrid machine.
stat_there() {
	cpus=$(cat "/sys/bus/event_source/devices/$pmu/cpus" /sys/devices/system/cpu/online 2>/dev/null | head -n 1)
	run taskset -c "$cpus" pmutool stat -j "$@" deeds spin=20
	equal "$status" 0
}

slots_leads() {
	needs_slots
	for events in "$(on_pmu cycles slots topdown-retiring)" "{$(on_pmu topdown-retiring cycles slots)}"; do
		stat_there -e "$events"
		share_is "$(of "$pmu/topdown-retiring/" counter-value)" "$(of "$pmu/slots/" counter-value)"
	done
	stat_there --metric "r=$pmu@topdown\\-retiring@/$pmu@slots@"
	share_is "$(of r metric-value)" 1
}
check "slots leads, wherever it is typed" slots_leads

slots_is_added() {
	needs_slots
	set -- topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound
	stat_there -e "$(on_pmu "$@")"
	share_is "$(of "$pmu/$1/" counter-value)" "$(echo "$err" | grep '^{' | jq -s 'map(.raw) | add')"
	stat_there -e "$pmu/$1/"
	equal "$(of "$pmu/$1/" status)" counted
	run pmutool conflicts -j --per-task --probe "$(on_pmu cycles "$1")"
	equal "$(first '[.method, .buckets[0][0]]')" "[\"probe\",\"$pmu/slots/\"]"
}
check "slots is added if need be, to a probed plan too" slots_is_added

as_a_user() {
	needs_slots
	set_sysctl kernel.perf_event_paranoid 2
	run as_user taskset -c 0 pmutool stat -j -e "$(on_pmu topdown-retiring cycles)" deeds spin=20
	equal "$(echo "$err" | grep '^{' | jq -sc 'map(.status)')" '["counted","counted"]'
}
check "and for a user who may not count in the kernel" as_a_user

[ "$VM_MACHINE" = alderlake ] || return 0

both_kinds_of_core() {
	requires model
	run taskset -c 0 pmutool stat -j -e cycles,instructions,task-clock deeds spin=20 cpu=1 spin=60
	big=$(of cpu_core/cycles/ counter-value) small=$(of cpu_atom/cycles/ counter-value)
	near "$(calc "$big + $small")" "$(calc "$(of task-clock counter-value) * 1275000")" 1% cycles
	near "$(calc "$small / $big")" 3 15% "the small core's part"
	run pmutool stat -j -a -e inst_retired.any,topdown-retiring sleep 0.2
	for kind in core atom; do
		near "$(of "cpu_$kind/INST_RETIRED.ANY/" counter-value)" 2e8 2% "$kind's instructions"
	done
	near "$(of cpu_core/topdown-retiring/ counter-value)" "$(calc "0.4 * $(truth rate slots 0) * 0.2")" 2% retiring
}
check "both kinds of core count, for a task that moves and system-wide" both_kinds_of_core

unused_kind() {
	requires model
	run taskset -c 0 pmutool stat -j --metric 'both=cpu_core@cycles@ + cpu_atom@cycles@' \
		--metric 'small=cpu_atom@cycles@' deeds spin=20
	near "$(of both metric-value)" "$(of cpu_core/cycles/ counter-value)" 1% "the sum"
	equal "$(of small status)" 'not counted'
}
check "a kind of core that the task never ran on is 0 in a sum over the kinds" unused_kind

turns_on_each_kind() {
	requires model
	a=config=0x1c6,config1=0x11 b=config=0x1c6,config1=0x12
	run taskset -c 0 pmutool stat -v -j -e "cpu_core/$a,name=a/,cpu_core/$b,name=b/,cpu_atom/cycles/" \
		sh -c 'deeds spin=200; deeds cpu=1 spin=400'
	equal "$(echo "$err" | grep -E 'open (a|b|cpu_atom/cycles/):' | grep -vc 'cpu=-1')" 0 "opened for one CPU"
	near "$(of a enabled)" 2e8 8% "the time on the big core"
	near "$(of a pcnt-running)" 50 10 share
	near "$(of a counter-value)" "$(calc "$(truth rate 0x1c6:0x11 0) * $(of a enabled) / 1e9")" 2%
	equal "$(of cpu_atom/cycles/ status)" counted
	near "$(of cpu_atom/cycles/ enabled)" 4e8 5% "the time on the small core"
}
check "a child's events take turns over its time on their kind of core" turns_on_each_kind
