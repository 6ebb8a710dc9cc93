# Made-up PMUs of type 1, whose events are the kernel's software events.
# shellcheck disable=SC2016,SC2154
load stat.bash

CPUS=tree/sys/devices/system/cpu
CLOCK=(format/event=config:0-7 events/clock=event=0)

# Two CPUs in one package, as two clusters of one core.
machine() {
	local cpu file
	needs_cpus_0_and_1
	for file in online present; do put "$CPUS/$file" 0-1; done
	put "$CPUS/possible" 0-31
	for cpu in 0 1; do
		put "$CPUS/cpu$cpu/topology/physical_package_id" 3
		put "$CPUS/cpu$cpu/topology/cluster_id" "$cpu"
		put "$CPUS/cpu$cpu/topology/core_id" 0
		put "$CPUS/cpu$cpu/topology/core_siblings_list" 0-1
		put "$CPUS/cpu$cpu/topology/thread_siblings_list" "$cpu"
	done
}

uncore() {
	needs_cpus
	machine
	make_pmu tree "$1" 1 "cpumask=$2" "${CLOCK[@]}" "${@:3}"
}

# clocks EVENT OPTION...: how many CPUs' clocks each of its rows adds up.
clocks() {
	count --sysroot tree -e "$1" -e duration_time "${@:2}" sleep 0.3
	jq -s '(last.raw) as $time | .[] | select(.unit != "ns") | .raw / $time | round' rows | paste -sd' '
}

@test "an uncore event with no -a is counted system-wide, once for each owner, and labelled" {
	uncore box 0
	equal "$(clocks box/clock/)" 1
	equal "$(rows .scope)" "system-wide null"
	run -0 pmutool stat --sysroot tree -e box/clock/,page-faults true
	contains "$output" "box/clock/: counted system-wide"
	refused "cannot follow a task" --sysroot tree -e box/clock/ -p $$
}

@test "an uncore event may stand beside another event's cgroup" {
	uncore box 0
	refused "cannot follow a task or cgroup" --sysroot tree -a -e box/clock/,cs -G /,
	needs_kernel cgroups
	count --sysroot tree -a -e cs,box/clock/ -G /, true
	equal "$(rows '.event + "@" + .cgroup')" "cs@/ box/clock/@"
}

@test "-C opens once for each domain that it touches" {
	uncore box 0
	equal "$(clocks box/clock/ -C 0,1)" 1
	run -0 pmutool stat --sysroot tree -e box/clock/ -C 1 true
	contains "$output" "counts are for CPUs 0-1"
}

@test "instances of a PMU are added up under the name that was typed" {
	uncore uncore_box_0 0
	uncore uncore_box_1 0-1
	equal "$(clocks box/clock/ -a)" 3
	equal "$(rows .event)" "box/clock/ duration_time"
	equal "$(clocks box/clock/ -a --no-merge)" "1 2"
}

@test "offline CPUs are skipped and named, and nothing left is an error" {
	uncore box 0-3
	put "$CPUS/online" 0
	run -0 pmutool stat --sysroot tree -x, -A -C 0,1 -e box/clock/ true
	contains "$output" "skipped offline CPUs 1-3" "skipped CPU 1: offline" CPU0,
	lacks "$output" CPU1,
	refused "CPU 1: offline" --sysroot tree -C 1 -e box/clock/
	uncore empty ''
	refused "no online CPU" --sysroot tree -a -e empty/clock/
}

@test ".scale and .unit apply, and .per-pkg counts a package once" {
	uncore box 0-1 events/clock.scale=1e-9 events/clock.unit=Joules events/once=event=0 \
		events/once.per-pkg=1
	equal "$(clocks box/clock/,box/once/ -a)" "2 1"
	near "$(rows 'select(.unit == "Joules") | value * 1e9 / .raw')" 1 0.0001
	contains "$(rows '."metric-unit"')" Joules/sec
}

