# shellcheck shell=sh disable=SC2154,SC2016
# machines: icelake
# hardware: x86 arm64 power

# Answers that hold on any processor. Most of these events do not exist in a guest, so it has only
# the first two checks.
ROUNDS=20000
[ -z "${VM_QEMU-}" ] || ROUNDS=300

# On a hybrid processor, CPU 0 is a big core.
on_one_cpu() {
	run taskset -c 0 pmutool "$@"
	equal "$status" 0 status
}

has_pmu() {
	for pattern; do
		[ -z "$(find /sys/bus/event_source/devices/ -maxdepth 1 -name "$pattern")" ] || return 0
	done
	return 1
}

needs_core_pmu() {
	has_pmu cpu cpu_core 'armv[89]*' 'apple_*' || skip "this machine shows no PMU of its cores"
}

# of_function NAME FILTER
of_function() {
	jq ".functions[] | select(.name == \"$1\") | $2" out.json
}

# each_call FUNCTION INSTRUCTIONS: within 1%, and the stated cost of counting a call.
each_call() {
	jq -s "map(select(.region == \"$1\" and .raw > 0))[0]" rows >row
	near "$(jq '.raw / .calls' row)" "$2" "$(jq "$2 / 100 + .\"pair-cost\"" row)" "$1's instructions, by $way"
}

calls() {
	needs_core_pmu
	for way in agent probe; do
		[ $way = agent ] || requires root
		on_one_cpu stat -j -o rows -e instructions:u --function-by $way \
			--function short_loop,long_loop known loops 100
		each_call short_loop 750000
		each_call long_loop 250000
	done
}
check "a function's instructions are right, by the agent and by probes" calls

live() {
	needs_core_pmu
	# The register model interrupts only once it has been given some code.
	[ -z "${VM_QEMU-}" ] || set_code turns -m
	on_one_cpu top --stdio --all-user -e instructions -F 10000 -I 100 --window 60000 -o out.json known loops $ROUNDS
	at_least "$(echo "$out" | grep -c ^Event)" 2 updates
	near "$(of_function short_loop .self_percent)" 75 5 "short_loop's share"
	# The model then counts instructions by the clock.
	[ -n "${VM_QEMU-}" ] || near "$(jq .weight out.json)" "${ROUNDS}e6" 5% instructions
}
check "top finds a known split of the instructions" live

[ -z "${VM_QEMU-}" ] || return 0

metrics() {
	needs_core_pmu
	on_one_cpu record -q --all-user --metric share=branches/instructions -o out.json known loops $ROUNDS
	near "$(of_function short_loop .metrics.share.value)" 0.1 10% "short_loop's share of branches"
	near "$(of_function long_loop .metrics.share.value)" 0.02 15% "long_loop's"
}
check "functions that take turns each get their own share of branches" metrics

# loads_of VARIABLE [FUNCTION]
loads_of() {
	awk -v variable="$1" -v name="${2-}" -F '[; ]' \
		'$1 == variable && (name == "" || $(NF - 1) == name) { n += $NF } END { print n + 0 }' out.folded
}

# data OPTION...: the data address and the instruction's address must both be those of the load.
data() {
	on_one_cpu record -q -d --sort data --no-inline -o out.folded "$@" known loads 500000
	often=$(loads_of often) seldom=$(loads_of seldom)
	at_least "$((often + seldom))" 200 "samples of the two variables"
	near "$(calc "100 * $often / ($often + $seldom)")" 75 8 "often's share"
	near "$(loads_of often read_often)" "$often" 1% "often's samples in read_often()"
	near "$(loads_of seldom read_seldom)" "$seldom" 1% "seldom's samples in read_seldom()"
}

pebs() {
	core=cpu
	! has_pmu cpu_core || core=cpu_core
	[ "$(cat /sys/bus/event_source/devices/$core/caps/max_precise)" -ge 2 ] ||
		skip "the kernel offers no PEBS here, as in most virtual machines"
	data -e "$core/event=0xd0,umask=0x81/upp"
}

# Before Linux 6.2, IBS samples only whole CPUs.
ibs() {
	requires root
	has_pmu ibs_op || skip "the kernel offers no IBS here, as in most virtual machines"
	data -e ibs_op// -C 0
}

# The event is PM_MRK_INST_CMPL.
marked() {
	data --backend "$1" --all-user -e r401e0
}

if [ "$(uname -m)" = ppc64le ]; then
	check "SDAR and SIAR give the variable and the function of a load, under EBB" marked ebb
	check "and under perf" marked perf
elif grep -q GenuineIntel /proc/cpuinfo; then
	check "PEBS gives the variable and the function of a load" pebs
elif grep -q AuthenticAMD /proc/cpuinfo; then
	check "IBS gives the variable and the function of a load" ibs
fi

# in_region REGION METRIC: the metric is a rate in billions a second, and this is the amount.
in_region() {
	jq "select(.region == \"$1\" and .metric == \"$2\" and (.instance // \"cpu_core\") == \"cpu_core\") |
		(.\"metric-value\" // empty) * .elapsed * 1e9" rows | head -n 1
}

flops() {
	on_one_cpu stat -j -o rows --regions --exact -M gflops known flops 500
	case $VM_MACHINE in
	x86 | arm64 | power8)
		reason=$(jq -r 'select(.metric == "gflops" and .status == "not supported").reason' rows | head -n 1)
		[ -z "$reason" ] || skip "$reason"
		;;
	esac
	near "$(in_region flops gflops)" 1e9 3% FLOPs
}
check "gflops gives a loop's known operations" flops

# Other programs' traffic is counted too, and a cache may keep some of the array.
bandwidth() {
	requires root
	has_pmu 'uncore_imc*' 'amd_umc*' 'nest_mcs*' hv_24x7 'nvidia_scf_pmu*' 'ali_drw*' 'arm_cmn*' ||
		{ has_pmu amd_df && grep -q 'EPYC 7..3' /proc/cpuinfo; } || skip "no PMU here counts the traffic to memory"
	on_one_cpu stat -j -o rows --regions -M dram_bandwidth known stream 8
	near "$(in_region stream dram_bandwidth)" "$((16 << 30))" 25% "bytes from memory"
}
check "dram_bandwidth gives the bytes of an array that no cache holds" bandwidth

# Prints each package's counter of microjoules, and the value at which that wraps.
package_counters() {
	for zone in /sys/class/powercap/intel-rapl:*; do
		! grep -qs ^package "$zone/name" || echo "$(cat "$zone/energy_uj") $(cat "$zone/max_energy_range_uj")"
	done
}

# Linux's powercap driver reads the same registers by another way.
energy() {
	requires root
	has_pmu power || skip "this machine has no PMU for energy"
	package_counters >before
	[ -s before ] || skip "there is no /sys/class/powercap to compare with"
	on_one_cpu stat -j -o rows -M package_energy deeds spin=3000
	package_counters >after
	near "$(jq 'select(.metric == "package_energy")."metric-value"' rows)" \
		"$(paste before after | awk '{ sum += ($3 - $1 + $2) % $2 } END { print sum / 1e6 }')" 10% joules
}
check "package_energy agrees with the kernel's powercap counters" energy
