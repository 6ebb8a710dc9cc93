#!/usr/bin/env bats
# What threads wait for, and who keeps them waiting. tests/programs/culprits.c has the truth.
# shellcheck disable=SC2016
load record

# so FILTER: of out.json, with the functions of waits.jq.
so() {
	jq -en -L "$ROOT/tests/support" "include \"waits\"; [inputs | $1] | length > 0 and all" out.json >/dev/null ||
		fail "not so: $1" "$(jq -c '.warnings[], (.waits[] | del(.. | .stacks?, .threads?))' out.json)"
}

# observe ARG...: into out.pb.gz and from that into out.json, so that the file is tested too.
observe() {
	pmutool record --wall -o out.pb.gz "$@" 2>summary
	pmutool report -o out.json out.pb.gz
}

@test "the culprit gets the wait on a mutex, a condition variable, a pipe and a file lock" {
	needs_wakers
	for stacks in dwarf fp; do
		observe --call-graph $stacks culprits file mutex condition pipe
		so 'wait("on_mutex") | blame("release_mutex") >= 0.9 and .wakers[0].thread == "culprit"'
		so 'wait("on_condition") | blame("release_condition") >= 0.9'
		so 'wait("on_read") | blame("release_read") >= 0.9 and .wakers[0].running_ns > 0'
		so 'wait("on_file") | blame("release_file") >= 0.9 and .wakers[0].pid != .threads[0].pid'
	done
}

@test "a row has the number of waits, their sum, and the longest with its moment" {
	needs_wakers
	observe culprits condition
	so 'wait("hold") | .count == 5 and .total_ns >= 190e6 and .max_ns >= .total_ns / 5 and .max_ns < .total_ns'
	so '.duration_ns as $run | wait("hold") | .max_at_ns > 0 and .max_at_ns + .max_ns <= $run'
	so 'wait("hold") | blame("[timer]") >= 0.9 and .wakers[0].thread == null and .callers == ["condition", "perform", "main"]'
	so 'wait("on_condition").wakers[0].stacks[0].functions[:2] == ["release_condition", "condition"]'
	so '([.waits[], .ready[] | .total_ns] | add) == ([.functions[] | select(.name | test("^.(blocked|preempted)")).self_weight] | add)'
	one=$(jq -c '.waits[] | select(.name == "hold") | [2 * .count, 2 * .total_ns, .max_ns]' out.json)
	pmutool report -o out.json out.pb.gz out.pb.gz
	so "wait(\"hold\") | [.count, .total_ns, .max_ns] == $one and blame(\"[timer]\") >= 0.9"
}

@test "a chain of three threads is followed to its end, by what each did during the wait" {
	needs_wakers
	observe culprits chain
	so 'wait("lookup") | blame("refresh") >= 0.9 and .wakers[0].thread == "refresher"'
	so 'wait("lookup") | .total_ns as $all | meanwhile("refresh"; "refresh") | blame("release_store") * .total_ns >= 0.9 * $all'
	so 'wait("lookup") | meanwhile("refresh"; "await").total_ns == 0'
	run -0 pmutool report --waits out.pb.gz
	matches "$output" 'lookup waited [^,]* for refresh \(refresher [0-9]+\), which was itself (mostly )?in [a-z_]*mutex_lock, called by refresh, waiting for release_store'
	lacks "$output" Self
}

needs_disk() {
	[[ $(stat -fc %T .) == @(ext2/ext3|xfs) ]] || skip "needs a plain disk: this folder is not on ext4 or XFS"
}

@test "a wait for the disk or the network says so, also behind a lock" {
	needs_wakers
	observe culprits disk network
	so 'wait("on_read") | blame("[network]") >= 0.75'
	so 'wait("on_mutex") | blame("release_mutex") >= 0.9 and meanwhile("release_mutex"; "hold").total_ns == 0'
	needs_disk
	so 'wait("save") | blame("[disk]") >= 0.9'
	so 'wait("on_mutex") | meanwhile("release_mutex"; "save").total_ns > 0'
}

@test "a kernel thread that ends a write is the disk, however fast the writes come" {
	needs_wakers
	needs_disk
	observe --timeout 700 dd if=/dev/zero of=data bs=4k count=20000 oflag=dsync
	so '.waits[0] | blame("[kernel]") < 0.01 and blame("[disk]") >= 0.5'
}

@test "a wait for a lock that times out and goes on is still the holder's" {
	needs_wakers
	observe culprits impatient
	so 'wait("on_timed_lock") | .count > 10 and blame("release_mutex") >= 0.9'
	so 'wait("tick") | blame("[timer]") >= 0.75'
}

