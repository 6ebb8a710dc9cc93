#!/usr/bin/env bats
# Programs built with a sanitizer, which watches the agent's calls as well as the program's.
# gcc's runtimes are libraries that load after the agent, and clang's are in the program, before it.
load common
load ../support/harmless.sh

export BURN=0.05 TSAN_OPTIONS=atexit_sleep_ms=0

# unharmed SANITIZER
unharmed() {
	local compiler command=(./checked ./first.so ./second.so)
	echo 'int one;' | cc -shared -fPIC -o first.so -xc -
	cp first.so second.so
	for compiler in gcc clang; do
		needs_sanitizer "$compiler" "$1"
		"$compiler" -D_GNU_SOURCE -I"$ROOT" -I"$ROOT/lib" "-fsanitize=$1" -pthread -o checked \
			"$ROOT/tests/programs/sanitized.c" -ldl
		"${command[@]}"
		BACKEND=timer RATE=-g harmless "${command[@]}"
		sampled spin
		needs_perf_events
		run -0 pmutool stat --regions -j -o rows -e page-faults "${command[@]}"
		equal "$output" ''
		equal "$(jq 'select(.region == "work").calls' rows)" 32
	done
}

@test "AddressSanitizer's program is sampled and counted, and not harmed" {
	unharmed address
}

@test "so is LeakSanitizer's, which calls the agent before malloc works" {
	unharmed leak
}

@test "so is ThreadSanitizer's, through new threads, a fork and dlopen" {
	unharmed thread
}
