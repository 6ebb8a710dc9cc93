#!/usr/bin/env bash
# What one sample costs, in instructions of an emulated POWER9.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

"$ROOT/tests/vm/run" power9 --with linux-perf --timeout 900 \
	--file "$ROOT/tests/bench/guest/sample-cost.sh" -- sh sample-cost.sh >costs

# cost NAME COLUMN
cost() {
	awk -v name="$1" -v column="$2" '$1 == name { print $column }' costs
}

figure "EBB, flat: instructions a sample in the program" "$(cost ebb 2)" at-most 70
figure "EBB, flat: with the launcher's work" "$(cost ebb 3)" at-most 60
figure "EBB with five frames: in the program" "$(cost ebb-stacks 2)"
figure "EBB with five frames: with the launcher's work" "$(cost ebb-stacks 3)" at-most 400
figure "the same with --timeline, where no repeats are added up" "$(cost ebb-timeline 3)"
figure "EBB with two events: with the launcher's work" "$(cost ebb-events 3)" at-most 400
figure "EBB, a sample and its window: in the program" "$(cost ebb-own 2)"
figure "EBB, a sample and its window: with the launcher's work" "$(cost ebb-own 3)"
figure "the widest spread of EBB's figures over three rounds, in %" \
	"$(awk '/^ebb/ && $4 > most { most = $4 } END { print most + 0 }' costs)" at-most 5
figure "perf back end: with the launcher's work" "$(cost perf 3)"
figure "perf record, without its report" "$(cost perf-record 3)"
figure "perf record -g, without its report" "$(cost perf-record-stacks 3)"
figure "perf back end / EBB" "$(ratio "$(cost perf 3)" "$(cost ebb 3)")" at-least 15
figure "perf record / EBB" "$(ratio "$(cost perf-record 3)" "$(cost ebb 3)")" at-least 15
figure "perf record -g / EBB with five frames" \
	"$(ratio "$(cost perf-record-stacks 3)" "$(cost ebb-stacks 3)")" at-least 10
