#!/usr/bin/env bats
# --fail-above passes only what it could judge. compare.bats and report_counts.bats have its sums.
# shellcheck disable=SC2016,SC2154
load common
load profile

# counts FILE EVENT=MEAN[,KEY:VALUE]...: five runs, whose mean is good to 0.1% unless it says otherwise.
counts() {
	local row value
	for row in "${@:2}"; do
		value=${row#*=}
		jq -nc "{event: \"${row%%=*}\", runs: 5, variance: 0.1, \"counter-value\": $value}"
	done >"$1"
}

# profiles NAME LINE...: three runs that all have those stacks.
profiles() {
	local run
	for run in 1 2 3; do
		printf '%s\n' "${@:2}" | stacks "$1.$run"
	done
}

# gate STATUS ARG...: of old.* against new.*.
gate() {
	run "-$1" pmutool report --diff old.* --after new.* --fail-above 5 "${@:2}"
}

@test "a run that failed in any way is never judged" {
	needs_perf_events
	ulimit -c 0
	local case saver
	for saver in 'stat -e task-clock --save' 'stat -I 5000 -j -e task-clock -o' 'record -q -o'; do
		# shellcheck disable=SC2086 # It is a list.
		pmutool $saver old.1 split 0.05 >/dev/null 2>&1
		for case in 'kill -ABRT $$:a signal: Aborted' 'exit 3:status 3' 'kill $PPID; sleep 60:a signal: Terminated' \
			'sleep 60:before its end'; do
			rm -f new.1
			# shellcheck disable=SC2086
			pmutool $saver new.1 --timeout "$([[ $case == sleep* ]] && echo 50 || echo 60000)" \
				sh -c "${case%%:*}" 2>/dev/null || true
			gate 2
			contains "$output" "cannot judge: a run after failed" "${case#*:}" hint:
			run -2 pmutool report --diff new.1 old.1 --fail-above 5
			contains "$output" "a run before failed"
			run -0 pmutool report --diff old.1 new.1
			matches "$output" "Warning .*${case#*:}"
		done
	done
}

@test "one failed run among several is enough, and so is a --post that fails" {
	needs_perf_events
	pmutool stat -r 3 --save old.json true 2>/dev/null
	run -1 pmutool stat -r 3 --save new.json sh -c 'echo >>runs; [ $(wc -l <runs) != 2 ]'
	gate 2
	contains "$output" "new.json: sh ended with status 1"
	run -125 pmutool stat -r 3 --post false --save new.json true
	gate 2
	contains "$output" "the --post command ended with status 1"
}

@test "ebb-run's failures count, and a merger keeps them" {
	pmutool ebb-run --backend timer -o good.pb.gz split 0.05
	run -1 pmutool ebb-run --backend timer -o bad.pb.gz false
	pmutool report good.pb.gz good.pb.gz -o old.pb.gz
	pmutool report good.pb.gz bad.pb.gz -o new.pb.gz
	gate 2
	contains "$output" "false ended with status 1"
}

@test "saved warnings are shown once, with their side" {
	counts old.json 'a=1,warnings:["both","early"]'
	counts new.json 'a=1,warnings:["late","both"]'
	gate 0
	equal "$(sed -n 's/^Warning *//p' <<<"$output")" $'after: late\nboth\nbefore: early'
	equal "$(pmutool report -j new.json new.json | jq -c .warnings)" '["late","both"]'
}

@test "elapsed time is judged, in counts and in profiles" {
	needs_perf_events
	pmutool stat -r 3 -e faults --save old.json true 2>/dev/null
	pmutool stat -r 3 -e faults --save new.json sleep 0.5 2>/dev/null
	run -1 pmutool report --diff old.json new.json --fail-above 500
	contains "$output" "duration_time grew past the limit"
	run -0 pmutool report --diff old.json new.json --fail-above 500 --ignore duration_time
	pmutool record -q -o old.pb.gz sh -c 'split 0.02 >/dev/null'
	pmutool record -q -o new.pb.gz sh -c 'split 0.02 >/dev/null; sleep 2'
	run -1 pmutool report --diff old.pb.gz new.pb.gz --fail-above 200
	contains "$output" "the elapsed time grew past the limit"
	run -0 pmutool report --diff old.pb.gz new.pb.gz --fail-above 200 --focus heavy
}

@test "saved counts have the elapsed time once, however they were counted" {
	needs_perf_events
	local options
	for options in '-e faults' '-e duration_time' -n '-I 20' '-r 2'; do
		# shellcheck disable=SC2086 # It is a list.
		pmutool stat $options --save saved sleep 0.1 2>/dev/null
		equal "$(pmutool report -j saved --focus duration | jq -c '[.rows[] | .unit, .mean >= 1e8]')" '["ns",true]'
	done
}

@test "a region's time is judged once its spread is known" {
	local region='region:"solve",calls:1,"seconds-variance":1'
	counts old.json "a=100,$region,seconds:1"
	counts new.json "a=100,$region,seconds:2"
	gate 1
	contains "$output" "time in solve grew past the limit"
	needs_perf_events
	cc -O1 -I"$ROOT/lib/agent" -o matrix "$ROOT/lib/agent/example/matrix.c"
	pmutool stat -r 2 --regions -e page-faults --save real ./matrix >/dev/null 2>&1
	equal "$(pmutool report -j real --focus '^time$' | jq -c '[.rows[].runs] | unique')" '[2]'
}

@test "a row that cannot be compared stops the gate, unless it is left out" {
	local case
	counts old.json a=1000 b=1000
	for case in 'c=1000|only before' 'b="<not counted>"|only before' 'b=1000,status:"partial"|part of a run' \
		'b=1000,scope:"system-wide"|system-wide on only one side'; do
		counts new.json a=1000 "${case%|*}"
		gate 2
		matches "$output" "cannot judge: counted [a-z ]*${case#*|}"
		gate 0 --ignore '^[bc]$'
	done
}

@test "the elapsed time does not stand in for events that were never counted" {
	counts old.json 'cycles="<not supported>"' duration_time=1000
	cp old.json new.json
	gate 2
	contains "$output" "no row that it can judge"
}

@test "a new region passes, and so does a baseline with no elapsed time, but not the reverse" {
	counts old.json a=1000
	counts new.json a=1000 'a=10,region:"new"' duration_time=5
	gate 0
	contains "$output" "counted only after"
	run -2 pmutool report --diff new.json old.json --fail-above 5
	run -0 pmutool report --diff old.json old.json --fail-above 5
	contains "$output" "neither side has its elapsed time"
}

@test "counts of another kind of target stop the gate" {
	needs_perf_events
	pmutool stat -n --save old.json true 2>/dev/null
	pmutool stat -n --save new.json -p $$ true 2>/dev/null
	gate 2
	contains "$output" "cannot judge: the target is 'command' before and 'tasks' after"
}

@test "a failure is seen though the command's output spoils a line" {
	needs_perf_events
	pmutool stat -j -e cs,faults sh -c 'printf working >&2' 2>old.json
	exits_with 1 pmutool stat -j -e cs,faults sh -c 'printf working >&2; exit 1' 2>new.json
	gate 2
	contains "$output" "a run after failed"
}

@test "counts from another host get a warning" {
	counts old.json 'a=1000,host:"one"'
	counts new.json 'a=1000,host:"two"'
	gate 0
	contains "$output" "the host is one before and two after"
	needs_perf_events
	pmutool stat -e faults --save real true 2>/dev/null
	equal "$(jq -sr first.host real)" "$(uname -n)"
}

@test "profiles that were taken differently stop the gate" {
	stacks old.1 cpu-clock <<<'1000|main|solve'
	stacks new.1 cpu-clock:u <<<'900|main|solve'
	gate 2
	contains "$output" "cannot judge: the sides were measured differently" cpu-clock:u
	stacks new.1 <<<'900|solve'
	gate 2
	contains "$output" "only before has call stacks"
	stacks new.1 </dev/null
	gate 2
	contains "$output" "no samples after"
	needs_perf_events
	pmutool ebb-run --backend timer -o old.1 --format pprof split 0.05
	pmutool ebb-run --backend perf -e "$(pmutool report -j old.1 | jq -r .event)" -o new.1 --format pprof split 0.05
	gate 2
	contains "$output" "the back end is timer before and perf after"
}

@test "a filter says how much it could not see, and too much stops the gate" {
	profiles old '1000|main|solve|inner' '1000|main|parse'
	profiles new '1000|main|solve|inner' '1000|main|parse' '1000|[cut off]|inner'
	gate 2 --focus solve
	contains "$output" "could not see the whole stack of 20.0%" "stacks after are cut off"
	gate 2 --ignore parse
	gate 1 --focus inner
	pmutool report new.1 --focus solve -o kept.pb.gz
	run -2 pmutool report --diff old.1 kept.pb.gz --fail-above 5
	profiles new '1000|main|solve|inner' '1000|main|parse' '20|[cut off]|inner'
	gate 0 --focus solve
	run -2 pmutool report --diff old.* --after new.* --fail-above 1 --focus solve
}

@test "a function that the filter finds only before is no gain" {
	profiles old '1000|main|solve'
	profiles new '2000|main|renamed'
	gate 2 --focus solve
	contains "$output" "no samples after"
}

@test "sides that were saved under different filters stop the gate" {
	stacks whole <<<$'1000|main|solve\n300|main|parse'
	pmutool report whole --focus solve --format pprof -o new.1
	cp whole old.1
	gate 2
	contains "$output" "saved under different filters"
	pmutool report whole --focus parse --format pprof -o old.1
	gate 2
	stacks whole <<<$'1000|main|solve\n900|main|parse'
	pmutool report whole --focus solve --format pprof -o old.1
	gate 0
}

@test "work that has moved out of the sampler's sight is no gain" {
	local record=(pmutool record -q --backend timer)
	"${record[@]}" -o old.1 sh -c 'split 0.2; true' >/dev/null
	"${record[@]}" -o new.1 sh -c 'split 0.1; split-static 0.3; true' >/dev/null
	gate 2 --ignore nothing
	matches "$output" 'each run after has [23][0-9][0-9] ms more CPU time that was not sampled'
}

@test "lost samples stop the gate" {
	stacks old.1 <<<'1000|main'
	LOST=900 stacks new.1 <<<'100|main'
	gate 2
	contains "$output" "90.0% of the samples after were lost"
	LOST=10 stacks new.1 <<<$'990|main\n10|rare'
	gate 0 --focus 'main'
	stacks old.1 <<<$'990|main\n10|rare'
	gate 0 --focus rare
}

@test "where noise hides the answer, the gate says how many runs would tell" {
	counts old.json a=1000,variance:5
	counts new.json a=1100,variance:5
	gate 0
	matches "$output" 'a changed by \+10.0% .* within the noise; about 29 runs a side would tell'
	counts new.json a=1000,variance:5
	gate 0
	matches "$output" 'could hide growth past the limit; about 110 runs a side would tell'
	counts old.json a=1000 && counts new.json a=1000
	gate 0
	lacks "$output" "would tell"
}

@test "an interval for a fall stops at -100%" {
	counts old.json a=1000,variance:10
	counts new.json a=40
	gate 0
	contains "$output" " -100% to -"
	equal "$(pmutool report -j --diff old.json new.json | jq '.rows[0].change_low + 0')" -1000
	stacks old.1 <<<'500|main' && stacks old.2 <<<'1500|main' && stacks new.1 <<<'40|main'
	contains "$(pmutool report --diff old.[12] --after new.1)" "(-100% to"
}

@test "a spread that is no number is named" {
	counts old.json 'a=1000,variance:"n/a"'
	contains "$(pmutool report old.json)" "old.json has a variance that is no number"
}
