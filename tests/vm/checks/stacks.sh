# shellcheck shell=sh disable=SC2154
# machines: power9 arm64
# hardware: x86 power
# options: --file tests/programs/calls-check

# known_stacks BACKEND MILLISECONDS [OPTION]...
known_stacks() {
	backend=$1 milliseconds=$2
	shift 2
	[ "$backend" != ebb ] || requires ebb
	run pmutool ebb-run --backend "$backend" "$@" -g --no-inline -o out.folded \
		calls "$milliseconds" leaf recursive library realigned
	equal "$status" 0
	# Timers tick too slowly to be sure of the shortest functions.
	leaves="long_leaf library_leaf callback"
	[ "$backend" = timer ] || leaves="$leaves leaf middle framed_leaf outer realigned"
	# shellcheck disable=SC2086 # It is a list.
	sh "$FILES/calls-check" out.folded $leaves
}

# through_signals BACKEND [OPTION]...
through_signals() {
	[ "$1" != ebb ] || requires ebb
	run pmutool ebb-run --backend "$@" -g --no-inline -o out.folded calls 10 signal thread
	equal "$status" 0
	match "$(cat out.folded)" ';main;repeat;signalled;.*;handler;long_leaf [0-9]+'
	match "$(cat out.folded)" ';worker;repeat;recursive(;recurse){5};long_leaf [0-9]+'
	no_match "$(grep long_leaf out.folded)" 'cut off'
}

# The quick entry takes 256 frames, and hands a thread with more over to C.
very_deep() {
	requires ebb
	run pmutool ebb-run --backend ebb -g --no-inline -o out.folded calls 10 deep
	match "$(grep long_leaf out.folded)" ';main;repeat;deep(;recurse)+;long_leaf'
	at_most "$(awk '/^\[cut off\].*recurse/ { n += $NF } END { print n + 0 }' out.folded)" 1 "stacks cut off"
}

# Repeats of a stack are added up for a while, and must not cross into the next part.
in_parts() {
	requires ebb emulator
	run pmutool record -q --backend ebb -g -c 100000 --switch-output 100ms -o out.pb.gz split 0.35
	equal "$status" 0
	set -- out.*.pb.gz
	equal $# 4
	for part in "$1" "$2" "$3"; do
		near "$(pmutool report -j "$part" | jq '.weight / .duration_ns')" 0.9 0.1 "cycles for each ns"
	done
	near "$(pmutool report -j "$@" | jq .weight)" 350000000 5%
}

case $VM_MACHINE in
power*)
	check "EBB stacks are right in leaves, prologues, recursion and libraries" \
		known_stacks ebb 10 -c 10000
	check "EBB stacks pass through signal frames, and end at a thread's start" through_signals ebb
	check "only the first long back chain is cut off" very_deep
	check "each part of a run has its own samples" in_parts
	;;
esac
check "stacks unwound from the kernel's copy are right" known_stacks perf 30 -e cpu-clock:u -c 50021
check "they pass through signal frames" through_signals perf -e cpu-clock
check "stacks unwound from the agent's copy are right" known_stacks timer 150
