#!/usr/bin/env bats
# The Intel and AMD models, away from their machines. tests/vm/checks holds them to the drivers.
load common

# first FILTER: of the first PMU in the last output.
first() {
	jq -c ".pmus[0] | $1" <<<"$output"
}

# over MODEL RESOURCE EVENT...: the events conflict over that, and fit without the last.
over() {
	run -1 pmutool conflicts -j --model "$1" "${@:3}"
	equal "$(first '[.optimal, (.buckets | length), .conflicts[0].resource]')" "[true,2,\"$2\"]"
	run -0 pmutool conflicts --model "$1" "${@:3:$#-3}"
}

# tree GUEST: a copy of its captured tree, in the folder of that name.
tree() {
	cp -r "$FIXTURES/$1" .
}

@test "a captured machine gets its model by its CPU id" {
	local pair
	for pair in skylake:skylakex icelake:icelakex sapphirerapids:sapphirerapids zen3:amdzen3 \
		alderlake:alderlake,alderlake; do
		run -0 pmutool conflicts -j --sysroot "$FIXTURES/${pair%:*}" cycles instructions
		equal "$(jq -r '[.pmus[].model] | join(",")' <<<"$output")" "${pair#*:}"
	done
}

@test "a later stepping of Skylake-SP is Cascade Lake" {
	tree skylake
	sed -i '/^stepping/s/4/7/' skylake/proc/cpuinfo
	run -0 pmutool conflicts -j --sysroot skylake cycles instructions
	equal "$(first .model)" '"cascadelakex"'
}

@test "an unknown processor is left to probing" {
	tree icelake
	sed -i '/^model\t/s/106/250/' icelake/proc/cpuinfo
	run pmutool conflicts -j --sysroot icelake cycles instructions
	equal "$(first '[.method, .model]')" '["unknown",null]'
}

@test "each conflict over counters names them" {
	over skylakex "7 events, 6 counters: general 0-3 and fixed 0-1" \
		cycles cycles:u instructions instructions:u cycles:k instructions:k cycles:uh
	over icelakex "5 events, 4 counters: general 0-3" r1d1 r2d1 r4d1 r8d1 L1-dcache-loads
	over icelakex "9 events, 8 counters: general 0-7" r{1..9}c4
	over icelakex "fixed 2" ref-cycles:u ref-cycles:k
	over sapphirerapids "counter 0" r4a4 r8a4
	over amdzen3 "7 events, 6 counters" r{1..7}c4
	over amdzen3 "4 events (3 on a pair of counters), 6 counters" r103 r203 r403 cycles
}

@test "a filter keeps an event off its fixed counter" {
	run -0 pmutool conflicts --model icelakex r{1..8}c4 r3c
	run -1 pmutool conflicts --model icelakex r{1..8}c4 cpu/event=0x3c,cmask=1/
}

@test "each conflict over a register names it, and equal values share one" {
	over icelakex "3 values, 2 off-core response registers" LLC-loads LLC-loads:u LLC-stores node-loads
	over skylakex "the front-end register must agree" cpu/event=0xc6,umask=1,frontend=0x1{1,2}/
	over sapphirerapids "the load-latency register must agree" cpu/event=0xcd,umask=1,ldlat={4,8}/
}

@test "the NMI watchdog takes a counter, and the plan says how to free it" {
	tree zen3
	tree icelake
	run -0 pmutool conflicts --sysroot zen3 r{1..6}c4
	run -0 pmutool conflicts --sysroot icelake r{1..8}c4 cycles
	echo 1 | tee {zen3,icelake}/proc/sys/kernel/nmi_watchdog
	run -1 pmutool conflicts --sysroot zen3 r{1..6}c4
	contains "$output" "6 events, 5 counters" kernel.nmi_watchdog=0
	run -1 pmutool conflicts --sysroot icelake r{1..8}c4 cycles
	run -0 pmutool conflicts --sysroot icelake r{1..8}c4 instructions
}

@test "slots leads its group, and is added if need be" {
	run -0 pmutool conflicts -j --model icelakex '{cycles,topdown-retiring,slots}'
	equal "$(first .buckets)" '[["slots","topdown-retiring","cycles"]]'
	run -0 pmutool conflicts --model icelakex cycles topdown-retiring
	contains "$output" +slots "only in a group that slots leads"
	run -0 pmutool conflicts --model icelakex --emit perf cycles topdown-retiring
	matches "$output" '^\{(r400|cpu/[^/]*0x400/),'
}

@test "top-down events with different modifiers each get a slots of their own" {
	run -1 pmutool conflicts -j --model icelakex topdown-retiring:u topdown-fe-bound:k
	equal "$(first '.buckets | map(.[0])')" '["cpu/slots/u","cpu/slots/k"]'
}

@test "what the driver would refuse is refused or left out, with the cause" {
	run -2 pmutool conflicts --model icelakex cpu/topdown-retiring,cmask=1/
	contains "$output" "take no filter"
	run -1 pmutool conflicts --model icelakex cpu/event=0xc6,umask=1,frontend=0x8/ cycles
	contains "$output" "0x8, which Linux reserves"
	run -1 pmutool conflicts --model amdzen3 LLC-loads cycles
	contains "$output" "has no such event"
}
