# shellcheck shell=sh disable=SC2154,SC2034
# machines: power9
# hardware: power
# options: --file tests/support/harmless.sh --file tests/support/footprint.sh
# options: --file tests/support/depths.sh

# shellcheck source=../../support/harmless.sh
. "$FILES/harmless.sh"
# shellcheck source=../../support/footprint.sh
. "$FILES/footprint.sh"
# shellcheck source=../../support/depths.sh
. "$FILES/depths.sh"

# In the emulator a cycle is an instruction, and a short run at a short period is enough.
export BURN=0.001 ROUNDS=10 LONG_BURN=0.025
[ -n "${VM_QEMU-}" ] || BURN=0.05 LONG_BURN=
BACKEND=ebb RATE='-c 20000' RERUNS=$(mktemp)

ebb() {
	requires ebb
	"$@"
}

with_time() {
	BURN=$1
	shift
	"$@"
}

check "every kind of exec is followed" ebb every_exec
check "every kind of child is followed" ebb every_child
check "an exec that fails, or that bypasses libc, does no harm" ebb exec_that_fails_or_is_unseen
check "a shell that execs survives" ebb shell_that_execs
check "a fork of 300 MB finishes, and both sides are sampled" ebb big_fork
check "_exit, SIGSEGV, SIGKILL and SIGILL leave a whole profile" ebb sudden_ends
check "threads are sampled, and can be cancelled" ebb threads
check "closing every descriptor harms no file and stops nothing" ebb closed_descriptors
check "the environment and its LD_PRELOAD are the program's own" ebb own_environment
check "the program's signal handlers and masks are its own" ebb own_signals
check "no sleep is interrupted, and errno is kept" ebb sleeps_and_errno
check "full stacks and small alternate stacks do not overflow" ebb small_stacks
check "sampling outlasts jumps out of signal handlers" ebb jumps_out_of_handlers
check "libraries are named after a kill, and from two threads" ebb libraries
check "two libraries at one address keep their own samples" ebb with_time 0.004 reloads 4
check "a loop as long as the period does not lock on" ebb with_time 0.002 lockstep 20000 7
check "stacks are right for leaf, recursive and cross-library calls" ebb stacks
check "a daemon outlives the launcher" ebb daemon
check "the program outlives a killed launcher" ebb outlives orphan
check "a paused region is not sampled" ebb pauses
check "a program that overwrites the shared memory harms only its profile" ebb scribbles
check "the user's handler is called, and errno kept" ebb handler

memory() {
	stays_flat 'family many_threads' 100 1000
	stays_flat split 0.005 0.05
}
check "a thousand threads, and a run ten times as long, leave memory flat" ebb memory

as_root() {
	requires ebb root
	"$@"
}
check "programs that cannot load the agent run as usual, and are named" as_root unreachable_programs

go_programs() {
	harmless sh -c 'split-like-go 0; exit 4'
	warns 'split-like-go holds Go code'
	pmutool ebb-run -o profile.json split-like-go 0
	equal "$(jq -r .backend profile.json)" perf
}
check "a Go program takes no branches, and auto gives it to perf" ebb go_programs

# registers [OPTION]...: the emulator drops some branches, so it may take several runs.
registers() {
	RATE='-c 1000' taken=0
	for _ in $(seq 100); do
		profile "$@" ebb_traps registers 9
		equal "$(cat got)" "$(printf 'held\nstatus 0')"
		taken=$((taken + $(samples_in hold)))
		[ $taken -lt 100000 ] || break
	done
	at_least $taken 100000 "branches taken"
}
check "100,000 branches through the flat entry change no register" ebb registers
check "nor through the lean entry" ebb registers -g -e '{cycles,instructions}:S'
check "nor through the full entry, which saves no vector register" \
	ebb registers -g -e cycles,instructions
check "nor through the full entry, with a handler that overwrites all it may" \
	ebb registers --handler "$TEST_BIN/libclobber.so"

