#!/usr/bin/env bats
# The guests' harness, as far as it needs no guest. tests/vm/checks/run.bats has the rest.
# shellcheck disable=SC2016

load common

tap() {
	cat >file.sh
	env -u VM_QEMU sh "$ROOT/tests/vm/guest/tap.sh" file.sh
}

# tally STRICT STATUS LINE...
tally() {
	printf '%s\n' '# run: sample' "${@:3}" "# status: $2" |
		awk -v strict="$1" -f "$ROOT/tests/vm/guest/tally.awk"
}

@test "run refuses bad arguments before it fetches anything" {
	export XDG_CACHE_HOME=$PWD/cache
	local line
	while read -r line; do
		# shellcheck disable=SC2086
		run -125 "$ROOT/tests/vm/run" ${line%%: *}
		contains "$output" "${line#*: }"
	done <<-EOF
		power7 -- true: unknown machine
		power9 --: no command
		power9 ls -l: put -- before
		power9 --file absent -- true: cannot read 'absent'
		power9 --timeout soon -- true: takes a number
		power9 --with ../x -- true: not a Debian package name
		power9 --l2-counters 4 -- true: has no L2 PMU
		centriq --l2-counters 9 -- true: from 1 to 8
		centriq --kernel 5.10 -- true: 6.1 or 6.12
	EOF
	[[ ! -e cache ]]
}

@test "assertions pass what holds, and nothing else" {
	run -1 tap <<-'EOF'
		early() { false; true; }
		check a near 101 100 1%
		check b near 99 100 1
		check c at_least 10 9
		check d match "one two" ^one
		check e near 102 100 1%
		check f near "" 0 1
		check g at_most "<not counted>" 5
		check h at_least 9 10
		check i equal 1 01
		check j no_match text x
		check k early
	EOF
	equal "$(sed -n 's/^ok [0-9]* - //p' <<<"$output" | xargs)" "a b c d"
	equal "$(grep -c '^not ok' <<<"$output") ${lines[-1]}" "7 1..11"
}

@test "outside a guest, checks that need one skip with the reason" {
	run -0 tap <<-'EOF'
		check a requires model
		check b requires hotplug
		check c requires sysctl
		check d requires no-such-program
	EOF
	contains "$output" "a # SKIP needs the register model" "b # SKIP takes CPUs offline" \
		"c # SKIP changes a sysctl" "d # SKIP needs the program no-such-program"
}

@test "EBB checks skip on other machines than POWER, and under a QEMU that breaks it" {
	echo 'check a requires ebb' >file.sh
	put bin/uname $'#!/bin/sh\necho "$MACHINE"'
	chmod +x bin/uname
	export PATH=$PWD/bin:$PATH MACHINE=ppc64le
	MACHINE=aarch64 VM_QEMU=7.2 run -0 sh "$ROOT/tests/vm/guest/tap.sh" file.sh
	contains "$output" "SKIP EBB is POWER's"
	VM_QEMU=10.0 run -0 sh "$ROOT/tests/vm/guest/tap.sh" file.sh
	contains "$output" "SKIP QEMU 10.0"
	VM_QEMU=7.2 run -0 sh "$ROOT/tests/vm/guest/tap.sh" file.sh
	lacks "$output" SKIP
}

@test "a run that is cut short, crashes or checks nothing is a failure" {
	run -0 tally 0 0 'ok 1 - a' 1..1
	run -1 tally 0 1 'not ok 1 - a' 1..1
	run -1 tally 0 0 'ok 1 - a'
	contains "$output" "not ok 2 - sample: stopped after 1"
	run -1 tally 0 125 'ok 1 - a' 1..1
	run -1 tally 0 0 1..0
}

@test "a skip is a failure only where that is asked for" {
	run -0 tally 0 0 'ok 1 - a # SKIP why' 1..1
	run -1 tally 1 0 'ok 1 - a # SKIP why' 1..1
	contains "$output" "not ok 1 - sample: a: may not skip in CI: why"
}

@test "the second reading of formulas calls only a true value right" {
	run -0 awk -v seconds=2 -v rate_of=true -f "$ROOT/tests/support/formulas.awk" <<-'EOF'
		0 0x1 - 30 0 0
		event cpu/a-b/ 0x1
		formula rate 1 cpu@a\-b@ / duration_time
		formula mixed 10 (1 - 2 - 3 * -rate if rate > 29 else 0) + min(rate, 1)
		formula never 1 rate / (rate - 30)
		formula absent 1 no_such_event + 1
		got mixed 905
		got mixed 910
		got rate null
		got never null
		got never 0
		got absent null
	EOF
	equal "$(cut -d ' ' -f 1 <<<"$output" | xargs)" 'right wrong wrong undefined wrong unknown'
}
