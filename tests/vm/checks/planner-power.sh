# shellcheck shell=sh disable=SC2154
# machines: power8 power9 power10

first() {
	printf '%s\n' "$out" | jq -c ".pmus[0] | $1"
}

model_agrees_with_the_kernel() {
	requires root
	run power-oracle 5000
	equal "$status" 0
	note "$out"
	equal "$(echo "$out" | jq -sc 'map([.per_task, .accepted + .refused, .differences])')" '[[0,5000,0],[1,5000,0]]'
	equal "$(echo "$out" | jq -s 'all(.accepted > 500 and .refused > 500)')" true "both verdicts are common"
	equal "$(echo "$out" | jq -s 'all(.events > 900 and .ran == .groups)')" true "every bucket runs"
}
check "the model and the kernel agree on 5,000 groups, and every bucket runs" model_agrees_with_the_kernel

description_matches_sysfs() {
	filter='.pmus[] | select(.pmu == "cpu") | [.type, .formats, (.events | map([.name, .config]))]'
	equal "$(pmutool list --json --model "$VM_MACHINE" 'cpu/*' | jq -Sc "$filter")" \
		"$(pmutool list --json 'cpu/*' | jq -Sc "$filter")"
	run pmutool conflicts --json cycles instructions
	equal "$(first '[.method, .model]')" "[\"model\",\"$VM_MACHINE\"]"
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
