#!/usr/bin/env bats
# -p and the children of its processes, in stat and in record.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load record

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_perf_events
}

launch_brood() {
	rm -f ready breed stop quiet go 'done'
	launch brood "$@"
	await test -e ready
}

# A script that ends the breeding, runs $0, and lets those that were bred take their faults.
PLAY='touch stop; until [ -e quiet ]; do sleep 0.01; done; eval "$0"
	touch go; until [ -e done ]; do sleep 0.01; done'

# count_brood OPTION...: attaches as the breeding begins, and counts only the known faults.
count_brood() {
	rm -f control ack
	mkfifo control ack
	pmutool stat -j -o rows --pre 'touch breed' -D -1 --control fifo:control,ack -p "$TARGET" "$@" \
		sh -c "$PLAY" 'echo enable >control; read -r line <ack'
}

# The totals of the events, if they differ each once.
totals() {
	jq -s 'group_by(.event) | map(map(.raw) | add) | unique[]' rows
}

@test "a pre-forked server's workers are left out with a warning, and added by --descendants" {
	launch_brood server 2
	record -p "$TARGET" --timeout 20
	contains "$(warnings)" '4 child processes' --descendants
	record --descendants -p "$TARGET" --timeout 300
	holds '[.functions[:2][].name] | sort == ["afterwards", "in_child"]'
	holds ".command == \"process id '$TARGET' and descendants\""
	lacks "$(warnings)" descendants
	# A worker that is named is not left out.
	record -p "$TARGET,$(<ready)" --timeout 20
	contains "$(warnings)" '3 child processes'
}

@test "stat says the same, apart from its rows" {
	launch_brood server 2
	run -0 pmutool stat -x, -e task-clock -p "$TARGET" true
	matches "${lines[0]}" '^# .*4 child processes.*--descendants'
	equal "${#lines[@]}" 2
	run -0 pmutool stat -j -e task-clock -p "$TARGET" true
	contains "$(jq -r '.warnings[]' <<<"$output")" '4 child processes'
	run -0 pmutool stat --descendants -i --per-thread -e task-clock -p "$TARGET" sleep 0.2
	contains "$output" "process id '$TARGET' and descendants" "brood-$(<ready)"
	lacks "$output" 'leaves out'
}

@test "processes and threads that are born while stat attaches count exactly once" {
	local events='{page-faults:u,minor-faults:u},faults:u'
	launch_brood processes 400
	run -0 count_brood --descendants -e "$events" -I 20
	equal "$output" ''
	equal "$(totals)" "$(<quiet)"
	launch_brood threads 400
	run -0 count_brood -e "$events" --per-thread
	equal "$output" ''
	equal "$(totals)" "$(<quiet)"
}

@test "processes that are born while record attaches are sampled exactly once" {
	launch_brood processes 400
	touch breed
	record --descendants -e page-faults:u -c 1 -p "$TARGET" sh -c "$PLAY" :
	# The rehearsal takes as many.
	holds ".lost > 0 or (.functions[] | select(.name == \"fault\").self) == 2 * $(<quiet)"
}

@test "probes count a function in the descendants" {
	needs_kernel probes
	launch_brood processes 4
	run -0 pmutool stat -j -o rows --pre 'touch breed' --descendants -p "$TARGET" -e page-faults:u \
		--function fault sh -c "$PLAY" :
	equal "$(jq 'select(.region).raw' rows)" "$((2 * $(<quiet)))"
}

@test "pmutool and its command are not among the descendants" {
	run -0 sh -c 'pmutool stat -e task-clock -p $$ true; :'
	lacks "$output" 'leaves out'
	sh -c 'pmutool record -q -o out.json --descendants -p $$ split 0.05; :' >/dev/null
	holds '[.threads[].name] - ["sh"] == []'
}

@test "the run lasts until the descendants have ended too, and their time is counted once" {
	mkfifo first second
	launch sh -c 'cat second & echo $! >child; read -r line <first'
	local parent=$TARGET
	await test -s child
	STARTED+=("$(<child)")
	launch pmutool stat -x, -I 10 -o rows -e task-clock --descendants -p "$parent"
	await test -s rows
	echo >first
	wait "$parent"
	sleep 0.15
	kill -0 "$TARGET"
	echo >second
	wait "$TARGET"

	launch sh -c 'sh -c "split 0.3; touch spent; read -r line <first"; touch reaped; exec sleep 60'
	await test -e spent
	record --descendants -p "$TARGET" sh -c 'echo >first; until [ -e reaped ]; do sleep 0.01; done'
	holds '.user_ns < 1e8'
}

@test "another user's descendant is left out, with a warning" {
	needs_root
	# Its children stay root's, as it turns into nobody.
	launch sh -c 'sleep 60 & echo $! >child; exec setpriv --reuid 65534 --regid 65534 --clear-groups sleep 60'
	await runs "$TARGET" sleep
	STARTED+=("$(<child)")
	run -0 as_nobody stat -e task-clock --descendants -p "$TARGET" true
	contains "$(tr -s ' \n' ' ' <<<"$output")" "1 descendant that this user may not measure (process $(<child))"
}

@test "ids may come as pidof and pgrep print them" {
	launch_brood server 0
	local worker command
	worker=$(<ready)
	record -p "$TARGET $worker" -t "$worker"$'\n'"$TARGET"$'\n' --timeout 100
	holds "[.processes[].pid] - [$TARGET] == [$worker]"
	pmutool record -q -p "$worker" --timeout 100
	run -0 pmutool report --pid "1 $worker" --tid $'1\n'"$worker"
	contains "$output" afterwards
	for command in 'stat -p' 'record -t' 'report --pid'; do
		# shellcheck disable=SC2086
		run ! pmutool $command ' '
		contains "$output" 'was given no id'
	done
	run -125 pmutool stat --descendants -t "$worker" true
	contains "$output" 'name it with -p'
}
