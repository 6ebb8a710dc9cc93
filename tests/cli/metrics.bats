#!/usr/bin/env bats
# Named metrics, from a made-up table of software events, so that they count on any machine.
# shellcheck disable=SC2154,SC2016
load stat.bash

# metric NAME FORMULA [GROUPS [MEMBERS]]: one entry. MEMBERS are more of its JSON.
metric() {
	jq -nc --arg name "$1" --arg formula "$2" --arg groups "${3-}" \
		"{MetricName: \$name, MetricExpr: \$formula, MetricGroup: \$groups, ${4-}}"
}

# table: makes the entries on standard input the table of a made-up machine.
table() {
	make_pmu tree cpu 4 format/event=config:0-7
	put tree/proc/cpuinfo $'processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 240\nstepping\t: 0'
	put tables/x86/mapfile.csv $'Family-model,Version,Filename,EventType\nGenuineIntel-6-F0,v1,tiny,core'
	put tables/x86/tiny/metrics.json "$(jq -s .)"
	export PMUTOOL_SYSROOT=tree PMUTOOL_TABLES=tables
}

paging() {
	table < <(
		metric minor 'minor\-faults / faults' Paging 'ScaleUnit: "100%", MetricThreshold: "minor > 0.5", BriefDescription: "Faults that read no disk"'
		metric twice 'minor * 2' 'Paging;Other' 'ScaleUnit: "1per fault", MetricThreshold: "twice > 5"'
		metric never 'faults / (faults - faults)' Other
		metric remote 'link@flits@ / faults' Other
		metric ring_a 'ring_b + faults' Other
		metric ring_b 'ring_a'
	)
}

# Each part is a fixed fraction of one.
topdown() {
	table < <(
		metric one 'faults / faults'
		for part in front:0.2:TopdownL1 back:0.5:TopdownL1 useful:0.3:TopdownL1 \
			core:0.1:back_group memory:0.4:back_group fetch:0.2:front_group dram:0.25:memory_group; do
			IFS=: read -r name size group <<<"$part"
			metric "$name" "$size * one" "$group" "ScaleUnit: \"100%\", BriefDescription: \"All about $name\""
		done
	)
}

@test "a group's name may have blanks around it" {
	table < <(metric a faults ' mine ' && metric b faults $'other ;\tmine' && metric c faults 'mine, other' &&
		metric d faults 'mine too' && metric e faults mine 'ScaleUnit: 0.5')
	count -M mine -e faults true
	equal "$(rows 'select(.metric).metric')" 'a b c e'
	equal "$(jq -s 'map(select(.metric)."metric-value" | tonumber) | .[0] / .[3]' rows)" 2
}

@test "nothing is counted from a part of a group while some of the table is unreadable" {
	paging
	local case choice
	for case in '"MetricGroup": "Paging}]|extra.json:1:' '"MetricGroup": ["Paging"]}]|MetricGroup is not a string' \
		"\"metricgroups\": \"Paging\"}]|should be 'MetricGroup'" "\"ScaleUnit \": \"2x\"}]|should be 'ScaleUnit'"; do
		echo "[{\"MetricName\": \"lost\", \"MetricExpr\": \"faults\", ${case%|*}" >tables/x86/tiny/extra.json
		for choice in -MPaging -Mlost -Mall -Mipc --topdown; do
			run -125 pmutool stat $choice touch ran
			contains "$output" x86/tiny/extra.json "${case#*|}"
		done
		run -0 count -M minor true
		contains "$output" x86/tiny/extra.json
		equal "$(rows 'select(.metric).metric')" minor
		run -0 pmutool list --metrics
		contains "$output" twice x86/tiny/extra.json
	done
	[[ ! -e ran ]]
}

