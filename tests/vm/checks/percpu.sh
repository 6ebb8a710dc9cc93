# shellcheck shell=sh disable=SC2154
# machines: arm64
# Per-CPU variables of a real kernel, and real watchpoints on them.

# Asked once, since the emulated kernel takes seconds to list its symbols.
has_data_symbols=$(grep -c -m 1 ' process_counts$' /proc/kallsyms)

can_see_variables() {
	requires root
	[ "$has_data_symbols" = 1 ] || skip "this kernel's kallsyms has no data symbols"
}

writes_land_on_one_cpu() {
	can_see_variables
	requires emulator
	# shellcheck disable=SC2016
	run taskset -c 2 pmutool stat -a -A -x, -e percpu:process_counts:w -- \
		sh -c 'i=0; while [ $((i += 1)) -le 100 ]; do (:); done'
	equal "$status" 0
	for cpu in 0 1 2 3; do
		writes=$(echo "$err" | sed -n "s/^CPU$cpu,\([^,]*\),.*/\1/p")
		near "$writes" $((cpu == 2 ? 200 : 0)) 4 "writes on CPU $cpu"
	done
}

values_add_up_to_the_processes() {
	can_see_variables
	requires emulator
	taskset -c 1 sh -c 'sleep 100 & sleep 100 &'
	pmutool cpumask --percpu process_counts --json >copies
	set -- /proc/[0-9]*
	# pmutool counted itself.
	equal "$(jq '[.cpus[].value] | add' copies)" $(($# + 1)) "sum of the copies"
	equal "$(jq .sum copies)" $(($# + 1)) sum
}

# struct hrtimer_cpu_base opens with a lock and the CPU's number.
each_cpu_holds_its_own_number() {
	can_see_variables
	run pmutool cpumask --percpu hrtimer_bases+4/4 --json
	equal "$(echo "$out" | jq '.cpus | length > 0 and all(.value == .cpu)')" true
}

offline_cpus_keep_their_copies() {
	can_see_variables
	cpu_offline 3
	run pmutool cpumask --percpu hrtimer_bases+4/4
	match "$out" '^3\* .* 3$'
	run pmutool cpumask --percpu
	match "$out" '^static per-CPU data: [0-9]+ bytes on each of 4 CPUs'
}

more_variables_than_slots() {
	can_see_variables
	requires emulator
	events=percpu:process_counts:w
	for offset in 0 1 2 3; do events=$events,percpu:numa_node+$offset/1:w; done
	run pmutool stat -a -x, --exact -e "$events" -- sh -c '(:); (:); :'
	equal "$status" 0
	at_least "$(echo "$err" | grep ,percpu:process_counts | cut -d, -f1)" 4 "writes to process_counts"
	equal "$(echo "$err" | grep -c '^0,,percpu:numa_node')" 4 "constants that nobody wrote"
}

# refused STATUS PATTERN COMMAND...
refused() {
	expected=$1 pattern=$2
	shift 2
	run "$@"
	equal "$status" "$expected"
	match "$err" "$pattern"
}

bad_requests_are_explained() {
	can_see_variables
	refused 2 'not a per-CPU variable' pmutool cpumask --percpu jiffies
	refused 2 'build ID is' pmutool cpumask --percpu runqueues --vmlinux "$(command -v pmutool)"
	refused 125 misaligned pmutool stat -a -e percpu:runqueues+6/4:w true
}

hidden_addresses_are_explained() {
	can_see_variables
	set_sysctl kernel.kptr_restrict 1
	refused 2 'run as root' as_user pmutool cpumask --percpu process_counts
	set_sysctl kernel.kptr_restrict 2
	refused 2 'kptr_restrict=1' pmutool cpumask --percpu process_counts
}

lockdown_is_explained() {
	can_see_variables
	requires sysctl
	mount -t securityfs securityfs /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	refused 2 'lockdown forbids' pmutool cpumask --percpu process_counts
}

check "100 forks on one CPU write its process_counts 200 times" writes_land_on_one_cpu
check "the copies of process_counts add up to the processes" values_add_up_to_the_processes
check "each CPU's copy holds its own number" each_cpu_holds_its_own_number
check "an offline CPU keeps its copy" offline_cpus_keep_their_copies
check "--exact watches more variables than there are slots" more_variables_than_slots
check "bad requests are explained" bad_requests_are_explained
check "hidden addresses are explained" hidden_addresses_are_explained
# Last, since lockdown cannot be lifted.
check "lockdown is explained" lockdown_is_explained
