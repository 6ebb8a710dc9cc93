#!/usr/bin/env bats
# tests/vm/run and check-native themselves, seen from the host.
# shellcheck disable=SC2016,SC2154

load ../../cli/common

VM=$(realpath "$BATS_TEST_DIRNAME/..")

@test "arguments, files, both outputs and the status pass through untouched" {
	mkdir temporary
	head -c 50000 /dev/urandom >'odd name'
	local words=("it's" '$HOME' '' $'two\nlines' '\n *') status=0
	TMPDIR=$PWD/temporary "$VM/run" power8 --file 'odd name' -- \
		sh -c 'sleep 9999 & cat odd*; printf "<%s>" "$@" >&2; exit 42' sh "${words[@]}" \
		>out 2>err || status=$?
	equal "$status" 42
	cmp out 'odd name'
	equal "$(grep -v '^run: preparing' err)" "$(printf '<%s>' "${words[@]}")"
	equal "$(ls temporary)" ""
}

@test "a panic is a failure, and the output so far is kept" {
	run -125 "$VM/run" power9 -- sh -c 'echo before; sleep 1; echo c >/proc/sysrq-trigger'
	contains "$output" before "Kernel panic" "power9 crashed"
}

@test "a time-out is a failure" {
	run -124 "$VM/run" power9 --timeout 1 -- sh -c 'while :; do :; done'
	contains "$output" "did not finish in 1 s"
}

@test "check-native knows a Centriq, runs what applies and skips the rest" {
	run -0 "$VM/run" centriq --kernel 6.12 --file "$VM" -- \
		env O=/opt/pmutool vm/check-native percpu
	contains "$output" "checked as: centriq arm64" "percpu: each CPU's copy holds its own number"$'\n' \
		"# SKIP takes CPUs offline" "# SKIP changes a sysctl" " 0 failed"
}

@test "on a POWER, it holds the planner and EBB to the machine" {
	run -0 "$VM/run" power10 --file "${VM%/vm}" -- \
		env O=/opt/pmutool tests/vm/check-native planner-power ebb-run
	contains "$output" "checked as: power10" "and every bucket runs"$'\n' \
		"any of PMC1-4 can trigger"$'\n' " 0 failed"
}

# The guest's id is changed to that of a processor with no model, for pmutool and the script alike.
@test "on an Intel with no model, it plans by probing, and slots still leads" {
	run -0 "$VM/run" icelake --watchdog on --file "$VM" -- sh -ec '
		sed "/^model\t/s/106/250/" /proc/cpuinfo >cpuinfo
		mount --bind cpuinfo /proc/cpuinfo
		O=/opt/pmutool vm/check-native planner-x86'
	contains "$output" "checked as: x86" "# SKIP no model has this processor's id" \
		"slots leads, wherever it is typed"$'\n' "to a probed plan too"$'\n' " 0 failed"
}