@test "at thousands of waits a second, less is copied, and each is still counted and blamed" {
	needs_wakers
	# At real-time priority, pmutool keeps up even on a busy machine.
	needs_promptness
	chrt -f 1 pmutool record -q --wall -o out.pb.gz chrt -o 0 culprits hurried >switches
	pmutool report -o out.json out.pb.gz
	so '.lost == 0'
	so 'wait("hold") | .total_ns >= 39e6 and blame("[timer]") == 1'
	so "([.waits[].count] | add) / $(<switches) | . > 0.9 and . <= 1.01"
	so 'wait("on_turn") | .max_ns >= 39e6 and blame("release_read") + blame("answer") >= 0.99'
	so '.cut_stacks == 0 and (.samples * .period / .weight | . > 0.98 and . < 1.02)'
	so '(.warnings | any(contains("copied shorter"))) or .duration_ns > 2e9'
}

@test "the warning of haste claims no saving that the options rule out" {
	needs_wakers
	observe -F 500 --stack-size 16384 culprits hurried >switches
	so '(.warnings | any(contains("to spare them"))) or .duration_ns > 2e9'
	so '.warnings | any(test("copied shorter|less often")) | not'
}

# Sets WAITER to a process that waits for a file lock, once the file "go" is there.
launch_outsider() {
	launch culprits outsider
	await test -s launched
	WAITER=$(<launched)
	STARTED+=("$WAITER")
}

@test "a waker outside the target is named, with its stack" {
	needs_wakers
	launch_outsider
	observe -p "$WAITER" sh -c 'touch go; exec sleep 60'
	so "wait(\"on_file\") | blame(\"release_file\") >= 0.9 and .wakers[0].pid == $TARGET"
	so 'wait("on_file").wakers[0] | .thread == "culprit" and .command == "culprits outsider" and .callers[-1] == "main"'
	so '[.threads[].name] == ["waiter"]'
}

@test "a wait that began before the profile shares its row, and its mark, with those after" {
	needs_wakers
	launch_outsider
	await grep -q futex "/proc/$WAITER/wchan"
	observe -p "$WAITER" sh -c 'sleep 0.1; touch go; exec sleep 60'
	so '[.waits[] | select(.name == "await")] | length == 1 and .[0].max_at_ns == 0 and .[0].count > 1'
	so '[.functions[].name | select(test("^.blocked.*(futex|sem)"))] | length == 1'
}

@test "time without a CPU after a waking is ready time, and not the wait's" {
	needs_wakers
	needs_promptness
	observe culprits starved
	so 'wait("nap") | .ready_ns >= 150e6 and .total_ns < .ready_ns / 2'
	so '.ready[0] | .name == "nap" and .max_ns >= 150e6'
	run -0 pmutool report --waits out.pb.gz
	matches "$output" 'lacked a CPU'$'\n''[^'$'\n'']* nap'
}

@test "idle threads are left out of the text, the summary and the phases, and of nothing else" {
	needs_wakers
	observe --timeline culprits pool
	run -0 pmutool report out.pb.gz
	for text in "$output" "$(<summary)"; do
		matches "$text" 'Idle:? +[78][0-9.]*% .* in 6 threads that waited for work.*--idle.*stall waited'
		lacks "$text" 'take_job waited'
		equal "$(grep -E 'blocked in .*(futex|poll)' <<<"$text")" ''
	done
	so '[.timeline.phases[].name | select(test("blocked"))] | length == 1 and (.[0] | test("sleep"))'
	so '.waits[0].name == "stall" and ([.waits[] | select(.idle).name] | sort) == ["event_loop", "helper", "take_job"]'
	so '.idle_ns == ([.waits[] | select(.idle).total_ns] | add) and .weight == ([.threads[].self_weight] | add)'
	contains "$(pmutool report --format folded out.pb.gz)" take_job
	run -0 pmutool report --idle out.pb.gz
	contains "$output" '(idle) take_job'
	lacks "$output" 'left out'
	# A part of the run has an unknown share of the waits.
	pmutool report --time 0,0.05 -o out.json out.pb.gz
	so 'wait("take_job") | .count == null and .total_ns <= 200e6'
}

@test "a team that waits for its slowest is not idle, and helpers that are woken only to end are" {
	needs_wakers
	observe culprits team spares
	so 'wait("meet") | (.idle | not) and .total_ns >= 400e6 and blame("meet") >= 0.9'
	so '[.waits[] | select(.idle).name | select(test("^spare_"))] | length == 3'
}

@test "a wait that a signal or the end of its process cuts short says so" {
	needs_wakers
	observe sh -c 'timeout 0.2 sleep 60; culprits pool'
	so '[.waits[] | select(.threads[0].thread == "sleep").wakers[] | select(.signal).thread] == ["timeout"]'
	so 'wait("helper") | blame("[process ended]") > 0 and all(.wakers[]; .signal | not)'
	run -0 pmutool report --waits --idle --top 20 out.pb.gz
	contains "$output" 'until a signal came from' 'until its process ended'
}

# idle_rows [OPTION]...: of the profile on standard input.
idle_rows() {
	stacks app.pb.gz wall-clock
	pmutool report -j "$@" app.pb.gz | jq -r '[.waits[] | select(.idle).name] | join(" ")'
}

