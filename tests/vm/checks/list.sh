# shellcheck shell=sh disable=SC2154
# machines: centriq power8 power9 power10
# options: --with linux-perf

every_name_parses() {
	pmutool list --names >names
	at_least "$(wc -l <names)" 100 names
	pmutool list >text
	match "$(cat text)" 'core PMU, type'
	pmutool list --capture tree
	pmutool list --sysroot tree --names tracepoint software >names
	run pmutool conflicts --sysroot tree @names
	equal "$status" 0
}
check "list shows names that parse, and captures them" every_name_parses

# On these PMUs, a name's one term is its whole config.
encodings_are_perfs() {
	requires perf
	perf list --details | awk '/^  [a-z]/ { name = $1 }
		/^ +(cpu|armv8[a-z0-9_]*)\/event=[^,]*\/ *$/ { split($1, part, "[=/]"); print name, part[3] }' | sort -u >theirs
	pmutool list --json vendor | jq -r '.vendor[] | "\(.name | ascii_downcase) \(.config)"' >ours
	awk 'NR == FNR { ours[$1] = $2; next } $1 in ours { sub(/^0$/, "0x0", $2); print $1, $2, ours[$1] }' ours theirs >shared
	at_least "$(wc -l <shared)" 70 "names that both know"
	note "$(wc -l <shared) of the $(wc -l <theirs) names of $(perf --version)"
	equal "$(awk '$2 "" != $3' shared)" "$(changed_since_6_1)"
}

# The name, perf's code and ours. Since Linux 6.1, POWER10's table has moved this event to PMC5.
changed_since_6_1() {
	[ "$VM_MACHINE" != power10 ] || echo 'pm_run_inst_cmpl 0x400fa 0x500fa'
}
check "a name has perf's encoding, unless the tables have changed it" encodings_are_perfs

vendor_names() {
	run pmutool list -j PM_LD_MISS_L1
	match "$(echo "$out" | jq -r '.vendor[] | select(.name == "PM_LD_MISS_L1") | .description')" '[Ll]oad'
	run pmutool conflicts -j -e pm_run_inst_cmpl:u
	match "$(echo "$out" | jq -r '.pmus[0].events[0].config')" '^0x[45]00fa$'
	run pmutool conflicts -e PM_RUN_INST_CMLP
	match "$err" 'did you mean PM_RUN_INST_CMPL'
}

owners_move() {
	requires hotplug emulator
	pmutool cpumask --watch l2cache_0 >changes &
	watcher=$!
	sleep 1
	cpu_offline 0
	sleep 1
	match "$(pmutool cpumask l2cache_0)" ' 0 +offline'
	cpu_offline 2 3
	sleep 1
	cpu_online 3
	sleep 1
	kill "$watcher"
	wait "$watcher"
	match "$(cat changes)" 'owner 0 -> 1'
	match "$(cat changes)" 'is gone'
	match "$(cat changes)" 'new owner 3'
}

case $VM_MACHINE in
power*) check "vendor names are listed, found and suggested" vendor_names ;;
centriq) check "cpumask --watch follows owners through hotplug" owners_move ;;
esac
