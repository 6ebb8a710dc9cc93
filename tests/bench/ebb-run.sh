#!/usr/bin/env bash
# ebb-run beside perf on this machine: the wait for a report, and how much the program is slowed.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

# perf would otherwise fill the user's own cache of build IDs.
export HOME=$PWD

ours='pmutool ebb-run split 0.25'
peer() {
	echo "sh -c 'perf record -o perf.data $* split 0.25 && perf report -i perf.data --stdio'"
}

figure "launch to report, 0.25 s program: ours / perf" \
	"$(RUNS=3 ROUNDS=3 time_ratio "$ours" "$(peer)")" at-most 0.35
figure "the same, with perf's --no-bpf-event -B -N" \
	"$(RUNS=3 ROUNDS=3 time_ratio "$ours" "$(peer --no-bpf-event -B -N)")" at-most 0.999
for backend in perf timer; do
	figure "ebb-run --backend $backend true, in ms" "$(RUNS=30 seconds \
		pmutool ebb-run --backend $backend true | awk '{ printf "%.1f", $1 * 1000 }')"
done

# The program times its own fixed work.
slowdown() {
	local round
	for ((round = 0; round < 11; round++)); do
		ratio "$(pmutool ebb-run --backend perf -F 4000 -o /dev/null steps 300000000)" \
			"$(perf record -q --no-bpf-event -B -N -F 4000 -o perf.data steps 300000000)"
	done | median | awk '{ printf "%.2f", $1 }'
}
figure "the program's CPU time at 4000 Hz: under ours / under perf" "$(slowdown)" at-most 1.00
