# shellcheck shell=sh disable=SC2154,SC2016
# machines: icelake zen3

# Linux gives Zen 3 only the front end's share.
case $VM_MACHINE in
zen3) counters=6 shares=1 ;;
*) counters=8 shares=4 ;;
esac

# profile 'OPTIONS OF TURNS' OPTION...: adds a line to the file "figures" for each function's metrics:
# FUNCTION METRIC TRUTH VALUE LOW HIGH, of which the last three may be null.
profile() {
	program="turns $1"
	shift
	# shellcheck disable=SC2086
	set_code $program -m
	# shellcheck disable=SC2086
	pmutool record -o profile "$@" $program
	unset_code
	read_figures
}

read_figures() {
	pmutool report -j profile >profile.json
	jq -r '.functions[] | .name as $name | .metrics // {} | to_entries[] |
		"\($name) \(.key) \(.value.value) \(.value.low) \(.value.high)"' profile.json >reported
	awk 'NR == FNR { known[$1]; rate[$1, $3] = rate[$1, "r" substr($2, 3)] = $4; next }
		!($1 in known) { next }
		{ truth = "" }
		split($2, event, "_per_") == 2 {
			truth = rate[$1, event[1]] / rate[$1, event[2]]
		}
		$2 ~ /^tma_/ && ($1, $2) in rate { truth = rate[$1, $2] / 10 }
		$2 == "frontend_stalled" { truth = rate[$1, "tma_frontend_bound"] / 10 }
		truth != "" { print $1, $2, truth, $3, $4, $5 }' /proc/x86code reported >>figures
}

# The same, with the top-down shares, and metrics of three times as many events as there are counters.
# A metric's name is its formula. To leave the kernel out saves reading its symbols.
profile_crowd() {
	# shellcheck disable=SC2046
	profile "$@" --all-user --topdown $(seq $((3 * counters)) | awk '
		function metric(a, b) { printf "--metric %s_per_%s=%s/%s\n", a, b, a, b }
		{ event[NR] = sprintf("r%xc4", NR) }
		END {
			for (i = 1; i <= NR; i++) metric(event[i], "cycles")
			for (i = 1; i <= NR / 2; i++) metric(event[i], event[i + NR / 2])
		}')
}

# count CONDITION: how many figures meet it. A share's error is in points, and any other in percent.
count() {
	awk '{
		given = $4 != "null"
		share = $2 ~ /^tma_|_stalled$/
		error = share ? $4 - $3 : 100 * ($4 / $3 - 1)
		if (error < 0) error = -error
		wrong = given && error > (share ? 5 : 15)
		held = given && $5 <= $3 && $3 <= $6
	}
	'"$1"' { n++; print >"/dev/stderr" }
	END { print n + 0 }' figures
}

note_errors() {
	note "$(awk '$4 != "null" {
		share = $2 ~ /^tma_|_stalled$/
		error = share ? $4 - $3 : 100 * ($4 / $3 - 1)
		if (error * error > worst[share] * worst[share]) worst[share] = error
		n++
	} END { printf "%d of %d figures; at worst %+.1f%%, and %+.1f points", n, NR, worst[0], worst[1] }' figures)"
}

# all_right LEAST: there are that many figures, and none is missing or wrong.
all_right() {
	note_errors
	at_least "$(wc -l <figures)" "$1" figures
	equal "$(count '!given || wrong')" 0 "missing or wrong figures"
}

ipc() {
	profile '-j 2 200' --all-user -F 10000 -e cycles,instructions
	run jq -r '.functions[:2][] | "\(.name) \(.ipc)"' profile.json
	near "$(echo "$out" | sed -n 's/^stalled //p')" 0.3 10% "stalled's IPC"
	near "$(echo "$out" | sed -n 's/^flowing //p')" 1.5 10% "flowing's IPC"
}
check "functions that take turns every 0.1 ms each get their own IPC" ipc

crowded() {
	profile_crowd 500 -F 10000
	all_right $((2 * (9 * counters / 2 + shares)))
}
check "with three times as many events as fit, their metrics and top-down shares are right" crowded

