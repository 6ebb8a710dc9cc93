# shellcheck shell=sh disable=SC2154
# machines: power8 power9 power10 power11

model=$VM_MACHINE
[ "$(cat /sys/bus/event_source/devices/cpu/format/event)" != config:0-19 ] || model=isav3

first() {
	printf '%s\n' "$out" | jq -c ".pmus[0] | $1"
}

model_agrees_with_the_kernel() {
	requires root
	# libpfm4 does not know POWER11's id.
	[ "$VM_MACHINE" != power11 ] || export LIBPFM_FORCE_PMU=power10
	run power-oracle "$(dirname "$(command -v pmutool)")/pmu-events.index" 5000
	equal "$status" 0
	note "$out"
	equal "$(echo "$out" | jq -sc 'map([.per_task, .accepted + .refused, .differences])')" '[[0,5000,0],[1,5000,0]]'
	equal "$(echo "$out" | jq -s 'all(.accepted > 500 and .refused > 500)')" true "both verdicts are common"
	equal "$(echo "$out" | jq -s 'all(.events > 1500 and .ran == .groups)')" true "every bucket runs"
	[ "$VM_MACHINE" = power8 ] || at_least "$(echo "$out" | jq -s 'map(.recoded) | add')" 10 "groups with another code"
}
check "the model and the kernel agree on 5,000 groups, and every bucket runs" model_agrees_with_the_kernel

description_matches_sysfs() {
	filter='.pmus[] | select(.pmu == "cpu") | [.type, .formats, (.events | map([.name, .config]))]'
	equal "$(pmutool list --json --model "$model" 'cpu/*' | jq -Sc "$filter")" \
		"$(pmutool list --json 'cpu/*' | jq -Sc "$filter")"
	run pmutool conflicts --json cycles instructions
	equal "$(first '[.method, .model]')" "[\"model\",\"$model\"]"
}
check "the built-in names and formats are the driver's" description_matches_sysfs

probing_finds_the_pmcs() {
	requires root
	set -- r10004 r10006 r20004 r30004 r40004 r40006 r40008 r4 r600f4
	answer='[.optimal, (.buckets | length), ([.conflicts[].events | select(length == 2)] | sort)]'
	run pmutool conflicts --json "$@"
	by_model=$(first "$answer")
	run pmutool conflicts --json --probe "$@"
	equal "$status $(first .method)" '1 "probe"'
	equal "$(first "$answer")" "$by_model"
	equal "$by_model" '[true,3,[["r10004","r10006"],["r40004","r40006"],["r40004","r40008"],["r40006","r40008"]]]'
}
check "probing alone finds the PMC conflicts" probing_finds_the_pmcs

# PMC5 counts one event only, and r500fb is not it.
lone_event_is_tried() {
	requires root
	run pmutool conflicts --probe r500fb
	equal "$status" 1
	match "$out" 'none can be counted'
	run pmutool conflicts --probe r500fa
	equal "$status" 0
}
check "conflicts asks the kernel even about one event" lone_event_is_tried

stat_gets_the_planned_shares() {
	requires root
	events=cycles,r10002,r10004,r26880,r400f6
	run pmutool conflicts --json "$events"
	planned=$(first '[.events[] | select(.companion | not) | 100 * .share]')
	run pmutool stat -j -a -e "$events" sleep 1
	equal "$status" 0
	for i in 0 1 2 3 4; do
		near "$(echo "$err" | grep '^{' | jq -s ".[$i][\"pcnt-running\"]")" "$(echo "$planned" | jq ".[$i]")" 3 "event $i"
	done
}
check "stat gets the shares that conflicts promised" stat_gets_the_planned_shares

# As typed, the first three are all for PMC1 and the other two for PMC2.
equivalent_codes_count_alike() {
	events='{r10004,r1001e,r10002,r20004,r200f4}'
	[ "$model" != isav3 ] || events='{r10004,r100f0,r20004,r400f0,r400fa}'
	run pmutool stat -j -e "$events" split 0.02
	equal "$status" 0
	no_match "$err" 'warning|not counted|not supported'
	equal "$(echo "$err" | jq -s 'all(."pcnt-running" == 100)')" true
	got=$(echo "$err" | jq -s '.[1]."counter-value" | tonumber')
	run pmutool stat -x, -e cycles split 0.02
	near "$got" "${err%%,*}" 10%
}
check "a group that fits only by equivalent codes counts as cycles do" equivalent_codes_count_alike

ebb_samples_on_this_pmu() {
	requires ebb
	run pmutool ebb-run --backend ebb -F 20000 -o profile.json split 0.05
	equal "$status" 0
	at_least "$(jq .samples profile.json)" 300
	equal "$(jq -r .backend profile.json)" ebb
}
check "EBB samples cycles, by this PMU's code for them" ebb_samples_on_this_pmu
