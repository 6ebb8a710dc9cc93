load common
load ../support/harmless.sh

export BURN=0.03 RATE='' BACKEND

needs_perf() {
	needs_perf_events
	BACKEND=perf
}

needs_no_ebb() {
	[[ $(uname -m) != ppc64* ]] || skip "needs another architecture: this machine may have EBB"
}

# refused TEXT OPTION...: it fails as pmutool's own fault, before the command is started.
refused() {
	run -125 pmutool ebb-run "${@:2}" touch started
	contains "$output" "$1" hint:
	[[ ! -e started ]]
}

# copy_to FOLDER [AGENT_FOLDER]
copy_to() {
	mkdir -p "$1" "${2:-$1}"
	cp "$BUILD/pmutool" "$1"
	cp "$BUILD/libpmutool-agent.so" "${2:-$1}"
}

@test "perf finds a known split within 2 points" {
	needs_perf
	profile -e cpu-clock -F 10000 split 1
	splits heavy light 75 2
	# On a busy machine some kernels report a few losses, to perf too, though the rings have room.
	equal "$(jq '.lost < .samples / 20' profile.json)" true
}

@test "the timer finds it too, and says what rate it got" {
	BACKEND=timer profile -F 5000 split 1
	splits heavy light 75 15
	warns 'tick limits the timer to [0-9]+ samples a second, not 5000'
	near "$(jq .weight profile.json)" 1000000000 100000000
}

@test "the report goes to standard error, and says why that back end" {
	needs_perf
	needs_no_ebb
	run -0 --separate-stderr pmutool ebb-run split 0.1
	equal "$output" 'done'
	# shellcheck disable=SC2154
	contains "$stderr" 'perf: this CPU has no Event-Based Branches' heavy
}

@test "the exit status is the command's" {
	for backend in auto timer; do
		run -3 pmutool ebb-run --backend $backend sh -c 'exit 3'
		run -143 pmutool ebb-run --backend $backend sh -c 'kill -TERM $$'
		run -127 pmutool ebb-run --backend $backend no-such-program
		contains "$output" 'command not found'
		touch plain
		run -126 pmutool ebb-run --backend $backend ./plain
	done
	run -125 pmutool ebb-run -o /dev/full sh -c 'exit 127'
}

@test "bad requests are refused before the command starts" {
	run -125 pmutool ebb-run
	refused 'give one of them' -c 1000 -F 1000
	refused 'auto|ebb|perf|timer' --backend best
	refused cpu-clock -e cpu-clok
	refused 'cannot write' -o missing/out.json
	refused 'from 1 to 16' -e "{$(printf 'cs,%.0s' {1..16})cs}:S"
	refused 'only CPU time' --backend timer -e page-faults
	refused 'into the kernel' --backend timer -e cpu-clock:k
	refused 'needs the agent' --backend perf --handler "$TEST_BIN/libclobber.so"
	refused 'cannot read the handler' --handler missing.so
	refused 'exports pmutool_handler()' --handler "$TEST_BIN/libplug_a.so"
	refused 'needs EBB' --backend perf -b
}

@test "a back end that is asked for by name never falls back" {
	needs_no_ebb
	refused 'no Event-Based Branches' --backend ebb
	refused 'no back end can sample this' -b
}

@test "the L2 PMU and other uncore PMUs cannot be sampled" {
	make_pmu tree uncore_x 1 cpumask=0 format/event=config:0-7 events/ticks=event=0
	refused 'pmutool stat -a' --sysroot tree -e uncore_x/ticks/
	refused l2cache_0 --sysroot "$FIXTURES/centriq" -e dcache-ops
}

@test "a static program is refused by the agent, and sampled by perf" {
	run -125 pmutool ebb-run --backend timer split-static 0
	contains "$output" 'statically linked' '--backend perf'
	needs_perf
	profile split-static 0.1
	sampled heavy light
}

@test "perf samples other events, by period or by frequency" {
	needs_perf
	profile -e page-faults -c 1 family threads
	faults=$(jq .samples profile.json)
	profile -e page-faults -c 5 family threads
	equal "$(jq ".samples > 0 and .samples < $faults / 3 and .weight == 5 * .samples" profile.json)" true
	profile -e page-faults -F 1000 family threads
	equal "$(jq '.samples > 0' profile.json)" true
	refused perf_event_max_sample_rate --backend perf -e page-faults -F 1000000
}

