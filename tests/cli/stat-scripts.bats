# What scripts use: --control, --filter, --save, and files that several runs share.
# shellcheck disable=SC2016,SC2154
load stat.bash

@test "-D -1 counts only between enable and disable, which are acknowledged" {
	mkfifo ctl ack
	count -D -1 --control fifo:ctl,ack -e page-faults bash -c '
		tell() { echo "$1" >ctl; read -r answer <ack; [[ $answer == ack ]]; }
		deeds faults=5000 && tell enable && deeds faults=1000 && tell ping && tell disable &&
			deeds faults=5000 && tell enable && deeds faults=1000 && tell disable'
	near "$(rows value)" 2400 400
	equal "$(rows .status)" counted
}

@test "--control takes descriptors, and names a command that it does not know" {
	mkfifo ctl ack
	run -0 count -D -1 --control fd:8,9 -e page-faults bash -c 'echo bogus >&8; read -r <&9' 8<>ctl 9<>ack
	contains "$output" "ignored 'bogus'"
	equal "$(rows '.status, .reason')" 'not counted counting was disabled, until --control should enable it'
}

@test "a channel that cannot work is refused" {
	touch plain
	refused 'make it with mkfifo' --control fifo:missing
	refused 'not a FIFO' --control fifo:plain
	refused 'descriptor 77 is not open' --control fd:77
	refused 'fifo:CTL' --control ctl
	refused --control -D -1
}

@test "--filter needs a tracepoint before it" {
	refused 'goes after the -e' --filter 'fd == 1'
	refused tracepoint -e page-faults --filter 'fd == 1'
}

@test "--table shows each run's time, and needs -r" {
	run -0 pmutool stat -r 3 --table -n deeds sleep=10
	equal "$(grep -cE '^ +0\.[0-9]+ +\([-+]0\.[0-9]+\)' <<<"$output")" 3
	refused -r --table
}

@test "--no-csv-summary leaves out the first field of the totals" {
	run -0 pmutool stat -x, -I 1000 --summary -e page-faults true
	matches "${lines[-1]}" '^ *summary,[0-9]+,,page-faults,'
	run -0 pmutool stat -x, -I 1000 --summary --no-csv-summary -e page-faults true
	matches "${lines[-1]}" '^[0-9]+,,page-faults,'
}

@test "--interval-clear clears a terminal, and nothing else" {
	contains "$(on_terminal 100 pmutool stat -I 10 --interval-clear -e cs deeds sleep=30)" $'\e[H'
	run -0 pmutool stat -I 10 --interval-clear -e cs deeds sleep=30
	lacks "$output" $'\e'
}

@test "--save writes JSON beside the table, for report" {
	OMPI_COMM_WORLD_RANK=7 run -0 pmutool stat -r 2 --save 'counts.%r' -e page-faults deeds faults=1000
	contains "$output" 'seconds time elapsed'
	equal "$(jq -c '[.event, .runs, .raw >= 1000]' counts.7)" \
		$'["page-faults",2,true]\n["duration_time",2,true]'
	contains "$(pmutool report counts.7)" page-faults
	refused 'means nothing' --save 'counts.%z'
	refused missing/counts --save missing/counts
}

@test "four runs that add to one file leave whole lines" {
	local events run pids=()
	events=$(printf 'cs,faults,%.0s' {1..40})task-clock
	for run in 1 2 3 4; do
		count --append -I 1 -e "$events" deeds sleep=$((200 + run)) 3>&- &
		pids+=($!)
	done
	wait "${pids[@]}"
	equal "$(jq -sc 'map(.event) | unique' rows)" '["cs","faults","task-clock"]'
}

@test "the feed outlasts a folder that takes no file for a while" {
	mkdir folder
	pmutool stat --quiet -I 10 --prometheus folder/out.prom -e cs deeds await=done 2>log 3>&- &
	await test -e folder/out.prom
	mv folder away
	await grep -q 'trying again' log
	mkdir folder
	await test -e folder/out.prom
	touch "done"
	wait $!
	equal "$(grep -c 'trying again' log)" 1
}

@test "a name that a spreadsheet would take for a formula stays text" {
	cp "$TEST_BIN/deeds" '=1+2'
	'./=1+2' tell=id await=go tell=ran await=done 3>&- &
	await test -s id
	# A task that sleeps throughout has no count, so the command waits until this one has run.
	run -0 pmutool stat -x, --per-thread -p $! -e faults --metric 'm=0*faults - 1' deeds tell=go await=ran
	touch "done"
	wait $!
	matches "${lines[-2]}" "^'=1\+2-[0-9]+,"
	matches "${lines[-1]}" ",-1(\.0*)?,"
}
