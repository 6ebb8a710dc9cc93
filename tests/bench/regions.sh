#!/usr/bin/env bash
# What a region's begin and end cost on an emulated POWER9, and what memory regions take here.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

"$ROOT/tests/vm/run" power9 --with libpapi7.0 --timeout 900 \
	--file "$ROOT/tests/bench/guest/pair-cost.sh" -- sh pair-cost.sh >costs

cost() {
	awk -v name="$1" '$1 == name { print $2 }' costs
}

figure "a pair under EBB, four events: instructions" "$(cost ebb)" at-most 200
figure "the same, against the goal" "$(cost ebb)" at-most 100
figure "with a name of 23 bytes" "$(cost long)" at-most 200
figure "two PAPI_read calls" "$(cost papi)"
figure "PAPI / EBB" "$(ratio "$(cost papi)" "$(cost ebb)")" at-least 25
figure "a pair through read(), one software event" "$(cost read)"
figure "a pair without pmutool" "$(cost alone)" at-most 10

peak() {
	peak_kib pmutool stat --regions -e page-faults -j -o rows regions "$@"
}

figure "peak memory, a million calls / a thousand" "$(ratio "$(peak pairs 1000000)" "$(peak pairs 1000)")" at-most 1.1
figure "peak KiB for each of 4,000 regions" "$(ratio "$(($(peak many 4000) - $(peak many 1)))" 4000)"
