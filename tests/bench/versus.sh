#!/usr/bin/env bash
# How often stat --vs flags a program against itself, and against 10% more input, while the load of
# the other core rises and falls. md5sum waits for its own arithmetic, and so runs steadily. gzip is
# slowed by whatever shares its core or its caches.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"

COMPARISONS=${COMPARISONS:-100}

# gzip looks back 32 KiB, so each copy of a longer text costs the same.
cat "$ROOT"/man/*.scd >manual && head -c 98304 manual >text
for tenths in 10 11; do
	for ((i = 0; i < tenths; i++)); do cat text; done >"gzip.$tenths"
	for ((i = 0; i < 32; i++)); do cat "gzip.$tenths"; done >"md5sum.$tenths"
done

# Busy and idle by turns, each for 0.1 to 2 s.
load() {
	while [[ -e loading ]]; do
		timeout "$((RANDOM % 20 + 1))e-1" gzip -9 </dev/urandom >/dev/null || true
		sleep "$((RANDOM % 20 + 1))e-1"
	done
}
touch loading
load &
trap 'rm loading; wait' EXIT

# in_turns TENTHS: the report goes to report.json, and the status is the gate's.
in_turns() {
	pmutool stat -r 10 -j -o report.json --vs "$program $name.10" --fail-above 5 "${words[@]}" "$name.$1"
}

# The peer: the same runs, one side after the other.
in_blocks() {
	pmutool stat -r 10 --save before.json "${words[@]}" "$name.10" &&
		pmutool stat -r 10 --save after.json "${words[@]}" "$name.$1" &&
		pmutool report -o report.json --diff before.json after.json
}

# try WAY TENTHS: prints the status, which must be a verdict.
try() {
	local status=0
	"$@" >/dev/null 2>log </dev/null || status=$?
	((status <= 1)) || { cat log >&2 && return 1; }
	echo "$status"
}

# is_marked WAY: prints 1 if any row differs between the program and itself.
is_marked() {
	try "$1" 10 >/dev/null && jq 'if any(.rows[]; .beyond_noise) then 1 else 0 end' report.json
}

percent() {
	echo $((100 * $1 / COMPARISONS))
}

for program in md5sum 'gzip -c'; do
	read -ra words <<<"$program"
	name=${words[0]} turns=0 blocks=0 caught=0 told=0
	for ((round = 0; round < COMPARISONS; round++)); do
		marked=$(is_marked in_turns) && turns=$((turns + marked)) || exit
		marked=$(is_marked in_blocks) && blocks=$((blocks + marked)) || exit
		status=$(try in_turns 11)
		caught=$((caught + status))
		((status)) || ! grep -q 'task-clock.* would .*tell' log || told=$((told + 1))
	done
	figure "$name against itself: any row marked (%)" "$(percent $turns)" at-most 3
	figure "$name, one side after the other: any row marked (%)" "$(percent $blocks)"
	figure "$name with 10% more work: --fail-above 5 fails (%)" "$(percent $caught)" at-least 95
	figure "$name with 10% more work: it asks for more runs (%)" "$(percent $told)"
done
