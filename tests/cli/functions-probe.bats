#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load stat

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_kernel probes
}

teardown() {
	[[ -z ${target-} ]] || { kill -KILL "$target" && wait "$target"; } 2>/dev/null || true
}

# probe FUNCTIONS ARG...: counts their page faults.
probe() {
	count --function-by probe -e page-faults:u --function "$@"
}

# found [EVENT]: each function as PATH:CALLS:COUNT.
found() {
	rows "select(.region and (.event | startswith(\"${1-page-faults}\"))) | \"\(.region):\(.calls):\(.raw)\""
}

# start_waiting STEP...: runs the program until its `wait`, for which descriptor 8 has the lines.
start_waiting() {
	mkfifo lines
	probed "$@" <lines 3>&- &
	target=$!
	exec 8>lines
	await test -e ready
}

# total FUNCTION KEY: over the intervals.
total() {
	jq -s "[.[] | select(.region == \"$1\").$2] | add" rows
}

has_waited() {
	[[ -e rows ]] && (($(grep -c await_line rows) > 1))
}

keeper_of() {
	awk '/^TracerPid/ { print $2 }' "/proc/$1/status"
}

definitions() {
	unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null
		cat /sys/kernel/tracing/uprobe_events'
}

@test "a static program gets probes, and its page faults are exact from the first call" {
	run -0 count -e page-faults:u --function outer,touch,recurse probed-static calls recurse
	equal "$output" ''
	equal "$(found)" 'outer:5:70 outer/touch:10:70 recurse:10:10'
	equal "$(rows 'select(.region == "outer") | .way, .status, ."pair-ns" > 0')" 'probe counted true'
}

@test "threads, children and later programs are counted from their first calls" {
	run -0 probe outer,touch probed threads fork exec "$TEST_BIN/probed-static" fork calls threads
	equal "$output" ''
	equal "$(found)" 'outer:45:630 outer/touch:90:630'
	equal "$(rows 'select(.region == "outer") | .threads')" 9
}

@test "watchpoints are exact, in the calls and in the whole run" {
	needs_breakpoints
	local watch
	watch=mem:0x$(nm "$TEST_BIN/probed" | awk '$3 == "watched" { print $1 }')/8:w:u
	run -0 probe outer,touch -e "$watch" probed threads fork
	equal "$(found mem)" 'outer:20:80 outer/touch:40:80'
	equal "$(rows 'select((.region | not) and (.event | startswith("mem"))) | .raw, .status')" '85 counted'
}

@test "a library is counted from its constructor on, though every signal is blocked" {
	run -0 probe 'plugin_*' probed load "$TEST_BIN/libprobed.so"
	equal "$(found)" 'plugin_touch:3:3 plugin_choose:6:3'
	lacks "$output" 'was not seen'
}

@test "longjmp ends the calls that it leaves, and signals still arrive" {
	run -0 probe leap,jump,empty probed leaps signal
	equal "$(rows 'select(.region) | "\(.region):\(.calls)"')" 'leap:4 leap/jump:8 empty:1'
	# longjmp() may fault its own code in. The four faults after the jumps are not the calls'.
	near "$(rows 'select(.region == "leap") | .raw')" 5 1
}

@test "the probes and the agent agree on what a call is" {
	local scenario way functions='tail_*,pointer_caller,recurse,is_*,count_down,yield,resume,call_exit,wait_for_ever,main'
	for scenario in tails recursion coroutines exits; do
		for way in agent probe; do
			count --function-by $way -e page-faults:u --function "$functions" counted $scenario &>said
			rows 'select(.region) | "\(.region):\(.calls):\(.status)"' | xargs -n1 | sort - said >$way
		done
		contains "$(<probe)" main:1:counted
		diff agent probe
	done
}

@test "a function of one instruction has a count of 0" {
	run -0 probe nothing probed nothing nothing
	equal "$(rows 'select(.region) | .calls, .raw, .status')" '2 0 counted'
}

@test "a signal that the program ignores does not end its endless wait, and one that it handles does" {
	[[ $(uname -m) != aarch64 ]] || skip "needs another architecture: a tracer cannot make the call again there"
	run -0 probe empty probed epoll
	equal "$output" $'1\n-1'
}

@test "LeakSanitizer can trace every thread, and so finds what it does alone" {
	needs_sanitizer gcc leak
	gcc -O2 -fsanitize=leak -pthread -o checked "$ROOT/tests/programs/probed.c" -ldl
	./checked rest
	run -0 probe empty,rest ./checked rest empty 3
	equal "$output" ''
	equal "$(rows 'select(.region) | "\(.region):\(.calls)"' | xargs -n1 | sort | xargs)" 'empty:3 rest:1'
}

