#!/usr/bin/env bats
# Metrics in the views of a profile. tests/unit/estimate.c has their intervals.
load common

# share NAME FORMULA [FIELD=VALUE]...: the comments for a part of the tree, over three events.
share() {
	printf '#pmutool.metric=%s\n' "$1"
	printf '#pmutool.metric.%s\n' unit=% scale=100 is_node=1 level=1 shown=1 in_tree=1 \
		events={cycles,stalls,gaps} "formula=$2" "${@:3}"
}

# profile FILE STALLS: walk() stalls for that many thousandths of its cycles, and sum() for 100.
# walk() has a quarter of the time, and rare() too few samples for a figure.
profile() {
	local stalls=$2
	COMMENTS=$(
		echo pmutool.backend=perf
		share back 'E1;E0;/0,1;' 'brief=The core waits for data.' precise=MEM_LOAD.MISS_PS
		share front 'E2;E0;/0,1;'
		share retiring 'N1;E1;E2;+1,2;E0;/3,4;-0,5;'
		printf '#pmutool.metric%s\n' =memory .{is_node=1,level=2,parent=back,missing=loads} \
			'=#smt_on' '.formula=N1;'
	) MORE='stalls samples:stalls gaps samples:gaps instructions samples:instructions' \
		make-profile cycles count >"$1" <<-EOF
			1000 at=0 tid=1 thread=a more=${stalls}000000,$stalls,50000000,50,300000000,300	main#3	walk#10
			3000 at=1000 tid=2 thread=b region=r more=300000000,300,300000000,300,6000000000,6000	main#4	sum#20
			3 at=4000 tid=2 thread=b more=3000000,3,0,0,0,0	main#4	rare#30
		EOF
}

# values PATH [OPTION]...: the figures of `back` in those rows of the JSON.
values() {
	pmutool report -j "${@:2}" | jq -c "[$1 | .back.value | if . then round else . end]"
}

@test "every list has each metric with its interval, or null where the samples are few" {
	profile pmutool.pb.gz 900
	equal "$(values .functions[].metrics)" '[10,90,null,null]'
	equal "$(values .functions[].total_metrics)" '[10,90,null,30]'
	equal "$(values '.metrics, .modules[].metrics')" '[30,30]'
	equal "$(values '.threads[].metrics, .regions[0].metrics')" '[10,90,10]'
	equal "$(values '.lines[:2][].metrics' --sort line)" '[10,90]'
	equal "$(values .metrics --focus walk) $(values .metrics --time 1,3)" '[90] [10]'
	equal "$(pmutool report -j | jq -c '.functions[0] | [.ipc == 2, .metrics.ipc.low < 2, .metrics.ipc.high > 2]')" \
		'[true,true,true]'
}

@test "the report opens with the largest loss, its owners and the next step" {
	profile pmutool.pb.gz 900
	LC_ALL=C run -0 pmutool report
	matches "$output" 'Largest loss: back, at 30.1%..The core waits for data..The 61.2% in retiring is useful work'
	matches "$output" $'Owns +back +Function +Module\n +75% +90\\+-6% +walk +app\n +25% +10\\+-1% +sum'
	matches "$output" '75% +90\+-6% +:10 +walk'
	contains "$output" "'pmutool record --td-level 2'" "'pmutool record -e MEM_LOAD.MISS_PS -d'"
	equal "$(pmutool report -j | jq -c .causes)" '["back"]'
	profile close.pb.gz 50
	run -0 pmutool report close.pb.gz
	contains "$output" 'No loss can be called the largest: back and front are too close'
	lacks "$output" Largest
}

@test "the tables, the trees and the source have the metrics, and fit 80 columns" {
	profile pmutool.pb.gz 900
	export LC_ALL=C PMUTOOL_WIDTH=80
	run -0 pmutool report --tree callees --source main
	contains "$output" $'lines of main\nNo source is shown: the profile does not name the file.'
	matches "$output" '25.0% +25.0% +5\+-[0-9]% +90\+-6% .* walk'
	matches "$output" $'100.0% +61\\+-1% +30\\+-1% [^\n]* main'
	matches "$output" $'0.0% +25.0% +5\\+-[0-9]% +90\\+-6% [^\n]* 3\n'
	run -0 pmutool report --sort thread,function --metric=m{1,2,3,4,5,6,7,8}=stalls/gaps
	matches "$output" 'Self[ a-z0-9]+m8 '
	equal "$(awk 'length > 80' <<<"$output")" ''
}

@test "-e with a metric ranks rows by how much of it they own" {
	profile pmutool.pb.gz 900
	equal "$(pmutool report -j -e back | jq -c '[.ranked_by, (.functions[:2][] | .name, (.owns_percent | round))]')" \
		'["back","walk",75,"sum",25]'
	# rare() has stalls, and no instructions to divide them by.
	equal "$(pmutool report -j --metric spi=stalls/instructions -e spi | jq -c '[.functions[:3][].owns_percent]')" \
		'[74.81,24.94,0.25]'
	matches "$(pmutool report -e back --tree callees)" 'what it calls.*walk.*sum'
	contains "$(pmutool report -e ipc)" 'More of it is better'
	run -2 pmutool report -e nothing
	contains "$output" 'name one of: cycles, stalls, gaps, instructions, back'
}

