# shellcheck disable=SC2016,SC2154
load stat.bash

# A shell and its child, which both write their ids to "pids".
FAMILY='echo $$ >>pids; deeds faults=500 tell=pids sleep=60000; true'

family_is_gone() {
	local pid
	while read -r pid; do
		await is_gone "$pid"
	done <pids
}

# stopped_by SIGNAL STATUS [PREFIX]...
stopped_by() {
	local status=0
	"${@:3}" pmutool stat -j -o rows -e page-faults sh -c "$FAMILY" 3>&- &
	await has_lines 2 pids
	kill "-$1" $!
	wait $! || status=$?
	equal "$status" "$2"
	near "$(rows value)" 700 200
	family_is_gone
}

@test "SIGTERM gives the counts so far, and leaves no process behind" {
	stopped_by TERM 143
}

@test "so does SIGINT" {
	stopped_by INT 130 env --default-signal=INT
}

@test "so does SIGINT in a background job, whose command ignores it" {
	stopped_by INT 130 env --ignore-signal=INT
}

@test "Ctrl-C on a terminal reaches the command once" {
	cat >listener <<-'EOF'
		trap 'echo >>heard' INT
		touch ready
		until [ -e heard ]; do sleep 0.02; done
		sleep 0.2
		exit 7
	EOF
	press() { await test -e ready && printf '\003' && await test -s rows; }
	press | env --default-signal=INT script -qec \
		'exec pmutool stat -j -o rows -e task-clock sh listener' /dev/null || echo $? >status
	equal "$(cat status) $(wc -l <heard) $(rows .status)" "7 1 counted"
}

@test "with no command, SIGINT ends the count" {
	local status=0
	pmutool stat -j -I 10 --summary -o rows -e task-clock -p $$ 3>&- &
	await test -s rows
	kill -INT $!
	wait $! || status=$?
	equal "$status" 130
	equal "$(jq -s 'last.interval' rows)" null
}

@test "-r 0 repeats until a signal, and leaves out the run that was cut short" {
	run -143 pmutool stat -r 0 -e page-faults \
		sh -c 'echo >>runs; [ $(wc -l <runs) -lt 4 ] || { kill $PPID; exec sleep 60; }'
	contains "$output" "(3 runs)"
}

@test "--timeout ends the command and its children, and is no failure" {
	count --timeout 500 -e page-faults sh -c "$FAMILY"
	equal "$(rows .status)" counted
	family_is_gone
}

@test "a command that ignores SIGTERM is killed" {
	run -137 pmutool stat -e cs sh -c 'trap "" TERM; echo $$ >pids; kill $PPID; exec sleep 60'
	contains "$output" "outlived SIGTERM" "seconds time elapsed"
	family_is_gone
}

@test "a closed pipe ends the run, and the other output still gets the counts" {
	{ pmutool stat -x, -I 10 --prometheus out.prom -o /dev/stdout -e task-clock sh -c "$FAMILY" \
		2>errors || echo $? >status; } | await has_lines 2 pids
	equal "$(cat status)" 125
	contains "$(cat errors)" "Broken pipe"
	grep -q '^pmutool_events_total' out.prom
	family_is_gone
}

@test "a full disk is an error, not a short file" {
	run -125 pmutool stat -o /dev/full true
	contains "$output" "No space left"
	run -125 sh -c 'pmutool stat true 2>/dev/full'
	run -125 pmutool stat -I 5 -o /dev/full sh -c 'sleep 0.1; touch finished'
	[[ -e finished ]]
	echo precious >out
	run -125 bash -c 'set -o pipefail; (ulimit -f 0; exec pmutool stat -o out true) 2>&1 | cat'
	contains "$output" "cannot write out"
	equal "$(cat out)" precious
}