# entry_and_signals [OPTION]...
entry_and_signals() {
	RATE="-c 1500 -g $*"
	jumps_out_of_handlers
	harmless signalled queue_order
	harmless signalled nested_heaps
	RATE="-c 20000 -g $*"
	small_stacks
}
check "signals that interrupt the lean entry wait for it" ebb entry_and_signals
check "so do those that interrupt the full entry" ebb entry_and_signals --branches

bad_chain() {
	RATE='-c 10000 -g'
	harmless ebb_traps bad_chain
	sampled in_parent
}
check "a bad back chain cannot fault" ebb bad_chain

revival() {
	harmless ebb_traps branches_off
	sampled afterwards
	warns 'stopped coming [0-9]+ time.* restarted'
}
check "the watchdog restarts branches that were left off" ebb revival

eviction() {
	for RATE in '-c 5000' '-c 1500 -g'; do
		harmless ebb_traps evicted
		sampled afterwards
		warns 'another program took the PMU'
	done
}
check "eviction is survived, reported and mended" as_root eviction

eviction_in_libc() {
	RATE='-c 1500 -g'
	harmless ebb_traps evicted_in_kill
	sampled afterwards
	harmless ebb_traps kill_versions
}
check "so is eviction in pthread_kill, whose two versions stay apart" as_root eviction_in_libc

held_pmu() {
	run ebb_traps holds_pmu 'pmutool ebb-run --backend ebb touch started'
	equal "$status" 125
	match "$err" 'another program holds the PMU'
	[ ! -e started ] || fail "the command was started"
}
check "a PMU that someone else holds is a clear error" as_root held_pmu

check "a tight limit on address space is the program's to use" ebb tight_address_space
check "mlockall() locks none of the agent's memory" ebb locked_memory
check "a program with an older dynamic linker runs, and is named" ebb with_time 0.03 older_linker
check "a child that the agent cannot see is a gap" ebb with_time 0.11 unseen_child
check "a handler on an alternate stack is a gap" ebb with_time 0.03 handler_on_alternate_stack
check "a child of pidfd_spawn() is sampled" ebb pidfd_child
check "a profile with no samples guesses no cause" ebb no_samples

mappings() {
	set_sysctl vm.max_map_count 2000
	few_mappings 100
}
check "a program may use seven eighths of its mappings" ebb mappings

limits_above_needs() {
	export THREADS=40
	seeded_limits 1 2
}
check "a program behaves the same with every limit just above its needs" ebb limits_above_needs

many_user_threads() {
	set_sysctl kernel.perf_event_paranoid 2
	# shellcheck disable=SC3045
	ulimit -l 8192
	THREADS=100 BURN=0.0005 as_user pmutool ebb-run --backend ebb -c 20000 -o profile.json limits workers
	no_match "$(jq -c .warnings profile.json)" 'could not start'
	at_least "$(jq '.threads | length' profile.json)" 95 "sampled threads"
	# shellcheck disable=SC3045
	ulimit -l 64
	as_user pmutool ebb-run -o profile.json split 0.001
	match "$(jq -r '.backend + ": " + .reason' profile.json)" "^(perf|timer): .*'ulimit -l' leaves EBB room"
}
check "a user's 101 threads are all sampled, or auto passes over EBB" ebb many_user_threads

deep_stacks() {
	pmutool record -q --backend ebb -g -c 250000 -o deep.pb.gz depths 0.04 250 16
	pmutool report -j deep.pb.gz >profile.json
	pmutool report deep.pb.gz -o deep.folded
	equal "$(figure lost)" 0 lost
	at_least "$(figure samples)" 100
	equal "$(grep -E '^\[cut off\].*(nest|main)' deep.folded)" '' "stacks cut off in the program's own code"
	judge_depths 250 100
}
check "every stack is whole, and no sample is lost, at a depth of 250 calls" ebb deep_stacks

few_reruns() {
	note "$(wc -l <"$RERUNS") runs had to be made again"
	at_most "$(wc -l <"$RERUNS")" 5 "runs made again"
}
check "few runs above were too short to have samples" ebb few_reruns
