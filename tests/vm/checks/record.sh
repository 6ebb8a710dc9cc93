# shellcheck shell=sh disable=SC2154,SC2034,SC2016
# machines: centriq power9
# hardware: power
# options: --file tests/support/harmless.sh

# shellcheck source=../../support/harmless.sh
. "$FILES/harmless.sh"

# Reading the kernel's symbols takes an emulator seconds, so most runs leave the kernel out.
record() {
	pmutool record -q -o profile.json "$@" >got
}

# A guest's CPUs take turns on one clock. While pmutool works on one, a program on another stands
# still, and its samples pile up on one instruction. Shares are exact only if both have the same CPU.
share_one_cpu() {
	requires emulator
	read -r self _ </proc/self/stat
	taskset -cp $(($(nproc) - 1)) "$self"
}

whole_system() {
	share_one_cpu
	record --all-user -F 50000 -a split 0.03
	splits heavy light 75 3
	split 10 &
	usleep 5000
	record --all-user -F 50000 -a --timeout 30
	kill $!
	splits heavy light 75 3
}
check "a system-wide profile finds a known split, of a new process and of an old one" whole_system

# A CPU's counter runs on from one thread to the next, and none may take the others' counts too.
group_on_a_cpu() {
	# The CPU stays busy and the kernel is sampled too, since task-clock counts all the time.
	# The busy threads end with the sampling: an emulator would run them while names are read.
	taskset 1 pmutool record -q -o profile.json -C 0 -e '{cpu-clock,task-clock}:S,task-clock' -F 1000 \
		sh -c 'for _ in 1 2 3 4; do split 0.03 & done; wait' >got
	note "$(jq -c '[.weight, .counters]' profile.json)"
	for i in 0 1; do
		near "$(jq "[.counters[]][$i] / .weight" profile.json)" 1 0.2 "task-clock for each ns of cpu-clock"
	done
}
check "on a whole CPU, a further event is counted once" group_on_a_cpu

in_cgroup() {
	share_one_cpu
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/measured
	record --all-user -F 50000 -G measured sh -c \
		'BURN=0.005 lives moved; echo $$ >/sys/fs/cgroup/measured/cgroup.procs; exec split 0.03'
	rmdir /sys/fs/cgroup/measured
	splits heavy light 75 3
	equal "$(samples_in in_child)" 0 "samples from outside"
}
check "so does a cgroup's, with nothing from outside" in_cgroup

waits() {
	requires root
	pmutool record -q --wall --no-inline -o out.folded lives waits >truth
	record --all-user --wall true
	period=$(jq .period profile.json)
	for step in on_lock on_pipe on_sleep; do
		near "$(awk "/;$step;.*;\\[blocked in / { n += \$NF } END { print n * $period / 1e9 }" out.folded)" \
			"$(awk "/$step/ { print \$2 }" truth)" 0.01 "seconds $step"
	done
	match "$(cat out.folded)" ';waiter;on_pipe;.*;vfs_read;.*blocked in [a-z_]*pipe_read'
}
check "--wall times each wait, with the kernel's stack on the user's" waits

permissions() {
	set_sysctl kernel.perf_event_paranoid 2
	run as_user pmutool record -j -a true
	equal "$status" 125
	match "$err" 'perf_event_paranoid=0'
	run as_user pmutool record -j -F 20000 sh -c 'split 0.01; exit 7'
	equal "$status" 7
	match "$err" '"backend":"perf".*"name":"heavy"'
	no_match "$err" 'vfs_'
}
check "an ordinary user is refused the whole system, and gets user space" permissions

if [ "${VM_MACHINE-}" = centriq ]; then
	in_module() {
		requires model
		record -g -e cpu-clock -F 20000 sh -c 'for i in 1 2 3 4 5 6 7 8; do cat /proc/l2model; done'
		match "$(cat profile.json)" '"module":"\[[a-z0-9_]*model\]"'
	}
	check "a module's functions have its name" in_module

	other_cpu() {
		share_one_cpu
		record --all-user -F 50000 -a taskset 2 split 0.03
		has_samples heavy light || fail "no samples from CPU 1: $(cat profile.json)"
	}
	check "a system-wide profile sees a CPU that pmutool does not run on" other_cpu

	rival() {
		requires emulator
		record --all-user --timeout 250 taskset 1 split 10 &
		usleep 50000
		pmutool stat -C 0 -o /dev/null -e r0,r1,r2,r3,r4,r8,r11 sleep 0.3
		wait $!
		note "$(jq -c '[.event, .covered, .weight / .duration_ns]' profile.json)"
		near "$(jq '.covered - .weight / .duration_ns' profile.json)" 0 0.1 "coverage, less the cycles for each ns"
		warns 'while another user had the counters'
	}
	check "beside a rival, coverage follows the time for which the event had a counter" rival

	cpus() {
		requires hotplug
		record --all-user -F 20000 -C 1 sh -c 'BURN=0.005 taskset 1 lives moved; taskset 2 split 0.03'
		has_samples heavy || fail "no samples from CPU 1: $(cat profile.json)"
		equal "$(samples_in in_child)" 0 "samples from CPU 0"
		cpu_offline 3
		record --all-user -a sh -c 'echo 1 >/sys/devices/system/cpu/cpu3/online; sleep 0.1'
		warns 'coming online during the run: CPU 3'
	}
	check "-C keeps to its CPUs, and one that comes online is named as not sampled" cpus
fi
