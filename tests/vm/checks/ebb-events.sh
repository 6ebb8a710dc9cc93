# shellcheck shell=sh disable=SC2154,SC2034
# machines: power9 power10
# options: --file tests/support/harmless.sh

# shellcheck source=../../support/harmless.sh
. "$FILES/harmless.sh"

export BURN=0.004
BACKEND=ebb RATE='-c 20000'

emulated() {
	requires ebb emulator
	"$@"
}

# in_function NAME KEY: a number from its row. jq takes longer to start than these runs do.
in_function() {
	sed 's/{"name":"[^"]*","module"/\n&/g' profile.json | grep -m 1 "^{\"name\":\"$1\"" |
		grep -o "\"$2\":[0-9.]*" | head -n 1 | cut -d: -f2
}

# about EVENT KEY: how it was measured.
about() {
	grep -o "{\"name\":\"$1\",\"method\":[^}]*" profile.json |
		sed "s/.*\"$2\":\"\{0,1\}\([^\",]*\).*/\1/"
}

# Only the checks that depend on the plan are worth their time on power10 too.
on_power9() {
	[ "${VM_MACHINE-}" = power10 ] || check "$@"
}

# Counted alone, flowing() has an IPC of 1 and stalled() one of 0.3.
true_ipc() {
	for pair in flowing:1 stalled:0.3; do
		pmutool stat -x, -o counts -e cycles,instructions ebb_rates "only_${pair%:*}" 300
		near "$(awk -F, '/,cycles/ { c = $1 } /,instr/ { i = $1 } END { print i / c }' counts)" \
			"${pair#*:}" 0.03 "counted IPC of ${pair%:*}"
	done
}
on_power9 "the emulator gives two functions different IPCs" emulated true_ipc

# each_ipc EVENT
each_ipc() {
	near "$(in_function flowing ipc)" 1 5% "IPC of flowing"
	near "$(in_function stalled ipc)" 0.3 5% "IPC of stalled"
	splits flowing stalled 75 5
	equal "$(about "$1" method)" windows
}

two_events() {
	profile -c 50000 -e cycles,instructions ebb_rates alternate 250
	each_ipc instructions
	at_least "$(in_function flowing high)" 1 "the top of flowing's interval"
	at_most "$(in_function flowing low)" 1 "its bottom"
}
check "functions that take turns every 0.1 ms have their own IPC" emulated two_events

recorded() {
	pmutool record --topdown -c 50000 -g --timeline -o profile.json ebb_rates alternate 250
	match "$(cat profile.json)" '"backend":"ebb"'
	each_ipc PM_RUN_INST_CMPL
}
check "so they have under record --topdown, which takes EBB here" emulated recorded

# The emulator counts cycles for all of these. Two need PMC1, and have rates that are not known.
own_samples() {
	RATE='-F 20000'
	profile -e cycles,r120f0,r130f0,r3001e,r600f4 ebb_rates alternate 600
	for event in r120f0 r130f0 r3001e r600f4; do
		equal "$(about $event method)" overflow
		near "$(in_function flowing $event)" 90000000 15% "$event in flowing"
		near "$(in_function stalled $event)" 30000000 30% "$event in stalled"
	done
	near "$(calc "$(about r120f0 share) + $(about r130f0 share)")" 1 0.01 "the turns' shares"
	near "$(about r3001e samples)" 2400 15% "samples of r3001e"
}
on_power9 "each event takes its own samples, in turns where it must" emulated own_samples

brief_functions() {
	profile -e cycles,instructions ebb_rates half_brief 100
	warns 'instructions cannot interrupt, and (4[5-9]|5[0-9])% of cycles was in functions too short'
	equal "$(in_function brief3 ipc)" ''
}
on_power9 "functions shorter than a window have no figure, and their share is told" \
	emulated brief_functions

refusals() {
	run pmutool ebb-run --backend ebb -e instructions,cycles touch started
	match "$status $err" '^125 .*instructions counts here, but brings no branch'
	run pmutool ebb-run --backend ebb -d touch started
	match "$status $err" '^125 .*only a marked event gives data addresses'
	[ ! -e started ] || fail "the command was started"
	profile -d -e cycles,r401e0,r100f2,r100f8 split 0.002
	warns 'r100f2 gives no data addresses'
	warns 'marked no sampled address as valid'
	warns 'r100f[28] has no figure: .*turn'
}
on_power9 "what cannot lead, gives no data address or had no turn is told" emulated refusals

stuck_turns() {
	RATE='-c 20000 -e cycles,r120f0,r130f0'
	harmless sh -c 'ebb_traps forbids_events && ebb_traps contained && ebb_traps one_descriptor'
	sampled afterwards
	warns 'could not always take turns in 5 threads'
}
on_power9 "a seccomp filter or a lack of descriptors stops only the turns" emulated stuck_turns

own_munmap() {
	RATE='-c 20000 -e cycles,r120f0,r130f0'
	harmless ebb_traps own_munmap
	sampled in_parent
}
on_power9 "a turn does not call the program's own munmap()" emulated own_munmap

forks_in_turn() {
	requires root
	RATE='-c 200000 -e cycles,r120f0,r130f0'
	profile ebb_traps forks_in_turn
	equal "$ended" 0
	no_match "$(cat profile.json)" 'took the PMU'
	at_least "$(figure weight)" 75000000 "cycles of the 150 million"
}
on_power9 "a fork during another thread's turn does not end its sampling" emulated forks_in_turn

frozen_time() {
	RATE='-c 1000'
	profile -e cycles,r3001e --metric work=r3001e ebb_rates only_flowing 1500
	# Each branch that the emulator drops costs a tick, which is 4% of this run. The agent has 40%.
	stalls=$(sed -n 's/.*branches stopped coming \([0-9]*\) time.*/\1/p' profile.json)
	at_least "$(about r3001e covered)" "$(calc "0.95 - 0.05 * ${stalls:-0}")" covered
	near "$(in_function flowing r3001e)" "$(in_function flowing self_weight)" 3%
}
on_power9 "the agent's own time is not taken for missed events" emulated frozen_time

read_across_stops() {
	profile -c 50000 -e 'cycles,{cpu/event=0x3001e,period=3000000,name=long/,instructions}:S' \
		ebb_rates stopping 100
	near "$(in_function flowing long)" 100000000 10%
	near "$(in_function flowing instructions)" 100000000 10%
}
on_power9 "events that are read lose nothing when the counters are stopped" emulated read_across_stops

# One run takes them all, since each has to load the tables. Most outlast a tick, and so a turn.
unharmed() {
	RATE="-c 20000 -g --topdown" BURN=0.011
	harmless sh -c 'family start fork && family thread_execs && family close_all &&
		signalled jumps && BURN=0.001 && family threads && signalled keeps_errno'
	sampled in_parent in_child afterwards
}
check "forks, execs, signals and closed descriptors do no harm under --topdown" emulated unharmed

rival() {
	requires root
	RATE='-c 20000 --topdown' BURN=0.015
	harmless ebb_traps evicted
	sampled afterwards
	warns 'another program took the PMU'
	for event in cycles PM_RUN_INST_CMPL; do
		near "$(about $event covered)" "$(calc "$(figure weight) / $(figure user_ns)")" 0.1 $event
		at_most "$(about $event covered)" 0.9 "$event covered"
	done
}
on_power9 "nor does a rival, and each event's coverage shows it" emulated rival
