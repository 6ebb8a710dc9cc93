#!/usr/bin/env bats
# tests/run itself, in a small tree of made-up tests.
# shellcheck disable=SC2016
load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p tests/{cli,unit,fuzz} build/asan/tests/{unit,replay}
	cp "$ROOT"/tests/{run,skips} tests
	echo 'all test-programs unit-tests:' >Makefile
	touch tests/unit/sample.c tests/fuzz/sample.c
	ln -s "$(type -P true)" build/asan/tests/replay/sample
	command_tests passes:true
	printf '#!/bin/sh\necho 1..1; echo ok 1 - passes\n' >build/asan/tests/unit/sample
	chmod +x build/asan/tests/unit/sample
}

# command_tests TITLE:BODY...
command_tests() {
	local entry
	for entry; do
		printf '@%s "%s" {\n%s\n}\n' test "${entry%%:*}" "${entry#*:}"
	done >tests/cli/sample.bats
}

# unit_tests BODY BODY: two tests, named first and second.
unit_tests() {
	cc -I"$ROOT" -I"$ROOT/lib" -o build/asan/tests/unit/sample -xc - -lcmocka <<-EOF
		#include "tests/support/unit.h"
		#include <stdlib.h>
		TEST(first) { $1; }
		TEST(second) { $2; }
		RUN_TESTS(cmocka_unit_test(first), cmocka_unit_test(second))
	EOF
}

# host_suite STATUS CI: with none of our own bats's variables, and without its folder on PATH.
host_suite() {
	run "-$1" env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" TMPDIR="$PWD" CI="$2" tests/run host
}

@test "in CI, a command test may skip only for a listed cause" {
	command_tests 'listed:skip "needs root"' 'detailed:skip "needs a kernel feature: time namespaces"' \
		'missing:skip "perf is not installed"' 'longer:skip "needs root or luck"' silent:skip
	host_suite 0 ''
	contains "$output" '5 skipped' '4 passed, 0 failed'
	host_suite 1 true
	contains "$output" '2 skipped' '4 passed, 3 failed' \
		'not ok - cli/sample: missing: may not skip in CI: perf is not installed' \
		'not ok - cli/sample: longer: may not skip' 'not ok - cli/sample: silent: may not skip'
}

@test "and so may a unit test" {
	unit_tests 'skip_because("needs root")' 'skip_because("too hard")'
	host_suite 0 ''
	contains "$output" '2 skipped'
	host_suite 1 true
	contains "$output" $'\nok - unit/sample: first # SKIP needs root\n' '4 passed, 1 failed' \
		'not ok - unit/sample: second: may not skip in CI: too hard'
	unit_tests '' 'skip()'
	host_suite 1 true
	contains "$output" '5 passed, 1 failed'
}

@test "tests that stop short of their plan fail, though their status is 0" {
	unit_tests '' 'exit(0)'
	host_suite 1 ''
	contains "$output" 'not ok - unit/sample: ended after 1 results, with status 0'
}

@test "a sanitizer's finding is a failure, though a pipeline hides it from the test" {
	needs_sanitizer gcc address
	gcc -w -fsanitize=address -o overflows -xc - <<<'int main(int n) { char bytes[1]; return bytes[n]; }'
	command_tests 'blind:./overflows 2>&1 | true'
	host_suite 1 ''
	contains "$output" $'\nok - cli/sample: blind' 'not ok - cli/sample: a sanitizer found a fault' stack-buffer-overflow
}

@test "CI's script sets CI" {
	put make $'#!/bin/sh\necho "$CI $*"'
	chmod +x make
	equal "$(env -u CI PATH="$PWD:$PATH" "$ROOT/.ci/run")" 'true deps check'
}
