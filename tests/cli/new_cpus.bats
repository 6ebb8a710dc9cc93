#!/usr/bin/env bats
# Every shipped table, and what newer processors and their tables bring.
# shellcheck disable=SC2154,SC2016,SC2191 # bats sets stderr; jq has variables; files are NAME=TEXT.
load stat.bash

# table TEXT [ID]: the table of the model "next".
table() {
	put own/x86/mapfile.csv "GenuineIntel-${2:-6-F0},v1,next,core"
	put own/x86/next/all.json "$1"
	export PMUTOOL_TABLES=own
}

# code ARG...: config and config1 of each event.
code() {
	pmutool conflicts -j "$@" | jq -r '[.pmus[].events[] | "\(.config) \(.config1)"] | join(", ")'
}

@test "every event of every processor's table encodes, and every formula compiles" {
	needs_tables
	walk-tables "$BUILD/pmu-events.index" >walked
	read -r tables _ events _ metrics _ < <(tail -n 1 walked)
	((tables >= 69 && events >= 47000 && metrics >= 5800))
	# All that is left are names that only a machine's kernel defines, whole PMUs or single events.
	head -n -1 walked | sed -E "s/^[^ ]+ [^ ]+ (event '[^']*': )?//" | sort -u >left
	diff -u - left <<-END
		there is no PMU 'cstate_core' here
		there is no PMU 'cstate_module' here
		there is no PMU 'cstate_pkg' here
		there is no PMU 'hv_24x7' here
		there is no PMU 'msr' here
		there is no PMU 'nest_mcs01_imc' here
		there is no PMU 'nest_mcs23_imc' here
		there is no PMU 'nest_powerbus0_imc' here
		unknown event 'L2I_CACHE'
		unknown event 'L2I_CACHE_REFILL'
		unknown event 'L2I_TLB'
		unknown event 'L2I_TLB_REFILL'
		unknown event 'cycles-ct'
		unknown event 'cycles-t'
		unknown event 'el-start'
		unknown event 'tx-start'
	END
}

@test "the walk finds a bad event, a bad threshold and a bad name in a branch that is not taken" {
	table '[{"EventName": "wide", "EventCode": "0x100"}, {"EventName": "far", "EventCode": "1", "Unit": "CHA", "Filter": "odd=1"},
		{"MetricName": "m", "MetricExpr": "lost if 0 else faults", "MetricThreshold": "m >"}]'
	run -0 walk-tables own
	contains "$output" 'next: wide: ' "no term 'odd'" "unknown event 'lost'" 'next: m: ' '1 tables, 2 events, 1 metrics'
}

@test "so do those of the chips' own PMUs" {
	needs_tables
	local pair
	for pair in ali_drw_0:ali_drw_pmu arm_cmn_0:43401 hisi_sicl0_cpa0:0x00000030 imx8_ddr0:i.MX8M{M,N,P,Q} imx9_ddr0:imx9{3,5}; do
		rm -rf t
		make_pmu t "${pair%:*}" 20 cpumask=0 "identifier=${pair#*:}" \
			format/{event,eventid,type,counter,axi_id,axi_mask}=config:0-31 \
			events/{axid-{read,write},ddrc_pm_{0..9},eddrtq_pm_{rd_beat_filt{0..2},wr_beat_filt}}=event=1
		pmutool list -j --sysroot t vendor | jq -r '.vendor[] | select(.config or .error) | .error // "event"'
		pmutool list -j --sysroot t --metrics | jq -r --slurpfile own "$ROOT/lib/metric/own.json" \
			'.metrics[] | select(.name | IN($own[0][].MetricName) | not) | .reason // "metric"'
	done 2>warnings | sort | uniq -c >found
	equal "$(xargs <found)" '117 event 187 metric'
}

@test "a unit mask of 16 bits, an equal flag and the off-module registers encode" {
	table '[{"EventName": "wide", "EventCode": "0xc4", "UMask": "0x8102"},
		{"EventName": "equal", "EventCode": "0x9c", "CounterMask": "2", "Equal": "1"},
		{"EventName": "far", "EventCode": "0xd6", "MSRIndex": "0x3E0,0x3E1,0x3E2,0x3E3", "MSRValue": "0x4001"}]' '6-(BD|F0)'
	equal "$(code --model next wide equal far)" '0x8100000002c4 0x0, 0x100200009c 0x0, 0xd6 0x4001'
	make_pmu t cpu 4 format/event=config:0-7 format/offmodule_rsp=config1:0-63
	put t/proc/cpuinfo $'processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 240\nstepping\t: 0'
	equal "$(code --sysroot t far)" '0xd6 0x4001'
	table "$(<own/x86/next/all.json)" '18-[13]'
	equal "$(code --model next wide)" '0x8100000002c4 0x0'
	table "$(<own/x86/next/all.json)" 6-3F
	run -2 pmutool conflicts --model next wide
	contains "$output" 'has 8 bits'
}

