# shellcheck shell=sh disable=SC2154,SC2016
# machines: centriq power9

# of EVENT FILTER
of() {
	printf '%s\n' "$err" | jq -r "select(.event == \"$1\") | $2"
}

total() {
	of "$1" '."counter-value"'
}

core_counters() {
	requires emulator
	run pmutool stat -j -e task-clock,cycles,instructions deeds spin=20
	equal "$(of instructions .status)" counted
	near "$(total instructions)" "$(calc "$(total task-clock) * 1e6")" 15% "one a nanosecond"
	equal "$(of cycles '."metric-unit"'), $(of instructions '."metric-unit"')" "GHz, insn per cycle"
	near "$(of instructions '."metric-value"')" \
		"$(calc "$(total instructions) / $(total cycles)")" 0.01
}
check "core counters count, with IPC beside them" core_counters

# The rest does not depend on the architecture, so one guest is enough.
[ "${VM_QEMU:+$VM_MACHINE}" != power9 ] || return 0

# The one core PMU, passed off as two kinds of core. This kernel's driver predates the generic
# events that name their PMU.
two_kinds_of_core() {
	requires model
	mkdir -p t/sys/devices/system/cpu
	echo 0-3 >t/sys/devices/system/cpu/online
	for kind in big:0-1 little:2-3; do
		pmu=t/sys/bus/event_source/devices/${kind%:*}
		mkdir -p "$pmu"
		cat /sys/bus/event_source/devices/armv8*/type >"$pmu/type"
		echo "${kind#*:}" >"$pmu/cpus"
	done
	run taskset -c 0 pmutool stat --sysroot t -j -e '{cycles,instructions,task-clock}' \
		deeds spin=20 cpu=2 spin=60
	near "$(calc "$(total big/cycles/) + $(total little/cycles/)")" \
		"$(calc "$(total task-clock) * 1e6")" 5% "one a nanosecond"
	near "$(of big/cycles/ '."metric-value"')" 1 5% GHz
	near "$(of little/cycles/ '."metric-value"')" 1 5% GHz
	run pmutool stat --sysroot t -v -e cycles,instructions true
	no_match "$err" 'left out'
	equal "$(echo "$err" | grep -c 'by asking this kernel')" 2 "both kinds were probed"
}
check "generic events count on both kinds of an Arm machine's cores" two_kinds_of_core

tracepoints() {
	requires root
	run pmutool stat -j -e syscalls:sys_enter_getppid deeds thread= calls=500
	near "$(total syscalls:sys_enter_getppid)" 1000 0
}
check "a tracepoint counts exactly, in every thread" tracepoints

filter() {
	requires root
	run pmutool stat -j -e syscalls:sys_enter_write --filter 'fd == 1 && count == 7' \
		-e syscalls:sys_enter_read dd if=/dev/zero bs=7 count=30 status=none
	equal "$(of syscalls:sys_enter_write .raw)" 30
	at_least "$(of syscalls:sys_enter_read .raw)" 30
	run pmutool stat -e syscalls:sys_enter_write --filter 'no_field == 1' touch ran
	equal "$status" 125
	match "$err" "refused the filter 'no_field == 1'"
	[ ! -e ran ] || fail "the command ran"
}
check "--filter applies to the tracepoints of the -e before it" filter

paranoid_2() {
	set_sysctl kernel.perf_event_paranoid 2
	run as_user pmutool stat -x, -e page-faults,cycles deeds faults=100
	equal "$status" 0
	match "$err" '^[1-9][0-9]{2},,page-faults:u,'
	match "$err" '^[0-9]+,,cycles:u,'
	run as_user pmutool stat -e page-faults true
	match "$err" ':u counts leave out the kernel'
	run as_user pmutool stat -e page-faults:k true
	match "$err" 'is 2, and counting in the kernel needs 1'
	run as_user pmutool stat -a -e cycles touch ran
	equal "$status" 125
	match "$err" 'perf_event_paranoid=0'
	[ ! -e ran ] || fail "the command ran"
	run as_user pmutool stat -p 1 -e page-faults true
	match "$err" "another user's process"
}
check "at paranoid 2, a user's counts are labelled :u" paranoid_2

only_in_the_kernel() {
	set_sysctl kernel.perf_event_paranoid 2
	for regions in '' --regions; do
		# shellcheck disable=SC2086 # It may be no word.
		run as_user pmutool stat -j $regions -e cs,migrations,cgroup-switches,faults regions faults
		equal "$status" 0
		err=$(echo "$err" | grep '^{' | jq -c 'select(.region | not)')
		for event in cs migrations cgroup-switches; do
			equal "$(of "$event" .status)" 'not supported'
			match "$(of "$event" .reason)" 'is 2, and counting what happens only in the kernel needs 1'
		done
		equal "$(of faults:u .status)" counted
	done
	run as_user pmutool stat -j --metric 'm=faults:k/faults' true
	equal "$status" 0
	match "$err" '"metric":"m".*counting in the kernel needs 1'
	set_sysctl kernel.perf_event_paranoid 1
	run as_user pmutool stat -j -e cs deeds sleep=5 sleep=5 sleep=5
	at_least "$(total cs)" 3
}
check "an event that happens only in the kernel is never 0 for want of privilege" only_in_the_kernel

users_tracepoints() {
	only_in_guest
	set_sysctl kernel.perf_event_paranoid 2
	tracing=/sys/kernel/tracing
	entry=$(od -An -tu8 -j24 -N8 "$TEST_BIN/deeds")
	printf 'p:mine/start %s:0x%x\n' "$TEST_BIN/deeds" $((entry)) >>$tracing/uprobe_events
	mount -o remount,gid=1000,mode=750 $tracing
	run as_user pmutool stat -j -e sched:sched_switch,syscalls:sys_enter_getppid,mine:start \
		deeds calls=7 sleep=5
	mount -o remount,gid=0,mode=700 $tracing
	echo -:mine/start >>$tracing/uprobe_events
	equal "$(of sched:sched_switch .status)" 'not supported'
	equal "$(of syscalls:sys_enter_getppid:u .raw) $(of mine:start:u .raw)" '7 1'
}
check "nor is a tracepoint, though system calls and uprobes still count" users_tracepoints

paranoid_3() {
	set_sysctl kernel.perf_event_paranoid 3
	run as_user pmutool stat touch ran
	equal "$status" 125
	match "$err" 'perf_event_paranoid is 3'
	match "$err" 'sysctl kernel.perf_event_paranoid=2'
	[ ! -e ran ] || fail "the command ran"
}
check "at paranoid 3, a user is told the value and the smallest fix" paranoid_3

cgroups() {
	requires emulator
	top=/sys/fs/cgroup
	mkdir $top/a $top/b $top/idle
	work="echo \$\$ >$top/a/cgroup.procs; deeds faults=300
		echo \$\$ >$top/b/cgroup.procs; deeds faults=900"
	run pmutool stat -j -a -e page-faults --for-each-cgroup a,b,idle sh -c "$work"
	equal "$(of page-faults .cgroup | xargs)" "a b idle"
	near "$(total page-faults | sed -n 1p)" 400 100 a
	near "$(total page-faults | sed -n 2p)" 1000 100 b
	equal "$(total page-faults | sed -n 3p)" "<not counted>"
	run pmutool stat -j -a -e page-faults,faults -G b, sh -c "$work"
	near "$(total page-faults)" 1000 100 b
	at_least "$(total faults)" 1200 "no cgroup"
}
check "cgroups are counted apart" cgroups
