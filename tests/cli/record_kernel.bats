#!/usr/bin/env bats
# The perf back end: the kernel's share, waits, and PMUs with ways of their own.
# shellcheck disable=SC2016
load record

# faked KIND ARG...: on a made-up PMU. The sanitizers allow nothing to be loaded before them.
faked() {
	FAKE_PMU=$1 LD_PRELOAD=$TEST_BIN/libfakepmu.so ASAN_OPTIONS=verify_asan_link_order=0 record "${@:2}"
}

kernel_percent() {
	jq '[.modules[] | select(.name == "[kernel]").self_percent] | add // 0' out.json
}

@test "the kernel's stacks stand on the user's, in both commands" {
	needs_kernel_names
	for command in record ebb-run; do
		pmutool $command --backend perf -e cpu-clock -g -F 4000 -o out.pb.gz lives kernel
		pmutool report -o out.json out.pb.gz
		near "$(share ask_kernel in_parent)" 75 5
		near "$(kernel_percent)" 75 8
		matches "$(pmutool report --format folded --no-inline out.pb.gz)" ';ask_kernel;[^ ]*;vfs_read;'
	done
}

@test "no kernel address is saved" {
	needs_kernel_names
	pmutool record -g -o out.pb.gz lives kernel
	# An address with its top bit set is the only number that takes ten bytes.
	gzip -dc out.pb.gz | od -An -v -tx1 | tr -d '\n' >bytes
	run -1 grep -E '( [89a-f].){9} 01' bytes
	pmutool report --sort line -o out.json out.pb.gz
	contains "$(<out.json)" vfs_read
	lacks "$(<out.json)" ffff
}

@test "--all-user and :u leave the kernel out" {
	needs_perf_events
	for option in --all-user -ecpu-clock:u; do
		record -g $option lives kernel
		equal "$(hottest out.json) $(kernel_percent)" "lives in_parent 0"
	done
}