@test "a comparison marks the metrics whose intervals do not meet" {
	profile old.pb.gz 900
	profile new.pb.gz 500
	pmutool report --diff old.pb.gz new.pb.gz -o out.json -e back
	equal "$(jq -c '.functions[] | select(.self > 3) | [.name, (.before, . | .metrics.back.value | round), .metrics_changed]' out.json)" \
		'["walk",90,50,["back","retiring"]]
["sum",10,10,[]]'
	run -0 pmutool report --diff old.pb.gz new.pb.gz
	matches "$output" '30.1[^ ]+ +20.1[^ ]+ +\* +> back'
	contains "$output" '90% -> 50% *' '10% -> 10%  '
}

@test "a flame graph is coloured by a metric, with a legend, and grey where it has no figure" {
	needs xmllint
	profile pmutool.pb.gz 900
	fill() {
		xmllint --xpath "string(//*[@class = 'box'][*[local-name() = 'text'] = '$1']/*/@fill)" out.svg
	}
	pmutool report -o out.svg
	equal "$(fill walk) $(fill rare)" '#e84e34 #c8c8c8'
	matches "$(<out.svg)" 'id="legend".*too few samples.*back 90.0% \(8[0-9.]+ to 9[0-9.]+\)'
	pmutool report -o out.svg -e stalls --color-by ipc
	equal "$(fill sum)" '#34a86e'
	matches "$(<out.svg)" 'walk.74.81%'
	run -2 pmutool report --color-by back
	contains "$output" 'only for a flame graph'
}

@test "report computes more metrics from the events, the stored metrics and the constants" {
	profile pmutool.pb.gz 900
	pmutool report -M cpi --metric 'a=back + b * #SMT_on' --metric 'b=gaps / cpu-cycles' -o more.pb.gz
	equal "$(pmutool report -j more.pb.gz | jq -c '.functions[0].metrics | [.a, .b, .cpi | .value * 10 | round]')" '[2,1,5]'
	equal "$(pmutool report -j --metric 'x=1e3 * instructions / cycles' "$FIXTURES/profiles/format-1.pb.gz" |
		jq -c '[.events[].method, .metric_info.x.read]')" '["overflow","read",true]'
	make-profile <<<$'40\tmain' >clock.pb.gz
	equal "$(pmutool report -j --metric ms=cpu-clock clock.pb.gz | jq '.metrics.ms.value == 40')" true
}

@test "a metric that the profile cannot give is an error with the record line" {
	profile pmutool.pb.gz 900
	run -2 pmutool report -M memory
	contains "$output" 'memory needs loads, which was not recorded' 'pmutool record -M memory COMMAND'
	run -2 pmutool report --td-level 2
	contains "$output" 'pmutool record --td-level 2 COMMAND'
	run -2 pmutool report -M branch
	contains "$output" 'needs branch-misses' 'pmutool record -M branch'
	run -2 pmutool report --metric 'x=loads / cycles'
	contains "$output" "no event 'loads'" "pmutool record --metric 'x=loads / cycles' COMMAND"
	run -2 pmutool report -M frnot
	contains "$output" 'did you mean front'
	run -2 pmutool report --metric a=b --metric b=a
	contains "$output" 'in a cycle'
	run -2 pmutool report --metric 'a=cycles / #num_dies'
	contains "$output" 'no constant #num_dies'
}

@test "an event that was not measured has no count and no metric, and the report says why" {
	COMMENTS=$(printf '#pmutool.event%s\n' =stalls .method=none '.reason=it cannot interrupt' && share back 'E1;E0;/0,1;') \
	MORE=stalls make-profile cycles count <<<$'100\tmain' >pmutool.pb.gz
	equal "$(pmutool report -j | jq -c '[(.functions[0] | .counters, .metrics), .events[1].reason]')" \
		'[{"stalls":null},{"back":null},"it cannot interrupt"]'
	contains "$(pmutool report)" 'no figure for back: stalls: it cannot interrupt'
}

@test "a recording keeps its metrics, and a mistyped colour does not cost its flame graph" {
	needs_perf_events
	run -0 pmutool record -e cpu-clock,page-faults --metric 'f=page-faults / cpu-clock' split 0.1
	matches "$output" 'Overall +Metric'
	equal "$(pmutool report -j --metric 'cpus=#num_cpus_online * cpu-clock / duration_time / 1e3' |
		jq -c '.metrics | [.f.low < .f.high, (.cpus.value | round)]')" "[true,$(getconf _NPROCESSORS_ONLN)]"
	run -125 pmutool record --color-by nothing -o out.svg split 0.05
	contains "$output" "no metric or group 'nothing'"
	contains "$(<out.svg)" 'class="box"'
}