@test "an IFUNC is counted in the variant that it chose, and does its work" {
	local program before
	for program in probed probed-static; do
		run -0 probe memset "$program" fill fill
		before=$(rows 'select(.region == "memset") | .calls')
		((before >= 20 && before < 25)) || fail "$before calls in $program"
	done
}

@test "a function that the kernel will not probe is refused by name, and the others are counted" {
	needs_x86 "the function is x86's"
	run -125 probe locked,outer probed locked calls
	contains "$output" locked 'the kernel will not probe its first instruction'
	equal "$(found)" outer:5:70
}

@test "-p counts old and new threads, but no call that was open already" {
	start_waiting mark ready wait calls threads load "$TEST_BIN/libprobed.so" mark worked wait
	run -0 probe outer,await_line,plugin_touch -p "$target" \
		sh -c 'echo >&8; until [ -e worked ]; do sleep 0.01; done'
	equal "$(rows 'select(.region and .calls > 0) | "\(.region):\(.calls):\(.raw)"')" 'outer:20:280 plugin_touch:3:3'
	equal "$(keeper_of "$target")" 0
	echo >&8
	wait "$target"
}

@test "a call that is open when counting ends has its counts so far" {
	start_waiting mark ready wait linger
	run -0 probe linger -p "$target" sh -c 'echo >&8; until [ -e lingering ]; do sleep 0.01; done'
	contains "$output" "a call of 'linger' was still open"
	equal "$(rows 'select(.region) | .calls, .raw >= 7, .status')" '0 true counted'
}

@test "--per-thread and -r work as with regions" {
	run -0 probe outer --per-thread probed threads
	equal "$(found)" 'outer:5:70 outer:5:70 outer:5:70'
	run -0 probe outer -r 2 probed calls
	equal "$(rows 'select(.region) | .calls, value')" '5 70'
}

@test "-I shows a call while it is open, and says so if counting ends first" {
	mkfifo lines
	pmutool stat -j -o rows -e page-faults:u --function outer,await_line -I 20 \
		probed-static calls wait <>lines 2>warnings 3>&- &
	target=$!
	await has_waited
	kill -INT "$target" # The program, as a background job, is deaf to it.
	exits_with 130 wait "$target"
	contains "$(<warnings)" "a call of 'await_line' was still open"
	equal "$(total outer raw) $(total await_line calls)" '70 0'
}

@test "hits that are lost are told, and spoil no other call" {
	start_waiting mark ready wait empty 50000 mark flooded wait calls mark worked wait
	run -0 probe empty,outer -I 20 -p "$target" sh -c '
		kill -STOP $PPID; echo >&8
		until [ -e flooded ]; do sleep 0.01; done
		kill -CONT $PPID
		until grep -q empty rows; do sleep 0.01; done
		echo >&8
		until [ -e worked ]; do sleep 0.01; done'
	contains "$output" 'of the probes came faster than pmutool could read'
	equal "$(total empty raw) $(total outer calls) $(total outer raw)" '0 5 70'
	near "$(total empty calls)" 25000 24000
}

@test "if pmutool is killed the program runs on, and nothing is left in tracefs" {
	start_waiting mark ready wait threads load "$TEST_BIN/libprobed.so" calls
	pmutool stat -e page-faults --function outer -p "$target" -I 10 -o counts 3>&- &
	local tool=$! keeper
	await test -s counts
	keeper=$(keeper_of "$target")
	contains "$(definitions)" "_$keeper/"
	kill -KILL "$tool"
	echo >&8
	wait "$target"
	await is_gone "$keeper"
	lacks "$(definitions)" "_$keeper/"
}

@test "if the keeper is killed too, the program is not left stopped, and the next run cleans up" {
	start_waiting mark ready wait load "$TEST_BIN/libprobed.so" mark loaded
	pmutool stat -e page-faults --function outer -p "$target" -I 10 -o counts 3>&- &
	local tool=$! keeper
	await test -s counts
	keeper=$(keeper_of "$target")
	kill -STOP "$keeper"
	echo >&8
	await grep -q 'tracing stop' "/proc/$target/status"
	kill -KILL "$tool" "$keeper"
	await test -e loaded
	wait "$tool" || await is_gone "$keeper"
	probe empty probed empty 1
	lacks "$(definitions)" "_$keeper/"
}

@test "without privilege, the error says what is needed and why" {
	run -125 as_nobody stat -e page-faults --function malloc --function-by probe true
	contains "$output" "the kernel's probes need root" CAP_PERFMON
	run -125 as_nobody stat -e page-faults --function outer /proc/self/fd/6 6<"$TEST_BIN/probed-static"
	contains "$output" 'so it cannot load the agent' 'need root'
}
