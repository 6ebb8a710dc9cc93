#!/usr/bin/env bats
load common

L2=(--model centriq-l2)
NAMED=cycles,dcache-ops,icache-ops,tlbi,barriers,total-reads,total-writes,total-requests,ldrex,strex,clrex

# first FILTER: of the first PMU in the last output.
first() {
	jq -c ".pmus[0] | $1" <<<"$output"
}

# breakpoints COUNT
breakpoints() {
	seq -s, -f 'mem:0x%g000/8:w' "$1"
}

@test "a conflict is shown with its column, the grid and the shares" {
	run -1 pmutool conflicts "${L2[@]}" -e dcache-ops,ldrex,tlbi
	contains "$output" "3 events, 2 buckets (optimal)" "column 0       dcache-ops, ldrex" \
		"column 0  dcache-ops  ldrex" "100%  tlbi" "50%  dcache-ops, ldrex"
}

@test "events that fit together give status 0" {
	run -0 pmutool conflicts "${L2[@]}" dcache-ops cycles tlbi,tlbi
	contains "$output" "no conflicts"
	lacks "$output" Share
}

@test "JSON holds the buckets, the pairs and the shares" {
	run -1 pmutool conflicts "${L2[@]}" --json -e "$NAMED"
	equal "$(jq .version <<<"$output")" 1
	equal "$(first '[.pmu, .method, .optimal, .lower_bound]')" '["l2cache_0","model",true,2]'
	equal "$(first '[.events[].share]')" '[1,0.5,0.5,0.5,1,1,1,1,0.5,0.5,0.5]'
	equal "$(first '.events[8] | [.event, .config, .config1, .config2]')" \
		'["l2cache_0/ldrex/","0x420","0x0","0x0"]'
	equal "$(first '[.buckets[] | length]')" '[8,3]'
	equal "$(first '.conflicts[0]')" \
		'{"events":["l2cache_0/dcache-ops/","l2cache_0/ldrex/"],"resource":"column 0"}'
	equal "$(first '[.conflicts[].resource]')" '["column 0","column 1","column 2"]'
}

@test "columns three and two deep get a third and a half" {
	run -1 pmutool conflicts "${L2[@]}" dcache-ops ldrex l2cache_0/event=0x430/ icache-ops strex
	contains "$output" "3 buckets (optimal)" "50%  icache-ops, strex" "33.3%  dcache-ops" "6 groups"
}

@test "events come from a file too" {
	printf '# mine\r\nDCACHE-OPS\r\nldrex\r\n' >events
	run -1 pmutool conflicts "${L2[@]}" -j @events
	equal "$(first '.buckets | length')" 2
}

@test "--emit perf pins what is always on, and keeps modifiers and groups" {
	run -1 pmutool conflicts "${L2[@]}" --emit perf -e dcache-ops,ldrex,tlbi,cs:u
	equal "$output" \
		'l2cache_0/tlbi/D,l2cache_0/dcache-ops/,l2cache_0/ldrex/,context-switches:u'
	run -1 pmutool conflicts "${L2[@]}" --emit perf -e '{dcache-ops,tlbi},{ldrex,tlbi},{strex,barriers}:D'
	equal "$output" \
		'{l2cache_0/strex/,l2cache_0/barriers/}:D,{l2cache_0/dcache-ops/,l2cache_0/tlbi/},{l2cache_0/tlbi/,l2cache_0/ldrex/}'
	run -0 pmutool conflicts --model power9 --emit perf -e r16880:u
	equal "$output" '{r46880:u,r16880:u}'
}

@test "a companion is added, and the output says so" {
	run -0 pmutool conflicts --model power9 r16880
	contains "$output" "PMC4  +event=0x46880" companion
	run -0 pmutool conflicts --model power9 -j r16880
	equal "$(first '.buckets')" '[["cpu/event=0x46880/","r16880"]]'
	equal "$(first '[.events[].companion]')" '[null,true]'
}

@test "--per-task frees PMC5 and PMC6" {
	run -1 pmutool conflicts --model power8 r10004 r20004 r30004 r40004 cycles
	contains "$output" "5 events, 4 counters" CPU-wide
	run -0 pmutool conflicts --model power8 --per-task r10004 r20004 r30004 r40004 cycles
	contains "$output" "PMC6  cycles" "per task"
}

@test "every published POWER9 event is planned once, within 2% of the bound" {
	run -1 pmutool conflicts --model power9 -j "@$ROOT/tests/bench/power9.events"
	equal "$(first '(.buckets | length) <= 1.02 * .lower_bound')" true
	equal "$(first '[.buckets[][] | select(startswith("r"))] | length')" \
		"$(grep -o '^r[0-9a-f]*' "$ROOT/tests/bench/power9.events" | sort -u | wc -l)"
}

@test "a wide plan is folded to the terminal" {
	head -n 60 "$ROOT/tests/bench/power9.events" >events
	NO_COLOR=1 run on_terminal 80 pmutool conflicts --model power9 @events
	contains "$output" "Bucket 12" "Conflict over"
	(($(wc -L <<<"$output") <= 80))
}

