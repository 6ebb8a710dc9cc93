#!/usr/bin/env bats
# record's targets, its options and its refusals.
# shellcheck disable=SC2016,SC2154
load record

# refused TEXT OPTION...: it fails as pmutool's own fault, with nothing started and nothing saved.
refused() {
	run -125 pmutool record "${@:2}" -- touch started
	contains "$output" "$1" hint:
	[[ ! -e started && ! -e pmutool.pb.gz ]]
}

@test "a command's profile is saved as pprof, with a summary" {
	run -0 --separate-stderr pmutool record split 0.1
	equal "$output" 'done'
	matches "$stderr" '[0-9]%  heavy.*Saved to pmutool.pb.gz'
	pmutool report -o out.json pmutool.pb.gz
	equal "$(hottest out.json)" "split heavy"
}

@test "the file is pprof whatever its name, unless the ending names another form" {
	for name in perf.data profile out.txt out.json; do
		pmutool record -q -o $name split 0.02
	done
	gzip -t <perf.data
	gzip -t <profile
	grep -q '^Command' out.txt
	holds .samples
	pmutool record -j split 0.02 2>out.json
	holds .samples
	[[ ! -e pmutool.pb.gz ]]
}

@test "ebb-run says when an ending gets it only the text report" {
	run -0 pmutool ebb-run -o perf.data true
	contains "$output" 'perf.data will hold the text report' .pb.gz
	run -0 pmutool ebb-run -o out.txt true
	equal "$output" ''
}

@test "the exit status is the command's" {
	run -3 record sh -c 'exit 3'
	run -143 record sh -c 'kill -TERM $$'
	run -127 record no-such-program
	run -126 record ./out.json
}

@test "a running process's known split is found, and it runs on untouched" {
	needs_perf_events
	launch split 60
	await runs "$TARGET" split
	record_for "$TARGET" 400 -e cpu-clock -F 10000
	holds '.samples > 2500'
	near "$(share heavy light)" 75 3
	holds ".processes | map([.pid, .name]) == [[$TARGET, \"split\"]]"
	matches "$(<"/proc/$TARGET/status")" 'State:.R.*TracerPid:.0.*SigPnd:.0{16}'
}

@test "-t samples one thread, and -p all of them, under their names" {
	needs_perf_events
	launch_lives pair
	record -p "$TARGET" sleep 0.3
	holds '[.threads[].name] | sort == ["busy", "lives"]'
	record -t "$(jq '.threads[] | select(.name == "busy").tid' out.json)" sleep 0.3
	holds '[.threads[].name] == ["busy"] and .functions[0].name == "in_thread"'
	equal "$(percent out.json in_parent)" 0
}

@test "what a process starts later is sampled too, and its end ends the run" {
	needs_perf_events
	launch_lives late
	record -p "$TARGET" sh -c 'touch go; exec sleep 600'
	near "$(share in_late_thread afterwards)" 50 10
	near "$(share in_child afterwards)" 50 10
	rm go
	launch_lives late
	record --no-inherit -p "$TARGET" sh -c 'touch go; exec sleep 600'
	holds '[.functions[].name | select(test("^(in_|afterwards)"))] == ["afterwards"]'
	launch sleep 1
	record -p "$TARGET"
}

@test "threads that start while it attaches are sampled once" {
	needs_kernel kernel
	launch_lives churn
	record --wall --call-graph fp -p "$TARGET,$TARGET" --timeout 300
	holds '.duration_ns as $span | [.threads[] | .self_weight <= $span] | length > 16 and all'
	holds '.weight > 2 * .duration_ns and .weight < 17.1 * .duration_ns'
}

@test "a signal saves what was sampled" {
	needs_perf_events
	launch_lives pair
	server=$TARGET
	for signal in INT TERM HUP; do
		rm -f out.json
		launch pmutool record -o out.json -p "$server"
		await eval 'find "/proc/$TARGET/fd" -lname "$PWD/*" | grep -q .'
		sleep 0.3
		kill -$signal "$TARGET"
		wait "$TARGET" && status=0 || status=$?
		equal "$status" $((128 + $(kill -l $signal)))
		holds '.samples > 0'
	done
	kill -0 "$server"
}

@test "--timeout ends a command, and -D skips its start, under perf and on timers" {
	for backend in auto timer; do
		record --backend $backend --timeout 300 split 600
		holds '.samples > 0 and .duration_ns >= 3e8'
	done
	for backend in auto timer; do
		BURN=0.03 record --backend $backend -D 600 lives phases
		holds '[.functions[].name | select(test("^(in_|afterwards)"))] == ["afterwards"]'
	done
	record -D 60000 true
	contains "$(warnings)" 'ended before the delay'
}

