#!/usr/bin/env bash
# The slowing of a program by call stacks, aggregation and merging.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"

# own_time PREFIX...: how long a fixed amount of work takes, as the program's shell sees it.
own_time() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	"$@" bash -c 'TIMEFORMAT=%R; { time xz -6 -T1 -c numbers >/dev/null; } 2>own' >/dev/null 2>&1
	cat own
}

# slowed OUR_OPTIONS PERF_OPTIONS: the two take turns to go first.
slowed() {
	local round ours theirs
	# shellcheck disable=SC2086 # They are lists.
	for ((round = 0; round < 3 * ${ROUNDS:-5}; round++)); do
		((round % 2)) || ours=$(own_time pmutool ebb-run --backend perf $1 --)
		theirs=$(own_time perf record -q --no-bpf-event -B -N -o perf.data $2 --)
		((round % 2 == 0)) || ours=$(own_time pmutool ebb-run --backend perf $1 --)
		ratio "$ours" "$theirs"
	done | median
}

rate() {
	for _ in 1 2 3 4 5; do aggregate "$@"; done | median
}

if perf record -q --no-bpf-event -B -N -o probe.data true 2>/dev/null; then
	seq 200000 >numbers
	figure "xz's own time with -g at 1 kHz / under perf's dwarf mode" \
		"$(slowed '-F 1000 -g' '-F 1000 --call-graph dwarf')" at-most 1
else
	echo "no comparison with perf: it is missing, or may not record here"
fi

figure "10M flat samples, 2,000 addresses, 4 threads (M/s)" "$(rate flat 10000000 2000)" at-least 5
figure "10M samples of 10,000 stacks of 16 frames (M/s)" "$(rate stacks 10000000 10000)" at-least 5
small=$(peak_kib aggregate stacks 1000000 10000)
figure "peak memory, 10M samples / 1M of the same stacks" \
	"$(ratio "$(peak_kib aggregate stacks 10000000 10000)" "$small")" at-most 1.1
figure "bytes for each further stack of 16 frames" \
	$((($(peak_kib aggregate stacks 1000000 60000) - small) * 1024 / 50000))
figure "bytes for each further process that samples 8 addresses" \
	$((($(peak_kib aggregate processes 2560000 10000) - $(peak_kib aggregate processes 2560000 1000)) * 1024 / 9000))
figure "peak memory, 2M short processes / 200,000" \
	"$(ratio "$(peak_kib aggregate processes 512000000 2000000)" "$(peak_kib aggregate processes 51200000 200000)")" at-most 1.2

# Each profile has stacks in common with the others, and some of its own.
for ((i = 0; i < 1000; i++)); do
	awk -v own="$i" 'BEGIN {
		for (s = 0; s < 500; s++)
			printf "%d\tmain\ta%d\tb%d\tc%d\t%s\n", s + 1, s % 7, s % 31, s, s < 450 ? "leaf" : "own" own
	}' | make-profile >"$(printf 'rank%03d.pb.gz' "$i")"
done
figure "merging 1,000 profiles of 500 stacks (s)" "$(ratio "$(seconds pmutool report rank*.pb.gz)" 1)"
figure "time for each of 1,000 profiles / for each of 100" "$(ratio \
	"$(time_ratio "pmutool report $(echo rank*.pb.gz)" "pmutool report $(echo rank0*.pb.gz)")" 10)" at-most 1.25
