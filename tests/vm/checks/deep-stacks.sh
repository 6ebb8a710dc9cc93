# shellcheck shell=sh disable=SC2154,SC2034
# machines: centriq power9
# hardware: x86 arm64 power
# options: --file tests/support/depths.sh

# shellcheck source=../../support/depths.sh
. "$FILES/depths.sh"

# The first few are cut off, until a sentry or the EBB entry has learnt of the depth.
whole() {
	# On another of the emulator's CPUs, pmutool would learn of it only when that had its turn.
	read -r self _ </proc/self/stat
	taskset -cp 0 "$self"
	pmutool record -q -g --all-user -o deep.folded "$@" depths 0.06 1 1040000
	judge_depths 1 99 20
	note "$verdict"
	pmutool record -q -g --all-user -o deep.folded "$@" depths 0.08 1000 900 thread
	judge_depths 1000 99 20
	note "$verdict"
}
check "under perf, stacks are whole up to 1 MiB" whole --backend perf

by_ebb() {
	requires ebb
	whole --backend ebb -c 400000
	# Frames of 96 bytes, and the entry that calls C for each sample.
	pmutool record -q -g --backend ebb -e cycles,instructions -c 1000000 -o deep.folded depths 0.08 10000 16
	judge_depths 10000 99
}
[ "$VM_MACHINE" = centriq ] || check "so they are under EBB, in 10,000 frames too" by_ebb