@test "-M takes metrics and groups in any case, with their units and thresholds" {
	paging
	count -M PAGING,Minor deeds faults=100
	equal "$(rows 'select(.metric) | .metric, ."metric-unit", ."over-threshold"')" 'minor % true twice per fault false'
	near "$(rows 'select(.metric == "minor") | ."metric-value"')" 100 5
	near "$(jq -s '.[-2]."metric-value" / .[-1]."metric-value"' rows)" 50 1e-9
	equal "$(rows '.event // empty | sub(":u$"; "")')" 'minor-faults faults'
	count -M minor --metric 'mine = twice / minor' --metric-only true
	equal "$(rows '.metric') $(rows 'select(.metric == "mine") | ."metric-value"')" 'mine minor 2'
}

@test "a metric that cannot be measured has its cause, and the others count" {
	paging
	run -0 count -M other true
	equal "$(rows 'select(.metric) | .metric, .status')" \
		'never not counted remote not supported ring_a not supported twice counted'
	equal "$(rows 'select(.metric and .status != "counted") | ."metric-value"')" 'null null null'
	contains "$(rows '.reason // empty')" 'divides by zero' 'needs the PMU link' 'ring_a -> ring_b -> ring_a'
}

@test "metrics work with repeats, intervals, tasks, CSV and Prometheus" {
	paging
	count -r 3 --exact -M twice --metric-only true
	near "$(rows '."metric-value"')" 2 0.2
	count -I 20 -M twice --metric-only deeds faults=50 sleep=70
	(($(wc -l <rows) >= 2))
	near "$(jq -s 'map(."metric-value" | values)[0]' rows)" 2 0.2
	count -p $$ -M twice --metric-only true
	equal "$(rows .metric)" twice
	run -0 --separate-stderr pmutool stat -x, -o csv -M minor --metric-only --prometheus feed true
	matches "$(grep -v '^#' csv)" ',100.00,[0-9.]+,%  minor$'
	matches "$(<feed)" 'pmutool_metric\{metric="minor",unit="%"\} [0-9]'
}

@test "a formula with a term left open has a row for each chip" {
	needs_cpus
	table < <(metric busy 'hv_24x7@clock\,chip\=?@ / duration_time' '' 'ScaleUnit: "1e-9CPUs"')
	make_pmu tree hv_24x7 1 cpumask=0 format/event=config:0-7 format/chip=config1:0-7 'events/clock=event=0,chip=?' \
		interface/sockets=1 interface/chipspersocket=2 interface/coresperchip=3
	count -a -M busy --metric-only sleep 0.2
	equal "$(wc -l <rows)" 2
	near "$(jq -s 'map(."metric-value") | add' rows)" 2 0.5
	run -0 pmutool stat -a -M busy true
	contains "$output" 'busy[chip=0]' 'busy[chip=1]'
}

@test "--topdown is a sorted tree that marks and explains the largest cause" {
	topdown
	run -0 pmutool stat --td-level 2 true
	equal "$(grep -oE '[0-9.]+%  [ >]*[a-z]+' <<<"$output")" "\
50.0%  > back
40.0%    > memory
10.0%      core
30.0%    useful
20.0%    front
20.0%      fetch"
	contains "$output" '█████·····' 'Largest: memory, at 40.0%.' 'All about memory.' '--td-level 3 breaks it down'
	lacks "$output" faults
	run -0 pmutool stat --topdown true
	lacks "$output" memory
	run -0 pmutool stat --td-level 3 --show-events true
	contains "$output" faults 'Largest: dram'
	lacks "$output" 'breaks it down'
}

# parts NAME:FORMULA[:PARENT]...: a table of them, in which "one" is 1.
parts() {
	local part name formula parent
	table < <(
		metric one 'faults / faults'
		for part; do
			IFS=: read -r name formula parent <<<"$part"
			metric "$name" "$formula" "${parent:-TopdownL1}${parent:+_group}" 'ScaleUnit: "100%"'
		done
	)
}

# verdict OPTION: the text between the tree and the times, on one line.
verdict() {
	pmutool stat "$1" true 2>&1 | sed -n '/^ \(Largest\|No cause\)/,/^$/p' | xargs
}

