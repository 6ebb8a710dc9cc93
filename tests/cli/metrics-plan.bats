#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2191 # jq has variables too, and the files are NAME=TEXT.
# Plans for metrics: our own, and then the vendors'.
# shellcheck disable=SC2154 # bats sets stderr.
load common

# plan OPTION...: into the file "plan".
plan() {
	pmutool conflicts -j "$@" >plan 2>warnings || (($? != 2)) || fail "$(<warnings)"
}

planned() {
	jq -c "$1" plan
}

@test "metrics share counters, and each is whole in some bucket" {
	plan --model centriq-l2 -M l2_exclusives,l2_maintenance
	equal "$(planned '.pmus[0] | [(.events | length), (.buckets | length), .optimal]')" '[7,2,true]'
	equal "$(planned '[.pmus[0].buckets[]] as $buckets |
		[.metrics[] | .together and (.events as $own | any($buckets[]; $own - . == []))] | [length, all]')" '[7,true]'
	equal "$(pmutool conflicts --model centriq-l2 --emit perf -M l2_mix)" \
		'{l2cache_0/config=0x405/,l2cache_0/config=0x406/}'
}

@test "a metric that cannot fit is cut into the fewest pieces, and named" {
	set -- --model centriq-l2 --metric 'wide=(ldrex+strex+tlbi)/(dcache-ops+icache-ops)' --metric fine=strex/ldrex
	plan "$@"
	equal "$(planned '[.metrics[] | .name, .together, .pieces]')" '["wide",false,2,"fine",true,1]'
	run -1 pmutool conflicts "$@"
	contains "$output" '5 events, 2 buckets' '1 whole, 1 split'
	matches "$output" '2 +wide'
	run -1 pmutool conflicts --emit perf "$@"
	contains "$output" '1 metric was split' 'wide (2 pieces)'
}

@test "stat -v counts each event once, however many metrics have it" {
	needs_perf_events
	run -0 pmutool stat -v -e faults --metric a=faults/cs --metric b=cs/faults true
	contains "$output" 'software: 2 events'
	equal "$(grep -c '^open ' <<<"$output")" 2
}

@test "the vendors' groups take no more buckets than they must" {
	needs_tables
	while read -r model group buckets proved; do
		plan --model "$model" --per-task -M "$group"
		(($(planned '.pmus[0].buckets | length') <= buckets)) || fail "$group: $(planned '.pmus[0].buckets | length')"
		equal "$group $(planned '[.pmus[0].optimal, ([.metrics[].reason // empty] | length)]')" "$group [${proved:-true},0]"
	done <<-END
		power9 cpi_breakdown 20
		power9 dl1_reloads_percent_per_inst 5
		power9 general 5
		power10 CPI 16
		power10 dL1_Reloads 11
		power10 General 7 false
		icelakex TopdownL2 2
	END
}

@test "POWER's CPI stacks are trees of the tables' metrics" {
	needs_tables
	for model in power8 power9 power10; do
		plan --model $model --per-task --td-level 8
		planned '.metrics[].name' | tr -d '"' | sort >found
		sed -n "/^static.* $model\[\]/,/^};/p" "$ROOT/lib/metric/topdown.c" | grep -oiE '\w+_cpi' | sort -u >written
		diff -u written found
	done
}

@test "POWER9's other LSU stalls are what its named stalls leave" {
	needs_tables
	local formula parts
	formula=$(pmutool list --metrics -j --model power9 |
		jq -r '.metrics[] | select(.name == "lsu_other_stall_cpi").formula')
	lacks "$formula" +
	plan --model power9 --per-task --td-level 8
	parts=$(planned '[.metrics[] | select(.name | test("^(lsu|lsu_fin|store_finish|srq|load_finish|dcache_miss|lrq|emq|lsaq)_stall_cpi$")).events[]] | unique')
	plan --model power9 --per-task -M lsu_other_stall_cpi
	equal "$(planned '.metrics[0].events | unique')" "$parts"
}

# whole_machine FIXTURE: a guest's capture as "t", with every other PMU that its metrics name.
whole_machine() {
	local pmu event type=100 formats
	cp -r "$FIXTURES/$1" t
	formats=(format/{event=config:0-11,umask=config:12-51,cmask=config:52-59,thresh=config:52-59}
		format/{edge=config:60,inv=config:61,ch_mask=config1:32-47,fc_mask=config1:48-55}
		format/{chip,core}=config1:0-15 format/domain=config1:16-19 cpumask=0
		interface/{sockets=1,chipspersocket=2,coresperchip=2})
	for pmu in uncore_{cha,imc,iio,upi,m2m}_{0,1} amd_{df,l3} hv_24x7 nest_{mcs01,mcs23,powerbus0}_imc cstate_{core,pkg}; do
		make_pmu t "$pmu" $((type++)) "${formats[@]}"
	done
	# These PMUs' names for their events come from the kernel.
	pmutool list --metrics -j --sysroot t | jq -r '.metrics[].formula' | tr -d '\134' |
		grep -oE '\b(hv_24x7|nest_\w+|cstate_\w+|msr)@[A-Za-z0-9_-]+' | sort -u | while IFS=@ read -r pmu event; do
		put "t/sys/bus/event_source/devices/$pmu/events/$event" "event=$((type++))"
	done
}

@test "every metric of eight processors parses and plans" {
	needs_tables
	for machine in power8:385 power9:328 power10:238 skylake:263 icelake:270 sapphirerapids:297 zen3:10 neoverse-n1:31; do
		rm -rf t
		if [[ $machine == neoverse* ]]; then
			plan --model "${machine%:*}" -M all
		else
			whole_machine "${machine%:*}"
			plan --sysroot t -M all
		fi
		(($(planned '[.metrics[].name] | unique | length') >= ${machine#*:}))
		equal "$(planned '.pmus[] | select(.model) | select(.buckets == [])')" ''
		jq -r --arg machine "${machine%:*}" '.metrics[] | select(.reason) | "\($machine) \(.name): \(.reason)"' plan
	done >left
	# These need PMUs that the made-up machines lack, and roofline.bats has their reasons.
	sed -i -E '/ (dram_bandwidth|flops_per_byte|(dram|package)_(energy|power)):|^(power8|neoverse-n1) gflops:/d' left
	# Our own metrics are of generic events, which some cores lack.
	diff -u - <(grep -vE ' (dtlb_miss_rate|llc_miss_rate|llc_mpki|\w+_stalled): the .* has no such event' left) <<-END
	END
}