# wall_matches: each of the waiter's steps has the share that the program itself timed.
wall_matches() {
	local step seconds all life
	all=$(awk '{ sum += $2 } END { print sum }' truth)
	life=$(jq '.threads[] | select(.name == "waiter").self_weight' out.json)
	near "$(jq -n "$life / 1e7 / $all")" 100 3
	while read -r step seconds; do
		near "$(jq "100 * (.functions[] | select(.name == \"$step\").total_weight) / $life" out.json)" \
			"$(jq -n "100 * $seconds / $all")" 3 || fail "in $step" || return
	done <truth
	equal "$(wc -l <truth)" 4
}

@test "--wall finds the time on a lock, a pipe and a sleep within 3 points" {
	needs_kernel_names
	pmutool record --wall -o out.pb.gz lives waits >truth
	pmutool report -o out.json out.pb.gz
	wall_matches
	run -0 pmutool report --format folded --no-inline out.pb.gz
	matches "$output" ';on_lock;[^ ]*futex[^ ]*;\[blocked in '
	matches "$output" ';on_pipe;[^ ]*;\[blocked in [a-z_]*pipe_read\] '
	matches "$output" ';on_cpu;in_thread '
	pmutool ebb-run --wall --all-user -o out.json lives waits >truth
	wall_matches
	equal "$(kernel_percent)" 0
}

@test "--wall does so in a cgroup too" {
	make_cgroup
	record --wall -G "$CGROUP" sh -c 'echo $$ >"$0/cgroup.procs"; exec lives waits' "$CGROUP" >truth
	wall_matches
}

@test "--wall tells preempted from blocked, and each thread adds up to the run" {
	needs_kernel kernel
	launch_lives pair
	taskset -acp "$(awk '{ print $39 }' /proc/self/stat)" "$TARGET"
	record --wall -p "$TARGET" --timeout 400
	holds '.duration_ns as $span | [.threads[].self_weight / $span | . > 0.99 and . < 1.01] == [true, true]'
	holds '.functions[0] | .name == "[preempted]" and .self_percent > 47'
	lacks "$(<out.json)" '[blocked'
}

@test "a time namespace, ahead or behind, loses no sample and adds no time" {
	needs_kernel kernel
	needs_unshare -Tf
	launch_lives pair
	for seconds in 1000 -5; do
		shifted=(unshare -Tf --monotonic "$seconds" pmutool record -q -o out.json)
		"${shifted[@]}" --wall -p "$TARGET" --timeout 200
		holds '.duration_ns as $span | [.threads[].self_weight == $span] == [true, true]'
		holds 'any(.modules[]; .name == "lives" and .self > 0)'
		"${shifted[@]}" split 0.2
		equal "$(hottest out.json)" "split heavy"
	done
}

@test "--wall has the stacks of threads that were blocked before it came" {
	needs_kernel kernel
	needs_root
	launch_lives crowd 9
	record --wall -p "$TARGET" --timeout 100
	near "$(percent out.json on_pipe total)" 90 0.1
	near "$(jq '.weight / .duration_ns' out.json)" 10 0.01
}

@test "threads that are shorter than a period get their share, or a warning" {
	needs_perf_events
	record -g lives halves
	near "$(share in_thread in_parent)" 40 5 2>/dev/null ||
		contains "$(warnings)" "short ones' shares are uncertain"
	record -g split 0.05
	lacks "$(warnings)" uncertain
}

@test "a 32-bit program's stacks are marked as cut off, or followed by frame pointers" {
	needs_perf_events
	cat >narrow.c <<-'EOF'
		void inner(void) { for (volatile int i = 0; i < 20000000; i++); }
		void outer(void) { inner(); }
		void _start(void) { outer(); __asm__("int $0x80" :: "a"(1), "b"(0)); }
	EOF
	needs_x86 "the program is i386's"
	cc -m32 -O0 -nostdlib -static -fno-pie -o narrow narrow.c
	./narrow || skip "needs a kernel feature: running i386 programs"
	run -0 pmutool record -g -o out.folded ./narrow
	contains "$output" '--call-graph fp'
	contains "$(<out.folded)" '[cut off];inner '
	pmutool record --call-graph fp -o out.folded ./narrow
	contains "$(<out.folded)" '_start;outer;inner '
}

@test "on a hybrid CPU the event is cycles, whichever cores ran" {
	needs_perf_events
	needs_two_cpus
	make_pmu intel cpu_core 4 cpus=0 format/event=config:0-7
	make_pmu intel cpu_atom 10 "cpus=1-$(($(nproc --all) - 1))" format/event=config:0-7
	make_pmu arm armv8_cortex_a53 8 cpus=0 format/event=config:0-15
	make_pmu arm armv8_cortex_a72 9 "cpus=1-$(($(nproc --all) - 1))" format/event=config:0-15
	for cpu in 0 1; do
		faked hybrid --sysroot intel taskset -c $cpu split 0.03
		holds '.event == "cycles" and .functions[0].name == "heavy"'
		faked big.little --sysroot arm taskset -c $cpu split 0.03
		holds '.event == "cycles" and .functions[0].name == "heavy"'
	done
	faked hybrid --sysroot intel -e cycles:u split 0.01
	holds '.event == "cycles:u"'
}

@test "a PMU that takes no exclude_ bits, as IBS, is filtered afterwards" {
	needs_kernel kernel
	make_pmu amd cpu 4 format/event=config:0-7
	make_pmu amd ibs_op 11 format/cnt_ctl=config:19
	for event in cycles:p ibs_op//; do
		faked ibs --sysroot amd -e $event lives kernel
		holds ".event == \"$event\""
		near "$(kernel_percent)" 75 10
	done
	faked ibs --sysroot amd -e cycles:up lives kernel
	equal "$(hottest out.json) $(kernel_percent)" "lives in_parent 0"
	faked ibs --sysroot amd -e ibs_op//k lives kernel
	equal "$(percent out.json in_parent)" 0
	holds '.samples > 0'
}

@test "eight ranks with 64 KiB of locked memory all get stacks" {
	needs_root
	# The agent's path must be one that the ranks' user can read.
	shared=$(mktemp -d -p /tmp)
	cp "$BUILD/pmutool" "$BUILD/libpmutool-agent.so" "$TEST_BIN/split" "$shared"
	chmod 755 "$shared"
	for rank in {1..8}; do
		prlimit --memlock=65536 setpriv --reuid 65534 --regid 65534 --clear-groups \
			env ASAN_OPTIONS=detect_leaks=0 GCOV_ERROR_FILE=/dev/null "$shared/pmutool" ebb-run -g -j \
			sh -c "$shared/split 0.08; sleep 1" 2>"$rank.json" >/dev/null 3>&- &
		ranks+=($!)
	done
	for pid in "${ranks[@]}"; do
		wait "$pid" || failed=1
	done
	rm -r "$shared"
	equal "${failed-}" ''
	for rank in {1..8}; do
		near "$(percent "$rank.json" main total)" 100 30
	done
}

# Each tool samples the same stretch of the same server.
@test "a loaded redis's top functions agree with perf's, in user space and the kernel" {
	needs_kernel_names
	needs perf
	needs redis-server
	load ../support/redis
	start_redis
	STARTED+=("$REDIS")
	load_redis
	STARTED+=("$REDIS_LOAD")
	record -g -e cpu-clock -F 4000 -p "$REDIS" perf record -q --no-bpf-event -B -N -e cpu-clock -F 4001 -p "$REDIS" -- \
		"$AWAIT_CPU" "$REDIS" 1500
	stop_redis
	perf report --stdio -q --sort sym | awk '$3 !~ /^0x|@/ { print $1 + 0, $2, $3 }' >theirs
	for mode in '[.]' '[k]'; do
		grep -F "$mode" theirs | head -n 5 >top
		equal "$(wc -l <top)" 5
		while read -r share _ name; do
			near "$(percent out.json "$name")" "$share" 3 || fail "in $name"
			holds "any(.functions[]; .name == \"$name\")"
		done <top
	done
	holds '.cut_stacks < .samples / 20'
	near "$(percent out.json aeMain total)" 100 5
}

@test "BPF programs that come and go keep their own names, in record, top and perf's files" {
	needs_kernel_names
	needs_kernel cpus
	filters || skip "needs a kernel feature: this user may not load BPF programs"
	[[ $(</proc/sys/net/core/bpf_jit_enable) != 0 ]] || skip "needs another system setting: this kernel interprets BPF"
	both='[.functions[:2][] | select(.self_percent > 35 and .module == "[bpf]").name | sub("bpf_prog_[0-9a-f]*_"; "")] | sort == ["first", "second"]'
	record -e cpu-clock filters first second
	holds "$both"
	pmutool top -I 100 -e cpu-clock -o out.json filters first second >/dev/null
	holds "$both"
	needs perf
	perf record -q --no-bpf-event -B -N -e cpu-clock filters first second
	pmutool report -o out.json perf.data
	holds "$both"
}

@test "--no-bpf-event leaves out the event on each CPU that follows BPF programs" {
	needs_kernel_names
	needs_kernel cpus
	# shellcheck disable=SC2016 # The inner shell expands it.
	count=(sh -c 'ls -l /proc/$PPID/fd | grep -c perf_event')
	usual=$(pmutool record -q -e cpu-clock -o out.json "${count[@]}")
	fewer=$(pmutool record -q -e cpu-clock -o out.json --no-bpf-event "${count[@]}")
	((usual - fewer == $(getconf _NPROCESSORS_ONLN)))
}

@test "processes outside our PID namespace, which all have the id 0, are not taken for one another" {
	needs_namespaces
	make_cgroup
	mkfifo go gone
	launch sh -c 'echo $$ >"$0/cgroup.procs"; read -r _ <go
		split 0.2 & sleep 0.05; sleep 0; wait; echo >gone' "$CGROUP"
	unshare -pf --mount-proc pmutool record -q -o out.json -e cpu-clock:u -G "$CGROUP" \
		sh -c 'echo >go; read -r _ <gone'
	holds '[.threads[].name] == ["[outside or idle]"]'
	contains "$(warnings)" 'outside this PID namespace'
}