# Each update is scaled by itself, and the table has their sum.
live() {
	set_code turns 600 -m
	pmutool top --all-user --topdown -F 10000 -I 100 -o profile turns 600 >tables
	unset_code
	at_least "$(grep -c ^Event tables)" 3 updates
	match "$(cat tables)" 'Self .*front.* Function'
	read_figures
	all_right $((2 * shares))
	# Copied stacks fill the rings soonest.
	set_code turns 300 -m
	pmutool top --all-user --topdown -g -I 100 turns 300 >tables
	unset_code
	match "$(grep ^Event tables | tail -n 1)" ', 0 lost'
}
check "top --topdown gives each function's shares, over several updates" live

# Each sample must be a fair draw, so the period is longer than the functions take to come round.
# The figures of one run stray together, so if they are near a bound, those of more runs join them.
intervals() {
	for seed in 7 8 9; do
		profile_crowd "-n 12 -s $seed 1500" -F 800
		given=$(count given 2>/dev/null) held=$(count held 2>/dev/null)
		at_least "$given" 250 "figures with an interval"
		percent=$(calc "100 * $held / $given")
		! holds 'a > 91 && a < 98' "$percent" 0 || break
	done
	note "$held of $given intervals hold"
	near "$percent" 94.5 4.5 "percent that hold"
}
check "90 to 99% of the intervals hold" intervals

phases() {
	profile_crowd '-n 5 -p' -F 7000
	note_errors
	at_least "$(count given 2>/dev/null)" 100 "figures"
	equal "$(count wrong)" 0 "wrong figures"
}
check "a function that runs once, for 20 to 100 ms, gets right metrics or none" phases

# These events make four buckets, and a turn lasts 4 ms on average.
in_step() {
	profile_crowd '-c 16000 300' -F 6000
	all_right $((2 * (9 * counters / 2 + shares)))
}
check "a program whose cycle is a round of the buckets gets right ones" in_step

answer() {
	profile 300 --topdown -F 4000
	run pmutool report profile
	if [ "$shares" = 1 ]; then
		no_match "$out" '^Largest'
		return
	fi
	stalled=$(code_truth occurred tma_backend_bound stalled)
	flowing=$(code_truth occurred tma_backend_bound flowing)
	all=$((stalled + flowing))
	cycles=$(($(code_truth occurred cycles stalled) + $(code_truth occurred cycles flowing)))
	near "$(echo "$out" | sed -n 's/^Largest: tma_backend_bound, at \(.*\)%.*/\1/p')" \
		"$(calc "100 * $all / $cycles")" 5 "the largest cause"
	owner=$(echo "$out" | sed -n '/^Owns .*Function  *Module/ { n; p; q; }')
	match "$owner" ' stalled '
	near "$(echo "${owner%%%*}" | xargs)" "$(calc "100 * $stalled / $all")" 10 "the part that stalled owns"
}
check "the report names the true largest cause and its function, if all causes are measured" answer

# The rival comes after a third of the time, and keeps every counter.
beside_a_rival() {
	rival=$(seq "$counters" | awk '{ printf "%sr%xc5", (NR > 1 ? "," : ""), NR }')
	set_code turns -m
	run pmutool record --all-user -o profile -e r1c4,r2c4 \
		sh -c "turns 50; pmutool stat -C 0 -o rival -e '{$rival}:D' turns 100"
	unset_code
	match "$err" 'another user had the counters'
	pmutool report -j profile >profile.json
	sampled=$(jq '[.functions[] | select(.module == "turns").self_weight] | add' profile.json)
	truth=$(calc "$sampled / ($(code_truth occurred 0x1c4 stalled) + $(code_truth occurred 0x1c4 flowing))")
	near "$truth" 0.33 0.05 "the part that was sampled"
	for covered in $(jq '.covered, .events[0].covered, .events[1].covered' profile.json); do
		near "$covered" "$truth" 0.05 covered
	done
}
check "coverage is true beside a rival" beside_a_rival

never_interrupts() {
	requires model
	run pmutool record --all-user -o profile -e r1c4 turns 100
	match "$err" 'never interrupted'
	at_most "$(pmutool report -j profile | jq .covered)" 0.05 covered
}
check "and on a PMU that never interrupts" never_interrupts

clock_beside_cycles() {
	set_code turns -m
	pmutool record -q -o profile.json -C 0 -e cycles,task-clock -F 1000 \
		sh -c 'for _ in 1 2 3 4; do turns 30 & done; wait'
	unset_code
	near "$(jq '.counters["task-clock"] / .duration_ns' profile.json)" 1 0.2 "task-clock for each ns"
}
check "on a whole CPU, task-clock beside cycles has the CPU's time, once" clock_beside_cycles
