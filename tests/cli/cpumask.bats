#!/usr/bin/env bats
load common

CPUS=t/sys/devices/system/cpu

# machine ONLINE PRESENT [LEVEL LIST...]: each list's CPUs share that level.
machine() {
	local list cpu
	put "$CPUS/online" "$1"
	put "$CPUS/present" "$2"
	put "$CPUS/possible" 0-31
	for list in "${@:4}"; do
		for cpu in ${list//,/ }; do
			put "$CPUS/cpu$cpu/$3" "$list"
		done
	done
}

domains() {
	pmutool cpumask -j --sysroot t "$1" | jq -c '[.pmus[0].domains[] | [.owner, .cpus]]'
}

@test "each Centriq owner stands for its cluster" {
	run -0 pmutool cpumask -j --sysroot "$FIXTURES/centriq" l2cache_0
	equal "$(jq -c '.pmus[0].domains' <<<"$output")" '[{"owner":0,"cpus":[0,1]},{"owner":2,"cpus":[2,3]}]'
	run -0 pmutool cpumask --sysroot "$FIXTURES/centriq"
	matches "$output" 'l2cache_0 +uncore +2 +2-3'
	matches "$output" 'software +software +each +0-3'
}

@test "the level with one owner to a part decides" {
	machine 0-3 0-3 topology/thread_siblings_list 0 1 2 3
	machine 0-3 0-3 topology/package_cpus_list 0,2 1,3
	make_pmu t socket 20 cpumask=0-1
	make_pmu t whole 21 cpumask=1
	make_pmu t dsu 22 cpumask=2 associated_cpus=2-3
	equal "$(domains socket)" '[[0,[0,2]],[1,[1,3]]]'
	equal "$(domains whole)" '[[1,[0,1,2,3]]]'
	equal "$(domains dsu)" '[[2,[2,3]]]'
}

@test "NUMA nodes are a level" {
	machine 0-3 0-3
	mkdir -p "$CPUS"/cpu{0,3}/node0 "$CPUS"/cpu{1,2}/node8
	put t/sys/devices/system/node/node0/cpulist 0,3
	put t/sys/devices/system/node/node8/cpulist 1-2
	make_pmu t nest 20 cpumask=0-1
	equal "$(domains nest)" '[[0,[0,3]],[1,[1,2]]]'
}

@test "with no level that fits, the guess is labelled" {
	machine 0-3 0-3
	make_pmu t odd 20 cpumask=0,3
	equal "$(domains odd)" '[[0,[0,1,2]],[3,[3]]]'
	contains "$(pmutool cpumask --sysroot t)" guessed
}

@test "offline CPUs are marked" {
	machine 0,2 0-5 cache/index2/shared_cpu_list 0,1 2,3
	make_pmu t l2 20 cpumask=0,2,4
	make_pmu t none 21 cpumask=
	run -0 pmutool cpumask --sysroot t
	contains "$output" '0-1 (1 offline)' 'empty cpumask'
	matches "$output" '4 +in its cpumask, but offline'
	matches "$output" '5 +offline'
	equal "$(pmutool cpumask -j --sysroot t l2 | jq -c '[.offline, .pmus[0].skipped, .pmus[0].domains[1].offline]')" \
		'[[1,3,4,5],[4],[3]]'
}

@test "a wrong PMU or option is an error" {
	run -2 pmutool cpumask softwar
	contains "$output" 'did you mean software'
	run -2 pmutool cpumask --sysroot "$FIXTURES/power9" l2cache_0
	contains "$output" Centriq
	run -2 pmutool cpumask --percpu a b
	run -2 pmutool cpumask --percpu --watch
	run -2 pmutool cpumask --vmlinux x
}

# swap FILE TEXT
swap() {
	put new "$2" && mv new "$1"
}

await() {
	local tries
	for ((tries = 0; tries < 400; tries++)); do
		grep -q "$1" out && grep -q "${2:-$1}" json && return
		sleep 0.05
	done
	fail "no '$1' in:" "$(cat out json)"
}

@test "--watch prints each change, and ends cleanly" {
	local mask=t/sys/bus/event_source/devices/l2/cpumask text json
	machine 0-3 0-3 topology/cluster_cpus_list 0,1 2,3
	make_pmu t l2 20 cpumask=0,2
	# Without --foreground, timeout also sends SIGCONT, which can hang the leak check at exit.
	timeout --foreground -k 5 60 pmutool cpumask --sysroot t --watch >out 3>&- &
	text=$!
	timeout --foreground -k 5 60 pmutool cpumask --sysroot t --watch -j >json 3>&- &
	json=$!
	await OWNER owner
	swap "$mask" 1,2
	await 'l2: owner 0 -> 1'
	swap "$mask" 1
	swap "$CPUS/online" 0-1
	await 'CPUs 2-3 went offline'
	await 'owner 2 (CPUs 2-3) is gone'
	swap "$CPUS/online" 0-3
	await 'CPUs 2-3 came online'
	kill "$text" "$json"
	wait "$text"
	wait "$json"
	equal "$(jq -sc '.[1].pmus[0].domains | map(.owner)' json)" '[1,2]'
}
