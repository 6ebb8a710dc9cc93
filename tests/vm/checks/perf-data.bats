#!/usr/bin/env bats
# A guest's perf.data, read on the host with the guest's programs.

load ../../cli/common

VM=$(realpath "$BATS_TEST_DIRNAME/..")

# stacks_are_right MACHINE HOW...: for each of perf's ways to record stacks.
stacks_are_right() {
	local how
	# shellcheck disable=SC2016 # The guest's shell expands it.
	"$VM/run" "$1" --with linux-perf -- sh -ec 'for how; do
			perf record -q --no-bpf-event -N -e cpu-clock:u -c 400009 --call-graph $how -o $how.data \
				calls 30 leaf recursive library realigned
		done
		mkdir guest && cp "$TEST_BIN/calls" "$TEST_BIN/libcalls.so" /lib/*/libc.so.6 guest
		tar c ./*.data guest' sh "${@:2}" | tar x
	for how in "${@:2}"; do
		"$VM/../support/same-as-perf.sh" "$how.data"
		pmutool report --symfs guest --no-inline -o out.folded "$how.data"
		# POWER's kernel leaves out the caller of a function that is about to return.
		[[ $how == fp ]] || lacks "$(<out.folded)" '[unknown]'
		grep -vE ';\[unknown\];[a-z_]+ [0-9]+$' out.folded >known.folded
		"$VM/../programs/calls-check" known.folded long_leaf library_leaf callback
	done
}

@test "POWER's call chains and copied stacks are unwound on the host" {
	stacks_are_right power9 fp dwarf,4096
}

@test "arm64's copied stacks are unwound on the host" {
	stacks_are_right arm64 dwarf,4096
}
