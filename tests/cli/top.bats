#!/usr/bin/env bats
# pmutool top: its updates in a pipe, and its view in tmux.
load view

TABLE='Self.*Function'

# One program until the file "go" appears, and then another.
launch_two_phases() {
	launch sh -c 'while [ ! -e go ]; do split 0.05; done; touch moved; exec hotspot 100'
}

@test "in a pipe it prints a plain table for each update, with the report's header" {
	needs_perf_events
	run -0 pmutool top -n 3 -I 100 split 100
	equal "$(grep -c '^Event .* samples at .* Hz, 0 lost$' <<<"$output")" 3
	matches "$output" $'\nTime .* wall, .* covered.*\n +Self .*% .* heavy'
	lacks "$output" $'\e'
	contains "$(on_terminal 80 env NO_COLOR=1 pmutool top --stdio -n 1 -I 100 split 100)" heavy
	contains "$(on_terminal 200 env TERM=dumb pmutool top -n 1 -I 100 split 100)" 'so the tables are plain' heavy
}

@test "its updates add up to the whole run, under each back end" {
	local backend
	needs_perf_events
	for backend in perf timer; do
		pmutool top -g --backend "$backend" -I 100 --window 60000 -o out.json split 0.8 >tables
		(($(grep -c ^Event tables) >= 3))
		# A timer may fire only at the kernel's ticks, and 200 samples stray by 3 points.
		near "$(share heavy light)" 75 13
		near "$(jq '[.functions[].self_weight] | add / 1e9' out.json)" 0.8 0.12
		holds '.covered > 0.85 and .lost == 0 and (.warnings | any(test("more like it")) | not)'
	done
}

@test "it shows only the window, of a running process and its descendants" {
	needs_perf_events
	launch_two_phases
	pmutool top -j -I 100 --window 300 --descendants -p "$TARGET" >out.json 3>&- &
	STARTED+=($!)
	await grep -q heavy out.json
	touch go
	await test -e moved
	await eval "tail -n 2 out.json | head -n 1 | grep spin | grep -qv heavy"
	kill -INT "${STARTED[-1]}"
	wait "${STARTED[-1]}" || echo $? >status
	equal "$(<status)" 130
	kill -0 "$TARGET"
}

@test "a wait that spans several updates is one wait, with its waker" {
	needs_wakers
	mkfifo fifo
	pmutool top --wall -I 100 --window 60000 -o out.json \
		sh -c '(sleep 0.8; echo >fifo) & exec cat fifo' >/dev/null
	holds '[.waits[] | select(.max_ns > 7e8 and .count < 5)] | length >= 2'
	holds '[.waits[].wakers[] | select(.name == "[still waiting]").total_ns] | add < 1e8'
}

# build NAME ARG...: a program whose line 3 loops as often as its argument says, or for good.
build() {
	printf '#include <stdlib.h>\nint main(int argc, char **argv) {\n%s\n}\n' \
		'for (volatile long i = argc > 1 ? atol(argv[1]) : -1; i; i--) continue;' >"$1.c"
	cc -g -o "$1" "$1.c" "${@:2}"
}

@test "it has the lines and code of a file with no build ID, and never those of another" {
	needs_perf_events
	needs objdump
	build app -Wl,--build-id=none
	run -0 pmutool top --sort line ./app 300000000
	contains "$output" app.c:3
	lacks "$output" 'no build ID'
	run -0 pmutool top --annotate main ./app 300000000
	contains "$output" app.c:3
	lacks "$output" 'no build ID'
	build other -Wl,--build-id=none
	run -0 pmutool top -I 60000 --sort line sh -c './app 300000000; mv other app'
	lacks "$output" other.c
	build app -Wl,--build-id=none
	build other -Wl,--build-id=none
	run -0 pmutool top -I 60000 --sort line sh -c './app 300000000; mv other app; ./app 1000000'
	contains "$output" main
	lacks "$output" other.c
}

@test "it has the lines and code of a deleted program, and of one in a container" {
	local id
	needs_namespaces
	needs objdump
	mkdir box
	for id in sha1 none; do
		build app -Wl,--build-id=$id
		build other -Wl,--build-id=$id
		mv other box/app
		launch unshare -m sh -c 'mount -t tmpfs none box && cp app box && exec box/app'
		await runs "$TARGET" app
		contains "$(pmutool top -n 1 -I 200 --sort line -p "$TARGET")" app.c:3
		contains "$(pmutool record --timeout 200 -o out.txt --annotate main -p "$TARGET" 2>&1 && cat out.txt)" app.c:3
		kill "$TARGET"
		launch ./app
		await runs "$TARGET" app
		rm app
		contains "$(pmutool top -n 1 -I 200 --annotate main -p "$TARGET")" app.c:3
		kill "$TARGET"
	done
}

@test "a reader that stops, or goes, costs no sample and no wait for ever" {
	needs_perf_events
	# The pipe is full from the start, and the run is many times what the rings hold.
	{ head -c 65536 /dev/zero && pmutool top -g -I 100 --window 60000 -o out.json sh -c 'split 1 >/dev/null; touch over'; } |
		{ await test -e over && cat >/dev/null; }
	near "$(jq '[.functions[].self_weight] | add / 1e9' out.json)" 1 0.15
	timeout 60 pmutool top -I 100 split 100 | head -n 1 >/dev/null
	equal "${PIPESTATUS[*]}" '0 0'
}

