#!/usr/bin/env bats
# stat --vs. Page faults are its measure, since they do not depend on the machine's load.
# shellcheck disable=SC2016,SC2154
load stat.bash

# versus STATUS ARG...
versus() {
	run "-$1" --separate-stderr pmutool stat -e page-faults --ignore duration_time "${@:2}"
}

@test "the verdict is the gate's, and the report that of report --diff" {
	versus 1 -r 5 --vs 'deeds faults=5000' --fail-above 5 deeds faults=5500
	contains "$stderr" "Before    deeds faults=5000" "After     deeds faults=5500" \
		"5 runs a side, in turns" "1 change is beyond the noise" "grew past the limit of 5%"
	versus 0 -r 5 --vs 'deeds faults=5000' --fail-above 15 deeds faults=5500
	versus 0 -r 5 --vs 'deeds faults=5500' --fail-above 0 deeds faults=5000
	versus 0 -r 5 -j -o out.json --vs 'deeds faults=5000' deeds faults=5500
	equal "$stderr$(jq -c '.rows[] | [.runs, .before.runs, .beyond_noise]' out.json)" '[5,5,true]'
	near "$(jq '.rows[0].change' out.json)" 500 10
}

@test "elapsed time is among the rows" {
	run -1 pmutool stat -n -r 4 --vs true --fail-above 100 sleep 0.4
	contains "$output" "duration_time grew past the limit"
}

@test "they take turns, ten times by default, and each leads as often" {
	versus 0 --pre 'printf p >>scripts' --vs 'sh -c "printf b >>order"' sh -c 'printf a >>order'
	matches "$(<order) $(wc -c <scripts)" '^(baab|abba){5} 20$'
}

@test "what both runs of a pair suffer is no noise" {
	put load 'echo >>runs; exec deeds faults=$(($1 + ($(wc -l <runs) - 1) / 2 % 3 * 3000))'
	versus 1 -r 6 --vs 'sh load 1000' --fail-above 5 sh load 1500
}

@test "the string is split into words, and no shell sees it" {
	versus 0 -r 1 --vs "printf '[%s]' a\\ b \"c \\\"d\\\"\" '' \$HOME * >x ;\`id\`" true
	equal "$output" '[a b][c "d"][][$HOME][*][>x][;`id`]'
}

@test "a run that fails ends it, with the pairs so far and no verdict" {
	put flaky 'echo >>runs; [ $(wc -l <runs) != 3 ] && deeds faults=5000'
	versus 2 --vs true --fail-above 5 sh flaky
	contains "$stderr" "2 runs a side" "a run after failed: sh ended with status 1"
	lacks "$stderr" "grew past"
	versus 2 --vs 'sh -c "kill -KILL $$"' true
	contains "$stderr" "a run before failed: sh was ended by a signal"
	versus 2 --vs ./missing true
	contains "$stderr" "cannot run ./missing"
	versus 2 --timeout 500 --vs true sleep 60
	contains "$stderr" "stopped before its end"
}

@test "a signal ends it with no verdict, unless -r 0 asked for that" {
	put stopper 'echo >>runs; [ $(wc -l <runs) != 4 ] || { kill $PPID; exec sleep 60; }; deeds faults=5000'
	versus 2 --vs true --fail-above 5 sh stopper
	contains "$stderr" "3 runs a side" "a signal ended the runs"
	rm runs
	versus 1 -r 0 --vs true --fail-above 5 sh stopper
	contains "$stderr" "3 runs a side"
}

@test "every run starts with the signals that pmutool was given" {
	versus 0 -r 2 --vs 'grep -E ^Sig(Blk|Ign) /proc/self/status' grep -E '^Sig(Blk|Ign)' /proc/self/status
	equal "$(sort -u <<<"$output")" "$(grep -E '^Sig(Blk|Ign)' /proc/self/status)"
}

@test "every run reads the same input, and a pipe is refused" {
	seq 1000 >input
	{ read -r _ && versus 0 -r 2 --vs 'wc -l' wc -l; } <input
	equal "$(paste -sd' ' <<<"$output")" "999 999 999 999"
	equal "$(pmutool stat -r 3 -o out wc -l <input | paste -sd' ')" "1000 1000 1000"
	mkfifo pipe && exec 8<>pipe
	versus 0 -r 2 --vs cat cat <&8
	contains "$stderr" "read /dev/null in its place"
	echo waiting >&8
	versus 2 -r 2 --vs cat cat <&8
	contains "$stderr" "standard input is a pipe" "<FILE"
}

@test "regions and metrics are compared too" {
	cc -O1 -I"$ROOT/lib/agent" -o matrix "$ROOT/lib/agent/example/matrix.c"
	versus 0 -r 2 -j -o out.json --regions --metric half=page-faults/2 --focus fill --vs ./matrix ./matrix
	equal "$(jq -c '[.rows[] | .name | sub(":u"; "")], ([.rows[] | .runs, .before.runs] | unique)' out.json)" \
		$'["calls","time","page-faults","half"]\n[2]'
}

@test "bad options say what to do, with the gate's status" {
	local case
	for case in '-I 10:whole runs' '--save x:leave out --save' '-x,:leave out --save' '--vs true:once' \
		'-e @-:save the list' '--fail-above x:a percentage' '--metric-only:--focus'; do
		# shellcheck disable=SC2086 # It is a list.
		run -2 pmutool stat --vs 'touch ran' ${case%%:*} touch ran
		contains "$output" "${case#*:}"
	done
	run -2 pmutool stat --vs ' ' true
	contains "$output" "takes the command"
	run -2 pmutool stat --vs "sh -c 'true" true
	contains "$output" "not closed"
	run -2 pmutool stat --vs true
	contains "$output" "a second command"
	refused "add --vs" --fail-above 5
}