@test "--topdown names no cause that an unmeasured or equal one could exceed" {
	parts 'front:0.14 * one' back:link@stalls@
	equal "$(verdict --topdown)" 'No cause can be called the largest: 86.0% of the whole was not measured.'
	run -0 pmutool stat --topdown true
	lacks "$output" '>'
	parts 'front:0.6 * one' back:link@stalls@ 'fetch:0.2 * one:front' decode:link@stalls@:front
	equal "$(verdict --topdown)" 'Largest: front, at 60.0%. --td-level 2 breaks it down.'
	equal "$(verdict --td-level=2)" \
		'Largest: front, at 60.0%. None of its parts can be called the largest: 40.0% of the whole was not measured.'
	parts 'back:0.5 * one' 'front:0.5 * one'
	equal "$(verdict --topdown)" 'No cause can be called the largest: back and front are too close to tell apart.'
}

@test "--topdown calls no useful work a fault, and ends with the record line" {
	table < <(
		metric one 'faults / faults'
		metric retiring '0.7 * one' TopdownL1 'ScaleUnit: "100%"'
		metric front '0.1 * one' TopdownL1 'ScaleUnit: "100%"'
		metric back '0.2 * one' TopdownL1 'ScaleUnit: "100%"'
		metric memory '0.2 * one' back_group \
			'ScaleUnit: "100%", PublicDescription: "Loads. Sample with: MEM_LOAD.MISS_PS;OTHER. Related metrics: none"'
	)
	matches "$(verdict --topdown)" '^Largest: retiring, at 70.0%. .* is useful work.* Largest loss: back, at 20.0%.'
	# shellcheck disable=SC2016 # It must reach the command as it is.
	run -0 pmutool stat --topdown echo "it's" 'a $b' ''
	equal "${lines[-1]}" "   pmutool record --topdown echo 'it'\\''s' 'a \$b' ''"
	run -0 pmutool stat --td-level 2 --all-user true
	contains "$output" "pmutool record --td-level 2 --all-user true"
	equal "${lines[-1]}" "   pmutool record -e MEM_LOAD.MISS_PS -d --all-user true"
	run -0 pmutool stat --topdown --tables "$PMUTOOL_TABLES" true
	matches "${lines[-1]}" "^   pmutool record --topdown --tables '?$PMUTOOL_TABLES'? true$"
	parts back:link@stalls@
	run -0 pmutool stat --topdown true
	lacks "$output" 'pmutool record'
}

@test "--topdown never advises the level that it was given" {
	parts 'front:0.6 * one' 'back:0.4 * one' 'fetch:0 * one:front'
	equal "$(verdict --td-level=2)" \
		'Largest: front, at 60.0%. None of its parts can be called the largest: all counted as 0.'
}

@test "a retire latency is the table's mean or the formula's limit, and is labelled" {
	table < <(
		echo '{"EventName": "load.known", "EventCode": "1", "RetirementLatencyMean": 3.5}'
		echo '{"EventName": "load.new", "EventCode": "2"}'
		metric one 'faults / faults' All
		metric mean 'one * load.known:R' 'All;TopdownL1' 'ScaleUnit: "10%"'
		metric capped 'one * min(cpu@load.known@R, 2)' All
		metric limit 'one * min(load.new:R, 7)' All
		metric guarded 'one * load.new:R if 0 < load.new:R else 9 * one' All
		metric through 'limit + mean' All
		metric bare 'min(1, one * load.new:R)' All
	)
	run -0 count -M All --metric-only true
	contains "$(xargs -0 <<<"$output")" 'which this run does not measure: capped, mean'
	equal "$(jq -r 'select(.metric | test("^[a-z]+$")) | select(.status != "not supported" or .metric == "bare") |
		"\(.metric) \(."metric-value") \(.assumes // .reason)"' rows | sort)" "\
bare null load.new:R: pmutool measures no retire latency, and the table gives no mean
capped 2 the table's mean retire latency
guarded 9 the formula's upper limit for a retire latency
limit 7 the formula's upper limit for a retire latency
mean 35 the table's mean retire latency
one 1 null
through 10.5 the table's means and upper limits for retire latencies"
	run -0 pmutool stat --topdown true
	contains "$output" '(latency assumed)'
	contains "$(pmutool list --metrics mean)" "assumes: the table's mean"
	refused 'measures no retire latency' -e load.known:R
}