@test ".snapshot is a level: intervals do not subtract it, nor the summary add it" {
	uncore box 0 events/clock.snapshot=1
	count --sysroot tree -a -I 20 --interval-count 4 --summary -e box/clock/ --prometheus out.prom
	equal "$(jq -s 'map(.raw) | . == sort and .[3] == .[4] and .[3] >= 80e6' rows)" true
	grep -q '^pmutool_event_level{event="box/clock/"} [1-9]' out.prom
}

@test "rows follow the topology" {
	uncore box 0-1
	count --sysroot tree -a --per-cluster -e cs true
	equal "$(rows '.cluster, ."aggregate-number"')" "S3-D0-CLS0 1 S3-D0-CLS1 1"
	count --sysroot tree -a --per-core -e cs true
	equal "$(rows .core)" "S3-D0-C0 S3-D0-CLS1-C0"
	count --sysroot tree -a --per-socket -e box/clock/ true
	equal "$(rows '.socket, ."aggregate-number"')" "S3 2"
	rm "$CPUS"/cpu?/topology/cluster_id
	put "$CPUS/cpu0/cache/index2/shared_cpu_list" 0
	put "$CPUS/cpu1/cache/index2/shared_cpu_list" 1
	count --sysroot tree -a --per-cluster -e box/clock/ true
	equal "$(rows .cluster)" "S3-D0-CLS0 S3-D0-CLS1"
}

@test "a hybrid machine counts on both kinds of CPU, and scales neither" {
	machine
	make_pmu tree cpu_core 1 cpus=0 format/event=config:0-7 events/misses=event=2
	make_pmu tree cpu_atom 1 cpus=1 format/event=config:0-7 events/misses=event=2
	taskset -c 0 pmutool stat --sysroot tree -j -o rows -e misses \
		deeds faults=1000 spin=20 cpu=1 faults=3000 spin=20
	equal "$(rows .status)" "counted counted"
	near "$(rows 'select(.event | test("cpu_core")) | value')" 1100 100
	near "$(rows 'select(.event | test("cpu_atom")) | value')" 3000 50
	taskset -c 0 pmutool stat --sysroot tree -j -o rows -e '{misses,task-clock}' \
		deeds spin=50 cpu=1 faults=1000
	(($(rows 'select(.unit == "msec").raw') >= 40000000))
	near "$(rows 'select(.event | test("cpu_atom")) | ."metric-value" * .enabled / .raw *
		{"M": 1e-3, "K": 1e-6, "/": 1e-9}[."metric-unit"[:1]]')" 1 0.01
	taskset -c 0 pmutool stat --sysroot tree -j -o rows -e cpu_atom/misses/ true
	equal "$(rows .status)" "not counted"
}

# set_online LIST: in one step, as the kernel would, and for long enough to be seen.
set_online() {
	put next "$1"
	mv next "$CPUS/online"
	await has_lines $(($(wc -l <rows) + 6)) rows
}

@test "a CPU that goes and comes back leaves a reported gap" {
	uncore box 0-1
	put "$CPUS/online" 0
	pmutool stat --sysroot tree -j -o rows -a -A -I 10 --summary -e box/clock/ deeds await=done \
		2>log 3>&- &
	await test -s rows
	set_online 0-1
	set_online 0
	set_online 0-1
	touch "done"
	wait $!
	matches "$(cat log)" 'CPU 1 came online.*gap from [0-9.]+ s to [0-9.]+ s, while CPU 1 was offline'
	equal "$(rows 'select(.interval | not) | .status')" "counted partial"
	contains "$(rows 'select(.cpu == "1") | .status')" "not counted counted" ||
		contains "$(rows 'select(.cpu == "1") | .status')" "not counted partial"
}

@test "JSON on standard error stays JSON, and carries the warnings" {
	uncore box 0-3
	pmutool stat --sysroot tree -j -a -e box/clock/ true 2>rows
	contains "$(rows '.warnings[]')" "skipped offline CPUs 2-3"
}
