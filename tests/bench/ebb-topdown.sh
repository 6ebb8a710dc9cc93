#!/usr/bin/env bash
# How much record --topdown slows a program at the default rate, in emulated POWER machines.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

# The program times a second of fixed work, in the CPU time of its thread. Each line is one run.
for machine in power9 power10; do
	# shellcheck disable=SC2016 # The guest expands it.
	"$ROOT/tests/vm/run" $machine --timeout 900 -- sh -ec '
		for _ in 1 2 3; do
			echo alone $(steps 1000000000)
			echo topdown $(pmutool record --topdown -o out.json steps 1000000000 2>/dev/null)
			grep -q "\"backend\":\"ebb\"" out.json
		done
		echo stacks $(pmutool record --topdown -g -o out.json steps 1000000000 2 2>/dev/null)' >runs

	alone=$(awk '$1 == "alone" { print $2 }' runs | median)
	slowdown() {
		awk -v way="$1" -v alone="$alone" '$1 == way { printf "%.3f\n", 100 * ($2 / alone - 1) }' runs |
			median
	}
	figure "$machine: record --topdown slows the program, in %" "$(slowdown topdown)" at-most 0.5
	figure "$machine: the same with -g" "$(slowdown stacks)"
done
