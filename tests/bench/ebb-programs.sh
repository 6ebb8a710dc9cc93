#!/usr/bin/env bash
# What one sample of a real program costs, in instructions of an emulated POWER9.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

# cost WAY COLUMN: 3 is in the program, and 4 is in all.
cost() {
	awk -v way="$1" -v column="$2" '$2 == way { print $column }' costs
}

# The bounds in the program are what release 1.1 took, flat and with stacks.
while read -r program bounds; do
	"$ROOT/tests/vm/run" power9 --with linux-perf,python3,xz-utils --timeout 1500 \
		--file "$ROOT/tests/bench/guest/program-cost.sh" -- \
		sh program-cost.sh "$program" flat stacks python flat-timed stacks-timed perf-flat perf-stacks \
		>costs </dev/null
	if [[ $program == python3 ]]; then
		figure "python3, with its own frames: EBB, in the program" "$(cost python 3)"
		figure "python3, with its own frames: EBB, up to the saved profile" "$(cost python 4)"
	fi
	for way in flat stacks; do
		figure "$program, $way: EBB, in the program" "$(cost $way 3)" at-most "${bounds%% *}"
		figure "$program, $way: perf, in the program" "$(cost perf-$way 3)"
		figure "$program, $way: EBB, up to the saved profile" "$(cost $way 4)"
		figure "$program, $way: perf record and perf report" "$(cost perf-$way 4)"
		figure "$program, $way: EBB / perf, in all" "$(ratio "$(cost $way 4)" "$(cost perf-$way 4)")" at-most 0.1
		figure "$program, $way: with --timeline / without, in the program" \
			"$(ratio "$(cost $way-timed 3)" "$(cost $way 3)")" at-most 1.2
		figure "$program, $way: with --timeline, up to the saved profile" "$(cost $way-timed 4)"
		bounds=${bounds#* }
	done
done <<'END'
python3 68.5 500
xz 42.3 301
END
