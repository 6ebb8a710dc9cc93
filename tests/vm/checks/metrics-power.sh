# shellcheck shell=sh disable=SC2154,SC2016
# machines: power9 power10

[ "$VM_MACHINE" = power10 ] && stack=CPI || stack=cpi_breakdown

# stack_gets_its_shares CONFLICTS_OPTION POINTS TARGET...
stack_gets_its_shares() {
	requires root
	pmutool conflicts -j "$1" -M "$stack" >plan || at_most $? 1 "the status of conflicts"
	points=$2
	shift 2
	run pmutool stat -j -o rows -M "$stack" "$@"
	equal "$status" 0
	equal "$(echo "$err" | grep -c 'split, and so mix')" "$(jq '[.metrics[].pieces > 1] | if any then 1 else 0 end' plan)"
	equal "$(jq -s 'map(select(.metric)) | length' rows)" "$(jq '.metrics | length' plan)"
	equal "$(jq -r 'select(.status | test("^(counted|estimated)$") | not) | .event // .metric' rows)" '' "not counted"
	jq -s --slurpfile plan plan '
		($plan[0] | [(.pmus[0].events[] | {(.event): .share}), (.metrics[] | {(.name): .share})] | add) as $shares |
		map(."pcnt-running" - 100 * $shares[.event // .metric] | fabs) | max' rows >worst
	at_most "$(cat worst)" "$points" "the largest difference from the plan, in points"
	note "$(wc -l <rows) rows, within $(cat worst) points of the plan"
}
check "the whole CPI stack runs on CPUs, at its planned shares" stack_gets_its_shares -j 0.5 -a sleep 10
check "and on a task" stack_gets_its_shares --per-task 1.5 deeds spin=600

tree() {
	requires root
	run pmutool stat --td-level 2 deeds spin=200
	equal "$status" 0
	match "$err" '100.0% +(run_cpi|RUN_CPI) '
	no_match "$err" 'td-level 2 breaks'
}
check "--topdown shows the stack as shares of the whole CPI" tree

# QEMU counts run cycles on PMC6 but not on PMC2, and takes one cycle for each instruction.
run_cpi() {
	requires emulator
	for choice in --topdown '-M run_cpi'; do
		# shellcheck disable=SC2086
		run pmutool stat -j $choice deeds spin=50
		near "$(echo "$err" | grep '^{' | jq 'select(.metric // "" | test("^run_cpi$"; "i"))."metric-value"')" 1 1% "$choice"
	done
}
check "the whole CPI is right, from PMC5 and PMC6" run_cpi

# The command spins for 50 ms outside the cgroup, and then for 20 ms inside.
cgroups() {
	requires emulator
	work='deeds spin=50; echo $$ >/sys/fs/cgroup/busy/cgroup.procs; exec deeds spin=20'
	mkdir /sys/fs/cgroup/busy
	run pmutool stat -j -a --metric 'ms=instructions/1e6' --metric-only sh -c "$work"
	at_least "$(echo "$err" | jq '."metric-value"')" 69 "millions of instructions on the whole machine"
	run pmutool stat -j -a -G busy --metric 'ms=instructions/1e6' -M run_cpi --metric-only sh -c "$work"
	rmdir /sys/fs/cgroup/busy
	near "$(echo "$err" | jq 'select(.metric == "ms")."metric-value"')" 20 1 "and in the cgroup"
	equal "$(echo "$err" | jq -sc 'map(.cgroup + " " + .status)')" '["busy counted","busy counted"]'
}
check "metrics follow a cgroup" cgroups
