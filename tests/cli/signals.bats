#!/usr/bin/env bats
# No signal that can be caught costs a run its data. stat-signals.bats has those that ask for the end.
# shellcheck disable=SC2016,SC2154
load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_perf_events
	ulimit -c 0
}

@test "each signal that ends a process ends the command, and the run is saved" {
	local signal signals=(USR1 USR2 ALRM XCPU VTALRM PROF IO PWR STKFLT ABRT SYS TRAP ILL RTMIN RTMAX)
	local script='kill -s $0 $PPID; exec sleep 60'
	for signal in "${signals[@]}"; do
		rm -f out.*
		run "-$((128 + $(kill -l "$signal")))" pmutool record -o out.pb.gz bash -c "$script" "$signal"
		run "-$status" pmutool ebb-run -o out.json bash -c "$script" "$signal"
		run "-$status" pmutool stat -r 3 --save out.counts bash -c "$script" "$signal"
		contains "$(pmutool report -j out.pb.gz | jq .failure)" "ended by a signal"
		contains "$(jq .failure out.json)" "ended by a signal"
		equal "$(jq -s last.runs out.counts)" 1
	done
}

@test "so does a fault's signal, when it is only sent" {
	local signal
	use_plain_build # A sanitizer handles these signals itself.
	for signal in SEGV BUS FPE; do
		run "-$((128 + $(kill -l $signal)))" pmutool record -o $signal bash -c "kill -s $signal \$PPID; exec sleep 60"
		pmutool report $signal >/dev/null
	done
}

@test "a command that handles the signal runs on, and its children hear nothing" {
	local script='trap "echo >>heard" USR1; sleep 0.3 & kill -USR1 $PPID; wait $!; wait $! && deeds faults=1000'
	pmutool stat -r 2 -j -o rows -e page-faults bash -c "$script"
	equal "$(wc -l <heard) $(jq -c '[.runs, .raw > 1000, .failure]' rows)" "2 [2,true,null]"
}

@test "a signal that pmutool was started deaf to is ignored" {
	env --ignore-signal=HUP,USR1 pmutool stat -j -r 2 -o rows -e cs sh -c 'kill -HUP $PPID; kill -USR1 $PPID; sleep 0.05'
	equal "$(jq -c '[.runs, .failure]' rows)" "[2,null]"
}

@test "with no command, such a signal ends the run" {
	local status=0
	pmutool stat -j -I 10 --summary -o rows -e task-clock -p $$ 3>&- &
	await test -s rows
	kill -USR2 $!
	wait $! || status=$?
	equal "$status $(jq -sc 'last | [.interval, .failure]' rows)" "$((128 + $(kill -l USR2))) [null,null]"
}
