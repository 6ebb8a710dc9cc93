# shellcheck shell=sh disable=SC2154
# machines: centriq power9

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