@test "each kind of core that a table names is a PMU, with the top-down events that it has" {
	table "$(jq -n '[("cpu_atom", "cpu_core", "cpu_lowpower") | {EventName: "CPU_CLK_UNHALTED.THREAD", EventCode: "0x3c", Unit: .}] +
		[{EventName: "TOPDOWN.SLOTS", UMask: "4", Unit: "cpu_core"}] +
		[("RETIRING", "BAD_SPECULATION", "FE_BOUND", "BE_BOUND") | {EventName: "TOPDOWN_\(.).ALL_P", EventCode: length, Unit: "cpu_atom"}]')"
	equal "$(pmutool conflicts -j --model next cycles | jq -r '.pmus[].pmu' | sort | xargs)" 'cpu_atom cpu_core cpu_lowpower'
	equal "$(pmutool conflicts -j --model next --td-level 2 | jq -c '[.metrics[] | select(.reason | not).instance // "cpu_core"] | group_by(.) | map([.[0], length])')" \
		'[["cpu_atom",4],["cpu_core",12]]'
	# The vendor's tree for one kind hides only that kind's.
	put own/x86/next/more.json '[{"MetricName": "tma_retiring", "MetricExpr": "faults", "MetricGroup": "TopdownL1", "Unit": "cpu_core"}]'
	equal "$(pmutool conflicts -j --model next --topdown | jq '.metrics | length')" 5
}

@test "every Intel core with top-down events has its four causes, with or without tables" {
	needs_tables
	local model causes='[.metrics[] | select(.name | test("^tma_(retiring|bad_speculation|(front|back)end_bound)$")) | .reason // "ok"] | [length, unique[]]'
	for model in meteorlake:8 lunarlake:8 graniterapids:4 grandridge:4 sierraforest:4; do
		equal "$model $(pmutool conflicts -j --model "${model%:*}" --topdown | jq -c "$causes")" "$model [${model#*:},\"ok\"]"
	done
	equal "$(pmutool conflicts -j --model meteorlake --td-level 8 | jq -r '.metrics[] | select(.reason // "" | test("latency")).name')" tma_lock_latency
	table '[]'
	run pmutool conflicts --sysroot "$FIXTURES/sapphirerapids" --td-level 3
	contains "$(xargs -0 <<<"$output")" --tables
	equal "$(pmutool conflicts -j --sysroot "$FIXTURES/icelake" --td-level 2 | jq -c "[($causes), (.metrics | length)]")" '[[4,"ok"],4]'
}

@test "NAME_PS is NAME's precise form, on Intel's cores alone" {
	table '[{"EventName": "LOAD.MISS", "EventCode": "0xd1", "UMask": "0x20"}, {"EventName": "LOAD.MISS_PS.X", "EventCode": "1"},
		{"EventName": "OWN", "EventCode": "2"}, {"EventName": "OWN_PS", "EventCode": "3"}]'
	equal "$(code --model next LOAD.MISS_PS cpu/load.miss_ps,cmask=1/u OWN_PS)" '0x20d1 0x0, 0x10020d1 0x0, 0x3 0x0'
	run -2 pmutool conflicts --model next LOAD.HIT_PS
	run -2 pmutool conflicts --tables "$FIXTURES/tables" --model small gear_shifts_ps
}

@test "NAME_PS is sampled precisely, and counted plainly" {
	needs strace
	table '[{"EventName": "FAULT", "EventCode": "2"}]'
	make_pmu t cpu 1 format/event=config:0-7
	put t/proc/cpuinfo $'processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 240\nstepping\t: 0'
	precisions() {
		PMUTOOL_SYSROOT=t strace -o calls -e perf_event_open "${PLAIN_BUILD:-$BUILD}/pmutool" "$@" true \
			>log 2>&1 || fail "$(<log)"
		grep SW_PAGE_FAULTS calls | grep -o 'precise_ip=[0-9]' | sort -u | tail -n 1
	}
	equal "$(precisions record -e FAULT_PS)" precise_ip=2
	equal "$(precisions record -e FAULT_PS:p)" precise_ip=1
	equal "$(precisions record -e FAULT)" precise_ip=0
	equal "$(precisions stat -e FAULT_PS)" precise_ip=0
}

@test "cpu= counts an event on those CPUs alone, for a task and system-wide" {
	needs_cpus
	needs_cpus_0_and_1
	make_pmu t cpu_atom 10 cpus=1
	taskset -c 0 pmutool stat --sysroot t -j -o rows -e faults,faults/cpu=0/,faults/cpu=cpu_atom/,faults/cpu=0-1/ \
		deeds faults=1000 cpu=1 faults=3000
	read -r all first second both <<<"$(rows '."counter-value"')"
	near "$first" 1100 150
	near "$second" 3000 50
	near "$both" "$all" 5
	count -a -e duration_time,cpu-clock/cpu=1/,cpu-clock/cpu=0,cpu=1/ sleep 0.2
	near "$(jq -s '.[1].raw / .[0].raw' rows)" 1 0.2
	near "$(jq -s '.[2].raw / .[0].raw' rows)" 2 0.4
}

@test "cpu= is kept for perf, and refused where it could not hold" {
	equal "$(pmutool conflicts --model icelakex --emit perf '{cycles/cpu=1-2/,cpu/event=0xc4,umask=1,cpu=1-2/}')" \
		'{cycles/cpu=1,cpu=2/,r1c4/cpu=1,cpu=2/}'
	refused 'cpu= parts them' -e '{faults,cs/cpu=0/}'
	refused 'in a region' --regions -e faults/cpu=0/
	refused "no PMU 'nowhere'" -e faults/cpu=nowhere/
	refused 'cpu= is empty' -e faults/cpu=/
	run -2 pmutool conflicts --model centriq-l2 l2cache/ldrex,cpu=0/
	contains "$output" 'takes no cpu='
	run -125 pmutool record -e faults/cpu=0/ true
	contains "$output" 'only for counting'
}