@test "an event that the PMU lacks is left out, and named" {
	run -1 pmutool conflicts --model power10 cycles ref-cycles
	contains "$output" "ref-cycles is left out" "no such event"
	run -1 --separate-stderr pmutool conflicts --model power10 --emit perf ref-cycles
	# shellcheck disable=SC2154 # run sets it.
	contains "$stderr" "ref-cycles will not count"
}

@test "what cannot work is an error with its cause" {
	run -2 pmutool conflicts "${L2[@]}" '{dcache-ops,ldrex}'
	contains "$output" dcache-ops ldrex "column 0" braces
	run -2 pmutool conflicts "${L2[@]}" l2cache_0/event=0x409/
	contains "$output" "no column 9" 0-7
	run -2 pmutool conflicts "${L2[@]}" --per-task tlbi
	contains "$output" "cannot follow a task"
	run -2 pmutool conflicts --model power9 "{$(seq -s, -f 'r1%04g' 1000 1199),$(seq -s, -f 'r2%04g' 1000 1199)}"
	contains "$output" "limit of 256"
}

@test "usage errors" {
	run -2 pmutool conflicts
	contains "$output" "no events"
	run -2 pmutool conflicts --emit vtune cs
	contains "$output" "takes perf"
	run -2 pmutool conflicts --emit perf --json cs
	contains "$output" "choose one"
	run -2 pmutool conflicts "${L2[@]}" --probe tlbi
	contains "$output" --probe
	run -2 bash -c 'pmutool conflicts cs >/dev/full'
	contains "$output" "standard output"
}

@test "column 7's lost bit, a split weak group and a stray member are warned of" {
	run -0 pmutool conflicts "${L2[@]}" l2cache_0/event=0xc07/
	contains "$output" "same as 0x407"
	run -1 pmutool conflicts "${L2[@]}" '{dcache-ops,ldrex}:W'
	contains "$output" "weak group or a metric was split"
	run -0 pmutool conflicts "${L2[@]}" '{dcache-ops,cs}'
	contains "$output" "cs is counted apart"
}

@test "a captured PMU is matched to its model by its formats" {
	make_pmu tree l2cache_0 12 cpumask=0 format/l2_code=config:4-11 format/l2_group=config:0-3 \
		format/event=config:0-11 events/dcache-ops=event=0x400 events/ldrex=event=0x420
	run -1 pmutool conflicts --sysroot tree -j dcache-ops ldrex
	equal "$(first '[.method, .model, .events[0].type]')" '["model","centriq-l2",12]'
	make_pmu tree cpu 4 format/event=config:0-51 format/pmcxsel=config:0-7
	run -1 pmutool conflicts --sysroot tree -j branches branch-misses
	equal "$(first '[.model, .conflicts[0].resource]')" '["power9","PMC4"]'
}

@test "with no model and no kernel, no fit is claimed" {
	make_pmu tree odd 30 cpumask=0 format/event=config:0-7
	run -3 pmutool conflicts --sysroot tree odd/event=1/ odd/event=2/
	contains "$output" "cannot tell" "no kernel to ask"
	run -3 pmutool conflicts --sysroot tree -j odd/event=1/ odd/event=2/
	equal "$(first '[.method, .optimal, .buckets, .events[0].share]')" '["unknown",false,[],null]'
	run -3 pmutool conflicts --sysroot tree --emit perf odd/event=1/ odd/event=2/
	contains "$output" "odd/config=0x1/,odd/config=0x2/" "as it was written"
	run -0 pmutool conflicts --sysroot tree odd/event=1/ cs
	run -3 pmutool conflicts --sysroot tree cycles instructions
	contains "$output" "no core PMU"
}

@test "per-CPU variables are told apart, and perf cannot be given them" {
	run -0 pmutool conflicts "${L2[@]}" percpu:a percpu:a
	run -3 pmutool conflicts "${L2[@]}" percpu:a percpu:b
	run -2 pmutool conflicts "${L2[@]}" --emit perf percpu:a
	contains "$output" "no spelling for percpu:a"
}

@test "software events never conflict" {
	run -0 pmutool conflicts -j task-clock cs cs '{page-faults,duration_time}'
	equal "$(first '.buckets')" '[["task-clock","cs","page-faults","duration_time"]]'
}

@test "probing finds the four breakpoint slots" {
	needs_breakpoints
	run -0 pmutool conflicts "$(breakpoints 4)"
	run -1 pmutool conflicts -j "$(breakpoints 13)"
	equal "$(first '[.method, .optimal, .needs_exact, [.buckets[] | length]]')" '["probe",true,true,[4,4,4,1]]'
	equal "$(first '.conflicts[0] | [(.events | length), .resource]')" '[5,"5 events, room for 4"]'
	run -1 pmutool conflicts "$(breakpoints 301)"
	contains "$output" "76 buckets (optimal)"
	run -1 pmutool conflicts --per-task "$(breakpoints 5)"
	contains "$output" "asking this kernel" "stat --exact"
	run -2 pmutool conflicts --emit perf "$(breakpoints 5)"
	contains "$output" "stat --exact"
}

@test "a breakpoint that cannot be set spoils no other" {
	needs_breakpoints
	run -1 pmutool conflicts -j "mem:0x9001/8:w,$(breakpoints 4)"
	equal "$(first '[[.events[].share], [.buckets[] | length]]')" '[[0,1,1,1,1],[4]]'
}