@test "its exit status and its errors are record's" {
	needs_perf_events
	run -3 pmutool top sh -c 'exit 3'
	run -127 pmutool top no-such-program
	contains "$output" 'command not found'
	run -125 pmutool top -e no-such-event true
	run -125 pmutool top -o missing/file touch ran
	contains "$output" missing/file
	[[ ! -e ran ]]
	run -0 pmutool top -g --tree callees -o graph.svg split 0.1
	contains "$output" 'then what it calls'
	contains "$(<graph.svg)" '<svg' heavy
	run -125 pmutool top -I 10 true
	run -125 pmutool top --format svg true
	contains "$output" 'give -o a name'
}

@test "the view follows its target, freezes, and saves just what it shows" {
	needs_perf_events
	launch_two_phases
	start_shell 100 30
	start pmutool top -g -I 100 --window 500 --descendants -p "$TARGET"
	sees ' LIVE $|LIVE$' ' heavy ' ' light ' '^Event .* 0 lost' '^Time .* covered'
	press p
	sees FROZEN
	screen | sed 1d >frozen
	touch go
	await test -e moved
	sleep 0.7
	equal "$(screen | sed 1d)" "$(<frozen)"
	press w C-u shown.pb.gz Enter
	sees 'Saved to shown.pb.gz'
	sees "^$(pmutool report shown.pb.gz | grep ^Event)\$" "^$(pmutool report shown.pb.gz | grep ^Time | tr '()' .)\$"
	shows_report "$TABLE" shown.pb.gz
	contains "$(pmutool report --sort line shown.pb.gz)" split.c:
	press p
	sees ' spin '
	await lacks_on_screen heavy
	press s
	sees '^Source of spin' 'hotspot.c'
	quit
	kill -0 "$TARGET"
}

@test "the cursor and the focus stay with their function as the updates come" {
	needs_perf_events
	start_shell 80 24
	start pmutool top -g -I 100 --window 400 split 100
	sees ' light '
	press / l i g h t Enter f
	sees 'focus on light keeps [23][0-9]\.'
	press 2
	sees '^\[light +\]$'
	press u
	sees '^\[heavy +\] *\[light +\]'
	quit
}

@test "--source waits for its function, and a suspended view loses no sample of a running target" {
	needs_perf_events
	launch_two_phases
	start_shell 80 24
	start pmutool top -g -I 100 --source spin --descendants -p "$TARGET"
	sees "no function named 'spin'"
	touch go
	sees '^Source of spin'
	press C-z
	sees Stopped
	sleep 1
	tm send-keys fg Enter
	press i
	sees '^About' '^Time +([2-9]|1\.[1-9]).* s wall' ' 0 lost'
	press q
	await is_gone "$(<pid)"
}

@test "a command's output is kept from the screen, can be read there, and is printed at the end" {
	local before
	needs_perf_events
	start_shell 80 24
	before=$(terminal_state)
	start pmutool top -I 100 sh -c \
		'echo first; echo second >&2; cat; test -t 1 && echo terminal; split 0.1; (sleep 1; while [ ! -e go ]; do sleep 0.05; done; echo late) & exit 3'
	sees ENDED 'ended with status 3' ' heavy '
	lacks "$(screen | grep -v ^Command)" first
	press o
	sees '^first$' '^second$'
	quit 3
	sees '^first$' '^second$' '^terminal$'
	touch go
	sees 'late$'
	has_state "$before"
	[[ ! $(compgen -G 'pmutool-output.*') ]]
}

@test "a long output is not held up, and stays whole in a file" {
	needs_perf_events
	start_shell 80 24
	start pmutool top -I 100 seq 200000
	sees ENDED
	quit
	sees '^200000$' 'The rest of the command.s output is in'
	cmp pmutool-output.* <(seq 200000)
}

@test "q, Ctrl-C and signals end the command and put the terminal back; Ctrl-Z stops both" {
	local before way child
	needs_perf_events
	start_shell 80 24
	before=$(terminal_state)
	for way in q:0 C-c:130 TERM:143 HUP:129 KILL:137; do
		rm -f child
		# shellcheck disable=SC2016 # The inner shell expands it.
		start pmutool top -I 100 sh -c 'echo $$ >child; exec split 100'
		sees ' heavy '
		child=$(<child)
		if [[ $way == q:0 ]]; then
			press C-z
			await has_state "$before"
			await grep -q 'State:.T' "/proc/$child/status"
			rm -f status
			# shellcheck disable=SC2016 # That shell expands it.
			tm send-keys 'fg; echo $? >status' Enter
			sees LIVE
		fi
		case $way in
		q:* | C-c:*) press "${way%:*}" ;;
		*) kill -"${way%:*}" "$(<pid)" ;;
		esac
		await is_gone "$child"
		ends_with "${way#*:}"
		[[ $way == KILL:* ]] || await has_state "$before"
	done
}

@test "if its sampler is killed, it ends the command and the command's children" {
	needs_perf_events
	# shellcheck disable=SC2016 # The inner shell expands them.
	launch pmutool top -I 100 sh -c 'sleep 60 & echo $PPID $$ $! >ids; wait'
	await test -s ids
	read -r sampler command child <ids
	kill -KILL "$sampler"
	wait "$TARGET" || status=$?
	equal "$status" 125
	contains "$(<launched)" 'the sampler was ended by a signal: Killed'
	is_gone "$command"
	await is_gone "$child"
}