@test "a cgroup's known split is found, with the cgroups below it and nothing else" {
	make_cgroup
	launch lives pair
	record -e cpu-clock -F 10000 -a -G "$CGROUP" sh -c 'echo $$ >"$0/inner/cgroup.procs"; exec split 0.3' "$CGROUP"
	near "$(share heavy light)" 75 3
	holds '[.processes[].name] - ["sh", "split"] == []'
}

@test "in a cgroup of many processes, a further event is counted once" {
	make_cgroup
	needs_kernel kernel
	record -e cpu-clock,task-clock -F 4000 -G "$CGROUP" \
		sh -c 'echo $$ >"$0/cgroup.procs"; for _ in 1 2 3 4 5 6 7 8; do split 0.04 & done; wait' "$CGROUP"
	near "$(jq '.counters["task-clock"] / .weight' out.json)" 1 0.2
}

@test "a process that was in the cgroup already is named, and -C keeps to its CPUs" {
	make_cgroup
	needs_two_cpus
	read -r first second _ < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
	launch taskset -c "$first" split 60
	await runs "$TARGET" split
	echo "$TARGET" >"$CGROUP/cgroup.procs"
	launch taskset -c "$second" lives pair
	await test -e ready
	echo "$TARGET" >"$CGROUP/inner/cgroup.procs"
	record -G "${CGROUP##*/}" --timeout 400
	holds '[.functions[].name] | contains(["heavy", "in_thread", "in_parent"])'
	record -G "$CGROUP" -C "$first" --timeout 400
	holds '[.processes[].name] == ["split"] and .functions[0].name == "heavy"'
}

@test "--call-graph takes perf's modes in both spellings, under both commands" {
	needs_perf_events
	cc -O0 -fno-omit-frame-pointer -D_GNU_SOURCE -I"$ROOT" -o framed "$ROOT/tests/programs/split.c"
	for command in record ebb-run; do
		for option in '--call-graph dwarf' --call-graph=dwarf,8192 '--call-graph fp' --call-graph=fp; do
			# shellcheck disable=SC2086
			pmutool $command $option --backend perf --no-inline -o out.folded ./framed 0.03
			contains "$(<out.folded)" 'main;heavy '
		done
	done
	pmutool ebb-run --call-graph --no-inline -o out.folded split 0.03
	contains "$(<out.folded)" 'main;heavy '
	run -0 pmutool ebb-run --call-graph echo ran
	contains "$output" ran
}

@test "-F max is the kernel's highest rate, and -q says nothing" {
	needs_perf_events
	run -0 pmutool record -q -e cpu-clock -F max -D 60000 true
	equal "$output" ''
	record -e cpu-clock -F max split 0.02
	most=$(</proc/sys/kernel/perf_event_max_sample_rate)
	near "$(jq .period out.json)" $((10 ** 9 / most)) $((10 ** 9 / most / 20))
}

@test "-e cycles falls back to the clock, and says so" {
	needs_no_pmu
	run -0 pmutool record -e cycles -o out.json split 0.03
	holds '.event == "cpu-clock" and .samples > 0'
	contains "$(warnings)" 'cycles cannot be sampled here'
	contains "$output" 'cycles cannot be sampled here'
	record -e cycles:upp split 0.01
	holds '.event == "cpu-clock:u"'
	refused 'no back end can sample this' -e instructions
}

@test "bad requests are refused before sampling starts" {
	needs_perf_events
	true &
	wait $!
	refused 'no running process' -p $!
	refused 'no running thread' -t $!
	refused 'whole number' -p 12x
	refused 'leave out -a' -p $$ -a
	refused 'leave out -p' -p $$ -G any
	refused 'one cgroup' -G a -G b
	refused cgroup -G no-such-cgroup
	refused 'cannot write' -o missing/out.pb.gz
	refused 'dwarf|fp' --call-graph lbr
	refused 'dwarf|fp' --call-graph dwraf
	refused 'whole number' --call-graph dwarf,much
	refused 'whole number' --timeout 0
	refused 'whole number' -F most
	refused 'leave out --backend' --backend timer -p $$
	refused 'leave out --backend' --backend timer --wall
	refused 'leave out -C' --wall -C 0
	run -125 pmutool ebb-run -p $$
	contains "$output" 'pmutool record -p'
}

@test "another user's process, and a missing permission, are refused with the next step" {
	needs_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs another system setting: perf_event_paranoid is not 2"
	launch sleep 60
	run -125 as_nobody record -j -p "$TARGET"
	contains "$output" "may not sample process $TARGET" 'as root'
	run -125 as_nobody record -j --wall true
	contains "$output" perf_event_paranoid=1
}

@test "too few descriptors for a crowd of threads is said, with the number" {
	needs_perf_events
	launch_lives crowd 100
	run -125 prlimit --nofile=64 pmutool record -p "$TARGET" true
	contains "$output" 'ulimit -n'
	prlimit --nofile=64: pmutool record -p "$TARGET" true
}
