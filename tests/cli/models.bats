#!/usr/bin/env bats
# Which model a PMU gets, the models of Arm's PMUv3 and Centriq's L3, and equivalent codes.
load common

# plan FILTER ARG...
plan() {
	pmutool conflicts -j "${@:2}" | jq -c ".pmus[0] | $1"
}

# The number of buckets, if that is proved least, and the equivalent codes that are used.
recoded() {
	plan '[(select(.optimal).buckets | length), .events[].equivalents[]?]' "$@"
}

# arm_tree IMPLEMENTER PART
arm_tree() {
	make_pmu t armv8_pmuv3_0 10 cpus=0 format/event=config:0-15 format/long=config1:0
	put t/proc/cpuinfo "$(printf 'processor\t: 0\nCPU implementer\t: %s\nCPU variant\t: 0x1\nCPU part\t: %s\nCPU revision\t: 0' "$@")"
}

@test "an Arm core's id gives its number of counters, or no model" {
	arm_tree 0x41 0xd0c
	equal "$(plan '[.model, .conflicts[].resource]' --sysroot t r{1..7})" '["pmuv3","7 events, 6 counters"]'
	equal "$(plan '.buckets | length' --sysroot t r{1..6} cycles)" 1
	equal "$(plan '.buckets | length' --sysroot t r{1..6} r11 cycles:u)" 2
	arm_tree 0x48 0xd01
	equal "$(plan '[.model, .conflicts[].resource]' --sysroot t r{21..33})" '["pmuv3-12","13 events, 12 counters"]'
	arm_tree 0x51 0xc00
	equal "$(plan '[.model, .method]' --sysroot t r1 r2)" '[null,"unknown"]'
}

@test "a long Arm event takes a pair of counters, before Armv8.5" {
	arm_tree 0x41 0xd0c
	equal "$(plan '[.conflicts[].resource]' --sysroot t armv8_pmuv3_0/event={1..4},long/)" \
		'["4 events (4 on a pair of counters), 6 counters"]'
	equal "$(plan '.buckets | length' --sysroot t armv8_pmuv3_0/event={1,2,3,0x11},long/)" 1
	arm_tree 0x41 0xd4f
	equal "$(plan '.buckets | length' --sysroot t armv8_pmuv3_0/event={1..6},long/)" 1
	contains "$(plan '.events[0].reason' --model pmuv3 r1e)" CHAIN
}

@test "an Arm table's name plans by its core's model" {
	equal "$(plan '[.model, .optimal]' --tables "$FIXTURES/tables" --model small gear_shifts r{1..6})" '["pmuv3",true]'
}

@test "each slice of Centriq's L3 has 8 counters, and lc takes two" {
	make_pmu t l3cache_1_11 20 cpumask=0 format/event=config:0-7 format/lc=config:32
	equal "$(plan '[.model, .conflicts[].resource]' --sysroot t l3cache/event={1..9}/)" '["centriq-l3","9 events, 8 counters"]'
	equal "$(plan '[.buckets[] | length]' --model centriq-l3 l3cache/event={1..5},lc/)" '[4,1]'
	run -2 pmutool conflicts --model centriq-l3 read-miss:u
	contains "$output" 'L3 PMU cannot filter'
	contains "$(pmutool conflicts --model centriq-l3 l3cache/config=0x121/ 2>&1)" 'counts the same as 0x21'
}

@test "a POWER11 has its own model, or the generic driver's" {
	cp -r "$FIXTURES/power10" t
	equal "$(plan .model --sysroot t cycles)" '"power10"'
	sed -i 's/pvr 0080/pvr 0082/' t/proc/cpuinfo
	equal "$(plan .model --sysroot t cycles)" '"power11"'
	make_pmu t cpu 4 format/event=config:0-19
	equal "$(plan '[.model, .conflicts[].resource]' --sysroot t branch-misses cache-misses)" '["isav3","PMC4"]'
}

@test "beside a companion, the planner changes the codes that the kernel will not" {
	equal "$(recoded --model power9 r16880 r400fa r200f4)" '[1,"0x500fa"]'
	equal "$(pmutool conflicts --model power9 --emit perf r16880 r400fa)" '{r46880,r16880,r500fa}'
	contains "$(pmutool conflicts --model power9 r16880 r400fa | xargs)" 'equivalent one: r400fa as r500fa'
}

@test "cycles and instructions fit by any of their codes" {
	equal "$(recoded --model power9 '{r1001e,r10002}')" '[1,"0x2"]'
	equal "$(recoded --model power10 '{r100f0,r100fe}')" '[1,"0x2"]'
	equal "$(recoded --model power10 r100f0 r100fe r{1..4}0004)" '[1,"0x600f4","0x500fa"]'
}

@test "POWER10's data source events move to any PMC" {
	equal "$(recoded --model power10 r{034,1034,9404,d404}0000001c040 | jq '[.[0], length]' | xargs)" '[ 1, 4 ]'
	equal "$(recoded --model power10 r20004 r200fe)" '[1,"0x3c0000000c040"]'
	equal "$(recoded --model power9 r1c040 r1c042)" '[2]'
}

@test "no code changes where the kernel can fit the typed ones, or where the count would" {
	equal "$(recoded --model power9 r400fa r40004)" '[1]'
	equal "$(recoded --model power10 --per-task r200f4 r20004)" '[1,"0x600f4"]'
	# CPU-wide, PMC6 counts while a POWER10 idles, and 0x200f4 does not.
	equal "$(recoded --model power10 r200f4 r20004)" '[2]'
	equal "$(recoded --model isav3 r1001e r10004)" '[2]'
}

@test "a table's run cycles and instructions take PMC6 and PMC5, where they count the same" {
	put own/powerpc/mapfile.csv '0x00(4e|80)[[:xdigit:]]{4},1,mine,core'
	put own/powerpc/mine/run.json '[{"EventName": "CYC", "EventCode": "0x200f4"}, {"EventName": "INST", "EventCode": "0x400fa"}]'
	export PMUTOOL_TABLES=own
	equal "$(recoded --model power9 CYC INST)" '[1,"0x600f4","0x500fa"]'
	equal "$(recoded --model power9 CYC:u CYC:k)" '[1,"0x600f4"]'
	equal "$(recoded --model power10 --per-task CYC INST)" '[1,"0x600f4","0x500fa"]'
	equal "$(recoded --model power10 CYC INST)" '[1]'
	equal "$(recoded --model power9 CYC:D)" '[1]'
	equal "$(recoded --model power9 r200f4)" '[1]'
}

@test "a pinned event keeps its code" {
	equal "$(recoded --model power10 r100f0:D r100fe)" '[1,"0x2"]'
	run -2 pmutool conflicts --model power10 r100f0:D r10004
	contains "$output" PMC1 'never gives way'
}
