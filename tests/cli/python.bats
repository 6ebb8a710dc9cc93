#!/usr/bin/env bats
# Python's frames among the native ones. Set PYTHON to try another interpreter than Debian's.
# shellcheck disable=SC2016,SC2034
load record
load ../support/pythonic.sh

PYTHON=${PYTHON:-/usr/bin/python3}
SCRIPT=$ROOT/tests/programs/pythonic.py

line_of() {
	grep -n "$1" "$SCRIPT" | cut -d : -f 1
}

@test "a known split is within 3 points, with files and lines, and --no-python shows the interpreter" {
	needs_promptness
	pmutool record -q -g --backend perf -F 5000 -o py.pb.gz "$PYTHON" -S "$SCRIPT" split 1
	pmutool report py.pb.gz --no-inline -o py.folded
	split_under '<module>' 3
	part_is _PyEval_EvalFrameDefault . 0 1
	pmutool report py.pb.gz --sort line -j >out.json
	holds '.functions[0] | .name == "heavy" and .module == "[python]" and .self_percent > 60'
	holds '.lines[0] | (.file | endswith("pythonic.py")) and .line == '"$(line_of "heavy's line")"
	contains "$(pmutool report py.pb.gz --source heavy)" "itertools.repeat(None, steps)"
	for HOW in '--backend perf' '--backend timer'; do
		pythonic split 0.2 --no-python
		part_is _PyEval_EvalFrameDefault . 70 100
		equal "$(weight_of heavy)" 0
	done
}

@test "without -g, the summary says how to see Python's functions" {
	run -0 pmutool record "$PYTHON" -S "$SCRIPT" split 0.1
	contains "$output" "add -g"
	run -0 pmutool record -g --no-python "$PYTHON" -S "$SCRIPT" split 0.1
	lacks "$output" "add -g"
}

@test "a native function is under the Python function that called it, though they change in microseconds" {
	HOW='--backend timer' pythonic pairs 0.4
	pairs_hold 100
	needs_promptness
	HOW='--backend perf' pythonic pairs 0.5 -F 2000
	pairs_hold 95
}

@test "an ordinary user's stacks are right too, or marked" {
	needs_perf_events
	needs_user_events
	as_nobody record -q -g --no-inline --backend perf --format folded -o - /usr/bin/python3 -S - pairs 0.5 <"$SCRIPT" >py.folded
	part_is '^[^[]*(;by_adler;.*crc32|;by_crc;.*adler32)' ';(crc|adler)32' 0 1
}

@test "Python that C calls back is in its place" {
	HOW='--backend timer' pythonic callback 0.4
	part_is ';callback;.*;ffi_call;.*qsort.*;compare;heavy ' ';heavy ' 100 100
	needs_promptness
	HOW='--backend perf' pythonic callback 0.3
	part_is '^[^[]*;callback;.*;ffi_call;.*qsort.*;compare;heavy ' '^[^[]*;heavy ' 100 100
}

@test "200 calls deep, 99% of the stacks reach their root" {
	HOW='--backend timer' pythonic deep 0.5 -F 100
	deep_is_whole
	needs_promptness
	HOW='--backend perf' pythonic deep 1
	deep_is_whole
}

@test "threads and forked workers have their own frames" {
	HOW='--backend timer' pythonic family 0.4
	split_under 'run;in_thread' 20
	split_under 'family;in_child' 20
	needs_promptness
	HOW='--backend perf' pythonic family 0.4 -F 2000
	split_under '^[^[]*run;in_thread' 8
	split_under '^[^[]*family;in_child' 8
}

@test "two functions of one name in one file have a row each, which an edit above them does not change" {
	mkdir new
	(echo && cat "$SCRIPT") >new/pythonic.py
	pmutool record -q -g --backend timer -o old.pb.gz "$PYTHON" -S "$SCRIPT" namesakes 0.4
	first=$(line_of 'range(30000)')
	run -0 pmutool report old.pb.gz
	contains "$output" "<lambda>@pythonic.py#$first " "<lambda>@pythonic.py#$((first + 3)) "
	lacks "${output##*then its callers}" PyEval_EvalCode
	pmutool record -q -g --backend timer -o new.pb.gz "$PYTHON" -S new/pythonic.py namesakes 0.4
	# The rows go by their change, which may well be 0.
	equal "$(pmutool report --top 1000 --diff old.pb.gz new.pb.gz | grep -c '<lambda>')" 2
}

@test "a subinterpreter's frames stand on its caller's, and a function may have its file's name" {
	HOW='--backend timer'
	pythonic nested 0.3
	part_is ';nested;.*<module>;inner' ';nested' 60 100
	pythonic eponym 0.2
	part_is ';eponym;work;split' ';split' 100 100
}

@test "code that takes the address of freed code has its own name" {
	HOW='--backend timer' pythonic generated 0.5
	part_is ';make_crc;by_crc|;make_adler;by_adler' ';by_(crc|adler)' 100 100
}

@test "a running Python is attached to, also while it has been blocked since before" {
	needs_promptness
	launch "$PYTHON" -S "$SCRIPT" served 60
	await test -e ready
	pmutool record -q -g --no-inline -F 4000 -p "$TARGET" -o py.folded "$AWAIT_CPU" "$TARGET" 400
	(($(weight_of split) > 800))
	split_under '^[^[]*<module>;served' 6
	kill "$TARGET"
	rm ready
	launch "$PYTHON" -S "$SCRIPT" stuck 60
	await test -e ready
	await eval '[[ $(<"/proc/$TARGET/stat") == *") S "* ]]'
	pmutool record -q --wall --no-inline -p "$TARGET" --timeout 100 -o py.folded
	part_is '^[^[]*;<module>;stuck;.*\[blocked' . 100 100
}

@test "--wall gives each wait to the Python function that made it" {
	needs_promptness
	needs_kernel kernel
	HOW='' pythonic naps 0.5 --wall
	part_is '^[^[]*;naps;long_nap;.*\[blocked' '^[^[]*;naps;.*\[blocked' 70 78
}

@test "another event reaches the Python line that caused it" {
	needs_promptness
	pmutool record -q -g --backend perf -e page-faults -c 7 -o py.pb.gz "$PYTHON" -S "$SCRIPT" faults 0
	pmutool report py.pb.gz --sort line -j >out.json
	holds '.lines[] | select(.name == "touch" and .line == '"$(line_of "touch's line")"').total_weight - 4000 | fabs < 400'
}

@test "a version that is not known shows native frames, and says so" {
	for backend in timer perf; do
		[[ $backend == timer ]] || needs_perf_events
		record -g --backend $backend pretender-3.99 0.1
		contains "$(warnings)" "Python 3.99 shows only native frames"
		equal "$(hottest out.json)" "pretender-3.99 _PyEval_EvalFrameDefault"
	done
}

@test "an interpreter whose frames are nonsense runs to its end" {
	for backend in timer perf; do
		[[ $backend == timer ]] || needs_perf_events
		run -0 record -g --backend $backend pretender 0.4
		equal "$output" "done"
		holds '.samples > 20 and .lost == 0'
		lacks "$(warnings)" overwrote
	done
}
