#!/usr/bin/env bash
# How much record --topdown slows a program on Intel's driver, in an emulated Ice Lake, beside perf.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

"$ROOT/tests/vm/run" icelake --with linux-perf --timeout 900 \
	--file "$ROOT/tests/bench/guest/topdown-cost.sh" -- sh topdown-cost.sh >costs

# typical PROFILER COLUMN
typical() {
	awk -v name="$1" -v column="$2" '$1 == name { print $column }' costs | median
}

# slowdown PROFILER COLUMN: in percent.
slowdown() {
	awk -v with="$(typical "$1" "$2")" -v without="$(typical none "$2")" \
		'BEGIN { printf "%.3f\n", 100 * (with / without - 1) }'
}

# compare TITLE COLUMN
compare() {
	local ours theirs
	ours=$(slowdown pmutool "$2") theirs=$(slowdown perf "$2")
	figure "$1, in %" "$ours"
	figure "perf record's, with the same events" "$theirs"
	figure "record's / perf's, for as many samples" \
		"$(ratio "$(ratio "$ours" "$theirs")" "$samples")" at-most 1
}

samples=$(ratio "$(typical pmutool 4)" "$(typical perf 4)")
figure "icelake, record --topdown: its samples / perf's" "$samples"
compare "the growth of the program's CPU time" 3
compare "of its elapsed time, with the recorder on its CPU" 2