@test "a thread that is stuck on a lock is never idle, nor is the only wait of a program" {
	equal "$(idle_rows <<-'EOF'
		1000 tid=7|main|solve
		1000 tid=8|run|update|pthread_mutex_lock|[blocked in futex_wait]
		1000 tid=9|run|update|pthread_mutex_lock|[blocked in futex_wait]
		1000 tid=10|run|LockRow|latch|epoll_wait|[blocked in ep_poll]
		1000 tid=11|run|tick|usleep|[blocked in hrtimer_nanosleep]
	EOF
	)" tick
	equal "$(idle_rows <<-'EOF'
		20 tid=7|main|solve
		980 tid=7|main|fetch|read|[blocked in sk_wait_data]
		1000 tid=8|run|take|pthread_cond_wait|[blocked in futex_wait]
		1000 tid=9|run|take|pthread_cond_wait|[blocked in futex_wait]
	EOF
	)" take
}

@test "a server's wait for a request is idle, and its wait for an answer is not" {
	equal "$(idle_rows <<-'EOF'
		100 tid=7|main|serve|handle
		500 tid=7|main|serve|next_request|epoll_wait|[blocked in ep_poll]
		400 tid=7|main|serve|handle|ask_database|epoll_wait|[blocked in ep_poll]
	EOF
	)" next_request
}

@test "a filter does not change which waits are idle, and those of Go's scheduler always are" {
	cat >lines <<-'EOF'
		500 tid=7|main|serve|next_request|epoll_wait|[blocked in ep_poll]
		400 tid=7|main|serve|handle|ask_database|epoll_wait|[blocked in ep_poll]
		300 tid=8|runtime.schedule|runtime.findRunnable|runtime.futex|[blocked in futex_wait]
		600 tid=8|runtime.main|main.solve
	EOF
	equal "$(idle_rows <lines)" 'next_request runtime.futex'
	equal "$(idle_rows --focus handle <lines)" ''
}

@test "waits whose stacks were lost are not idle, and a thread's only wait with no stack is" {
	pmutool report -o out.json "$ROOT/tests/fuzz/corpus/pprof/waits"
	so '[.waits[] | select(.name == "[unknown]") | [.idle, .count]] == [[false, 100], [true, 1]]'
}

@test "a thread's lambda and a library's call are shown by their short names" {
	stacks app.pb.gz wall-clock <<-'EOF'
		9|std::thread::_State_impl<std::thread::_Invoker<std::tuple<main::{lambda()}> > >::_M_run()|__GI___wait4|[blocked in do_wait]
		5|main|void std::this_thread::sleep_for<long, std::milli>(std::chrono::duration<long, std::milli> const&)|[blocked in hrtimer_nanosleep]
	EOF
	contains "$(pmutool report --waits app.pb.gz)" '  main::{lambda()} (wait4)' 'main (std::this_thread::sleep_for)'
}

@test "in a PID namespace the target's own wakers are named, and a warning says what would name all" {
	needs_wakers
	needs_unshare -pf --mount-proc
	unshare -pf --mount-proc pmutool record -q --wall -o out.json culprits mutex
	so 'wait("on_mutex") | blame("release_mutex") >= 0.9'
	contains "$(warnings)" 'PID namespace' 'from the host'
}

@test "without the right to trace, waits are timed, and a warning says what would name their wakers" {
	needs_wakers
	needs_root
	setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +perfmon --ambient-caps +perfmon \
		env ASAN_OPTIONS=detect_leaks=0 GCOV_ERROR_FILE=/dev/null /proc/self/fd/7 record -q --wall -j -o - sleep 0.1 \
		7<"$BUILD/pmutool" >out.json
	contains "$(warnings)" 'wakers are unknown' 'run as root' /sys/kernel/tracing
	so '.waits[0] | .total_ns >= 100e6 and .count == 1 and blame("[unknown]") == 1'
}

@test "--waits says what it needs, and reads a profile that has no wakers" {
	stacks app.pb.gz <<<'3|main|solve'
	run -2 pmutool report --waits app.pb.gz
	contains "$output" 'no waits' --wall
	stacks busy.pb.gz wall-clock <<<'3|main|solve'
	run -0 pmutool report --waits busy.pb.gz
	equal "${lines[-1]}" 'No thread was blocked in the middle of its work.'
	run -0 pmutool report --waits "$FIXTURES/release/1.1.0/wall.pb.gz"
	contains "$output" 'for an unknown cause'
	run ! pmutool report --waits -o out.svg app.pb.gz
	contains "$output" 'only for the text report'
	run -2 pmutool report --waits --sort thread app.pb.gz
	contains "$output" 'leave out --sort'
}

@test "a busy worker's last wait, which the end of its process cuts short, is idle" {
	needs_wakers
	observe culprits finished
	so '[.waits[] | select(.name == "last_job") | [.idle, blame("[process ended]")]] == [[false, 0], [true, 1]]'
	so '[.waits[] | select(.idle) | [.count, .ready_ns]] == [[1, 0]]'
}
