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
figure "EBB, flat: with the launcher's work" "$(cost ebb 3)"
figure "EBB with -g: with the launcher's work" "$(cost ebb-stacks 3)"
figure "perf back end: with the launcher's work" "$(cost perf 3)"
figure "perf record, without its report" "$(cost perf-record 3)"
figure "perf back end / EBB" "$(ratio "$(cost perf 3)" "$(cost ebb 3)")" at-least 15
figure "perf record / EBB" "$(ratio "$(cost perf-record 3)" "$(cost ebb 3)")" at-least 15