@test "newer tables' spellings: software@NAME@, bare terms and #target_cpu" {
	needs_cpus
	table < <(
		metric named 'software@page\-faults\,name\=pf@ / software@config=2,name=raw@' New
		metric whole '(5 if #target_cpu else 3) * named' New
		metric clock 'software@task\-clock@ / task\-clock' New
	)
	count -M new --metric-only true
	near "$(rows 'select(.metric == "clock") | ."metric-value"')" 1e6 2e5
	equal "$(rows 'select(.metric != "clock") | ."metric-value"')" '1 3'
	count -a -M whole --metric-only deeds faults=20000
	near "$(rows '."metric-value"')" 5 0.5
}

@test "an unknown name gets the nearest, and a faulty formula its name and position" {
	paging
	refused 'did you mean minor?' -M minr
	refused 'aging' -M pagin
	refused "unknown metric or group ''" -M ''
	refused 'ring_a -> ring_b -> ring_a' -M ring_a
	refused 'a -> b -> a' --metric 'a=b+cs' --metric b=a
	refused 'two metrics are named twice' --metric twice=cs -M paging
	table < <(
		metric torn 'faults + * 2'
		metric deep "$(printf '(%.0s' {1..40})faults$(printf ')%.0s' {1..40})"
		metric long "faults$(printf ' + 1%.0s' {1..1100})"
	)
	refused 'metric torn' -M torn
	matches "$output" '(position|character|column) 10'
	refused 'metric deep' -M deep
	matches "$output" '32.*(position|character|column) 33|(position|character|column) 33.*32'
	refused 'metric long' -M long
	contains "$output" 4096
}

@test "list --metrics shows what can be measured, and formulas on request" {
	paging
	run -0 pmutool list --metrics
	contains "$output" 'minor (%)' 'Faults that read no disk' 'groups: Other, Paging' '10 more metrics cannot'
	matches "$output" 'Paging +2'
	lacks "$output" remote
	lacks "$output" 'minor * 2'
	run -0 pmutool list --metrics --details other
	contains "$output" 'formula: minor * 2' 'high if: twice > 5' 'cannot be measured: it needs the PMU link'
	lacks "$output" 'no disk'
	equal "$(pmutool list --metrics --names --search disk)" minor
	equal "$(pmutool list --metrics -j 'm*r' | jq -c '[(.metrics[] | .name, .scale, .unit), .groups]')" \
		'["minor",100,"%",[{"name":"Paging","metrics":["minor","twice"]}]]'
	run -0 pmutool list --metrics nothing
	contains "$output" 'no metric or group matches'
	run -2 pmutool list --metrics --models
}

@test "completion offers the metrics and groups that can be measured" {
	paging
	equal "$(pmutool __complete stat -M twice,pa | cut -f 1 | xargs)" 'pieces twice,paging'
	equal "$(pmutool __complete conflicts --metrics=r | xargs)" pieces
	equal "$(pmutool __complete list --metrics mi)" $'pieces\nminor\tFaults that read no disk'
}

@test "a table's text stays text" {
	table < <(metric $'=bad\e[2J$(x)' faults $'g\e[2J' 'BriefDescription: "\u001b[2J", ScaleUnit: "1\u001b[2J"')
	for command in 'list --metrics -v' 'conflicts -M all' 'stat -M all true' '__complete stat -M ='; do
		# shellcheck disable=SC2086
		run pmutool $command
		((status <= 1))
		lacks "$output" $'\e[2J'
	done
	equal "$output" pieces
}