@test "perf reads later events at each sample, where the kernel can" {
	needs_perf
	run -0 pmutool ebb-run --backend perf -e cpu-clock,task-clock split 0.1
	matches "$output" 'task-clock +Function'
}

@test "lost samples are counted" {
	needs_perf
	profile -e cpu-clock -c 20000 -g sampled outrun 0.1
	warns 'the kernel lost'
	(($(jq .lost profile.json) > 100))
}

@test "so are those that overflow the agent's ring" {
	BACKEND=timer profile -g --stack-size 64000 sampled outrun 1.5
	warns 'faster than they were read'
	(($(jq .lost profile.json) > 10))
}

@test "auto takes the agent for a handler, or a program that pauses" {
	needs_perf
	needs_no_ebb
	pmutool ebb-run -o a.json pausing pauses
	pmutool ebb-run -o b.json --handler "$TEST_BIN/libclobber.so" true
	equal "$(jq -r .backend a.json b.json | xargs)" 'timer timer'
	profile pausing pauses
	warns 'no effect'
}

@test "processes with the same id in two PID namespaces are kept apart" {
	needs_unshare -pf
	BURN=0.1 BACKEND=timer profile sh -c 'unshare -pf split 0.1 & unshare -pf family child; wait'
	sampled heavy in_child
	equal "$(jq -c '["family", "split"] - [.processes[] | select(.pid != 1).name]' profile.json)" '[]'
}

@test "threads keep their names" {
	BURN=0.1 BACKEND=timer profile family threads
	equal "$(jq -r '[.threads[].name] | sort | join(" ")' profile.json)" 'family family worker'
}

@test "the agent is found beside the binary or where it is installed, on any path" {
	copy_to 'odd place:1'
	copy_to prefix/bin prefix/lib/pmutool
	for folder in 'odd place:1' prefix/bin; do
		run -0 "$folder/pmutool" ebb-run --backend timer -o profile.json family start system
		lacks "$output" ld.so
		sampled in_parent in_child
	done
	mv prefix/lib/pmutool/libpmutool-agent.so .
	run -125 prefix/bin/pmutool ebb-run --backend timer true
	contains "$output" 'cannot read the agent'
}

@test "tight limits give a clear message, and do not harm the program" {
	run -0 bash -c 'ulimit -i 0; exec pmutool ebb-run --backend timer split 0.01'
	contains "$output" 'done' 'ulimit -i'
	run -125 bash -c 'ulimit -f 1000; exec pmutool ebb-run --backend timer true'
	contains "$output" 'ulimit -f'
	run -0 bash -c 'ulimit -f 2200; exec pmutool ebb-run --backend timer family threads'
	contains "$output" 'too many threads'
}

@test "an ordinary user with no locked memory to spare can sample stacks" {
	needs_perf
	needs_user_events
	# By descriptor, since the user may have no way to these folders.
	run -0 prlimit --memlock=0 setpriv --reuid 65534 --regid 65534 --clear-groups \
		env ASAN_OPTIONS=detect_leaks=0 GCOV_ERROR_FILE=/dev/null /proc/self/fd/7 \
		ebb-run --backend perf -g /proc/self/fd/8 0.1 7<"$BUILD/pmutool" 8<"$TEST_BIN/split"
	matches "$output" 'in [1-9][0-9,]+ samples'
}

@test "the agent needs only libc, and exports only wrappers and its hooks" {
	local agent=$BUILD/libpmutool-agent.so libc
	equal "$(readelf -d "$agent" | grep NEEDED | grep -vc 'libc\.so\|ld-linux\|ld64')" 0
	libc=$(ldd "$agent" | awk '/libc\.so/ { print $3 }')
	exports() { nm -D --defined-only "$1" | awk '{ sub(/@.*/, "", $3); print $3 }' | sort -u; }
	equal "$(comm -23 <(exports "$agent") <(exports "$libc") | grep -v ^pidfd_spawn | xargs)" \
		"__asan_default_options __gmon_start__ $(echo pmutool_{agent_find,pause,region_{begin,end},resume})"
}
