#!/usr/bin/env bats
# Fails one system call or allocation after another. FAULT_POINTS spreads that many failures over
# each run; a large number tries them all.
load common

teardown() {
	[[ -z ${server-} ]] || kill "$server"
}

# judge WHAT STATUS: the run either did its job, or said why not and left nothing behind.
judge() {
	local said files
	said=$(<../err) files=$(echo * .[!.]*)
	if [[ $said == *Sanitizer* || $said == *'runtime error'* ]]; then
		fail "$1: $said"
	elif (($2 == normal)); then
		eval "$whole" >/dev/null 2>&1 || fail "$1: status $2, but the output is not whole" "$said"
	elif [[ ! $2 =~ ^($failure)$ ]]; then
		fail "$1: status $2" "$said"
	else
		[[ $said == *pmutool* || $1 == *write* ]] || fail "$1: no message" "$said" || return
		[[ -z $files ]] || eval "$whole" >/dev/null 2>&1 || fail "$1: left $files" "$said"
	fi
}

fresh() {
	local files=(* .[!.]*)
	((${#files[@]} == 0)) || rm -rf "${files[@]}"
}

# points TOTAL: a test whose runs are slow sets `few`.
points() {
	local usual=${few:+5}
	seq 1 $(($1 / ${FAULT_POINTS:-${usual:-30}} + 1)) "$1"
}

fail_calls() {
	local point status total call stray
	fresh
	${around:+"$around"} failcall ../report 0 "$@" >../out 2>../err || true
	read -r total _ <../report
	((total > 0))
	for point in $(points "$total"); do
		fresh
		status=0
		echo 0 unknown 0 >../report
		timeout 60 ${around:+"$around"} failcall ../report "$point" "$@" >../out 2>../err || status=$?
		read -r _ call stray <../report
		judge "$1 at call $point, $call" "$status" || bad=1
		((!stray)) || fail "$1 at call $point, $call: left a child" || bad=1
	done
}

fail_allocations() {
	local point status preload=(env LD_PRELOAD="$TEST_BIN/libfailalloc.so")
	fresh
	FAIL_REPORT=../report ${around:+"$around"} "${preload[@]}" "$@" >../out 2>../err || true
	(($(<../report) > 0))
	for point in $(points "$(<../report)"); do
		fresh
		status=0
		FAIL_ALLOCATION=$point timeout 60 ${around:+"$around"} "${preload[@]}" "$@" >../out 2>../err || status=$?
		judge "allocation $point" "$status" || bad=1
	done
}

# survives NORMAL_STATUS FAILURE_STATUS CHECK_OF_THE_OUTPUT ARG...
# Each run goes through the program `around`, if that is set.
survives() {
	local normal=$1 failure=$2 whole=$3 bad=0 status=0 untried='' plain=${PLAIN_BUILD:-$BUILD}/pmutool
	shift 3
	shopt -s nullglob
	# A coverage build must not have the writing of its counts failed.
	export GCOV_PREFIX=$PWD/counts
	mkdir -p work && cd work || return
	fresh
	# A command that always failed would pass all the rest.
	${around:+"$around"} pmutool "$@" >../out 2>../err || status=$?
	((status == normal)) || fail "with no fault: status $status" "$(<../err)"
	judge "with no fault" "$status"
	if failcall ../report 0 error true || (($? != 77)); then
		fail_calls error pmutool "$@"
		fail_calls interrupt "$plain" "$@"
		# The sanitizers' own mmap and malloc hide those of the program.
		[[ $plain -ef $BUILD/pmutool ]] || fail_calls error "$plain" "$@"
	else
		untried="needs a kernel feature: seccomp cannot notify, so no system call was failed"
	fi
	if ldd "$plain" | grep -q asan; then
		untried="no allocation can be failed under ASan${untried:+; }$untried"
	else
		fail_allocations "$plain" "$@"
	fi
	((!bad))
	[[ -z $untried ]] || skip "$untried"
}

# same ARG...: a check that the output is that of an undisturbed run.
same() {
	pmutool "$@" >expected || true
	echo 'cmp ../expected ../out'
}

@test "list" {
	local args=(list --sysroot "$FIXTURES/centriq" l2cache)
	survives 0 2 "$(same "${args[@]}")" "${args[@]}"
}

@test "list --search, in a mapped index" {
	"$BUILD/compile-tables" "$FIXTURES/tables" >index
	local args=(list --tables "$PWD/index" --model tiny --search widget)
	survives 0 2 "$(same "${args[@]}")" "${args[@]}"
}

@test "conflicts, with a folder of tables" {
	local args=(conflicts -j --tables "$FIXTURES/tables" --model tiny widget.turns)
	survives 0 2 "$(same "${args[@]}")" "${args[@]}"
}

@test "list --capture" {
	make_pmu t odd 20 format/a=config:0 events/b=a
	survives 0 2 'diff -r ../t/sys sys' list --sysroot ../t --capture .
}

@test "cpumask" {
	local args=(cpumask -j --sysroot "$FIXTURES/centriq")
	survives 0 2 "$(same "${args[@]}")" "${args[@]}"
}

@test "conflicts" {
	echo dcache-ops,ldrex,tlbi >list
	local args=(conflicts -j --sysroot "$FIXTURES/centriq" "@$PWD/list")
	survives 1 2 "$(same "${args[@]}")" "${args[@]}"
}

@test "stat" {
	needs_perf_events
	survives 0 125 "jq -se 'length == 2' counts" stat -j -o counts -e task-clock,page-faults true
}

@test "stat --vs" {
	needs_perf_events
	# Until it has read --vs, stat fails with its usual status.
	survives 0 '2|125' "jq -e '.rows[0].runs >= 1' counts" stat -j -o counts -e page-faults -r 2 --vs true true
}

@test "ebb-run on the kernel's ring" {
	needs_perf_events
	survives 0 125 'gzip -t p.pb.gz' ebb-run --backend perf -g -o p.pb.gz split 0.01
}

@test "ebb-run on timers" {
	survives 0 125 'jq -e .samples p.json' ebb-run --backend timer -o p.json split 0.01
}

@test "record, attached to a process" {
	needs_perf_events
	split 120 >/dev/null 3>&- &
	server=$!
	# A profile that lacks the hot function must say why.
	survives 0 125 "jq -e '.functions[0].name // \"\" | test(\"heavy|light\")' p.json ||
		jq -e '.samples < 5 or .warnings != []' p.json" \
		record --all-user -g -o p.json -p "$server" --timeout 20
}

@test "record --wall" {
	needs_kernel kernel
	survives 0 125 'gzip -t pmutool.pb.gz' record --wall --all-user --call-graph fp sleep 0.01
}

@test "report" {
	pmutool ebb-run --backend timer -g -o in.pb.gz split 0.05 2>/dev/null
	pmutool report -o expected.svg in.pb.gz
	survives 0 2 'cmp ../expected.svg out.svg' report -o out.svg ../in.pb.gz
}

@test "report on perf.data" {
	local args=(report -j "$ROOT/tests/fuzz/corpus/perf-data/zstd")
	# A file that cannot be read costs its names, and the report says so.
	few=1 survives 0 2 "jq -e '.samples == $(pmutool "${args[@]}" | jq .samples)' ../out" "${args[@]}"
}

@test "report --waits" {
	local args=(report --waits "$ROOT/tests/fuzz/corpus/pprof/waits")
	few=1 survives 0 2 "$(same "${args[@]}")" "${args[@]}"
}

@test "report --tui leaves the terminal as it was" {
	needs script
	cat >on-terminal <<-'END'
		#!/bin/bash
		# Types the keys at the command, and gives status 99 if the terminal's modes have changed.
		exec 7<>../keys
		printf 'j\r2i?q' >&7
		TERM=xterm script -qec "stty -icanon -echo rows 24 cols 80
			modes=\$(stty -g); ${*@Q} 2>../tui-err; status=\$?
			[ \$modes = \$(stty -g) ] && exit \$status || exit 99" /dev/null <&7
		status=$?
		cat ../tui-err >&2
		exit $status
	END
	chmod +x on-terminal
	mkfifo keys
	few=1 around=$PWD/on-terminal survives 0 2 : report --tui "$ROOT/tests/fuzz/corpus/pprof/ours"
}

@test "top --stdio" {
	needs_perf_events
	few=1 survives 0 125 'gzip -t p.pb.gz' top --stdio --all-user -g -I 100 -o p.pb.gz deeds spin=5 sleep=110
}

@test "record with a metric and data addresses" {
	needs_perf_events
	few=1 survives 0 125 "jq -e '.metrics.minor.value == 1 or .warnings != []' p.json" \
		record -d --all-user -c 1 -e page-faults --metric minor=minor-faults/page-faults \
		-o p.json deeds faults=50
}

@test "record --switch-output" {
	needs_perf_events
	few=1 survives 0 125 'gzip -t p*.pb.gz </dev/null' \
		record --all-user --switch-output 100ms -o p.pb.gz deeds spin=5 sleep=120
}

@test "record, with Python's frames" {
	needs_perf_events
	needs /usr/bin/python3
	few=1 survives 0 125 'jq -e .samples p.json' record --all-user -g --backend perf -o p.json \
		/usr/bin/python3 -S "$ROOT/tests/programs/pythonic.py" split 0.02
}

@test "stat and record with --descendants" {
	needs_perf_events
	brood server 2 >/dev/null 3>&- &
	server=$!
	await test -e ready
	few=1 survives 0 125 "jq -se 'length == 1' counts" \
		stat -j -o counts -e task-clock -p "$server" --descendants --timeout 10
	cd ..
	few=1 survives 0 125 'jq -e .samples p.json' \
		record --all-user -o p.json -p "$server" --descendants --timeout 10
}

# has_calls REGION CALLS: a check that the count is right, or that pmutool has said otherwise.
has_calls() {
	echo "jq -se 'map(select(.region == \"$1\").calls) == [$2]' counts ||
		grep -q 'warning\\|not seen to run' ../err"
}

@test "stat --regions" {
	needs_perf_events
	few=1 survives 0 125 "$(has_calls step 30)" stat -j -o counts -e page-faults:u --regions regions faults
}

@test "stat --function, by the agent" {
	needs_perf_events
	few=1 survives 0 125 "$(has_calls outer 5)" \
		stat -j -o counts -e page-faults:u --function-by agent --function outer probed calls
}

@test "stat --function, by probes" {
	needs_kernel probes
	few=1 survives 0 125 "$(has_calls outer 5)" \
		stat -j -o counts -e page-faults:u --function-by probe --function outer probed calls
}

@test "stat --per-thread" {
	needs_perf_events
	few=1 survives 0 125 "jq -se 'map(select(.thread)) | length == 2' counts || grep -q warning ../err" \
		stat -j -o counts -e page-faults:u --per-thread deeds thread= faults=5
}
