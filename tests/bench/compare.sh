#!/usr/bin/env bash
# How often --diff flags real runs of a program against itself, and against 10% more work.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"

COMPARISONS=${COMPARISONS:-100}
declare -A work=([base]=50000000 [same]=50000000 [more]=55000000) flagged=()

# save KIND FILE STEPS
save() {
	case $1 in
	profiles) pmutool record -q -F 4000 -o "$2.pb.gz" steps "$3" ;;
	counts) pmutool stat -e task-clock,page-faults,context-switches --save "$2.json" steps "$3" ;;
	esac >/dev/null 2>log || { cat log >&2 && return 1; }
}

# Five runs a side, which take turns in an order that the seed decides.
compare() {
	local run side turn status=0 sides=(base same more)
	for run in 1 2 3 4 5; do
		turn=$RANDOM
		for side in 0 1 2; do
			side=${sides[(side + turn) % 3]}
			save "$1" "$1.$side.$run" "${work[$side]}"
		done
	done
	pmutool report -j --diff "$1".base.* --after "$1".same.* >same.json
	flagged[$1.same]+=$(jq -j 'if any(.. | .beyond_noise?; . == true) then "x" else "" end' same.json)
	pmutool report --diff "$1".base.* --after "$1".more.* --fail-above 5 >log 2>&1 || status=$?
	((status != 1)) || flagged[$1.more]+=x
	((status <= 1))
}

percent() {
	local marks=${flagged[$1]-}
	echo $((100 * ${#marks} / COMPARISONS))
}

for kind in counts profiles; do
	for ((seed = 0; seed < COMPARISONS; seed++)); do
		RANDOM=$seed
		compare "$kind"
	done
	figure "$kind: a program against itself, any row marked (%)" "$(percent "$kind.same")" at-most 5
	figure "$kind: 10% more work, --fail-above 5 fails (%)" "$(percent "$kind.more")" at-least 95
done
