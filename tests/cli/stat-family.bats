# What of a command the counters do not follow: privileged programs, and children left behind.
# shellcheck disable=SC2016,SC2154
load stat.bash

# privileged PROGRAM: a copy in this folder, which runs as another group.
privileged() {
	needs_root
	install -g 65534 -m 2755 "$(type -P id)" "$(type -P "$1")" .
	[[ $(./id -g) == 65534 ]] || skip "needs another system setting: the setgid bit is ignored here"
	(($(</proc/sys/fs/suid_dumpable) != 1)) || skip "needs another system setting: fs.suid_dumpable is 1"
}

@test "a program that changes its group is partial, however short it is" {
	privileged true
	for _ in {1..20}; do
		run -0 count -e task-clock,page-faults,duration_time ./true
		equal "$(rows 'select(.event).status')" "partial partial counted"
	done
	run -0 pmutool stat -e task-clock ./true
	contains "${output//$'\n'/ }" "task-clock: partial" setgid
}

@test "a privileged program is noticed behind a wrapper, with the time that was missed" {
	privileged sleep
	run -0 count -e page-faults env ./sleep 0.5
	equal "$(rows '.status, value > 0, .gap > 1e8')" "partial true true"
	run -0 count -e page-faults -I 100 env ./sleep 0.5
	contains "$(tail -n 1 rows)" "not counted" setgid
}

@test "a setgid bit that changes nothing costs nothing" {
	install -g "$(id -g)" -m 2755 "$(type -P true)" .
	for _ in {1..50}; do
		run -0 count -e task-clock ./true
		equal "$(rows .status)" counted
		equal "$output" ""
	done
}

@test "a child that outlives the command is warned of, and left alone" {
	mkfifo gate
	pmutool stat -e task-clock sh -c '(read -r _ <gate; touch lived) &' >said 2>&1 3>&-
	echo >gate
	await test -e lived
	contains "$(<said)" "outlived the command"
}

@test "children that were waited for, stopped or never counted bring no warning" {
	run -0 pmutool stat -e task-clock sh -c 'true | true; sleep 0.01 & wait'
	lacks "$output" outlived
	run -0 pmutool stat -e task-clock --timeout 50 sh -c 'sleep 5; true'
	lacks "$output" outlived
	run -0 pmutool stat -e task-clock --no-inherit sh -c 'sleep 0.2 &'
	lacks "$output" outlived
}
