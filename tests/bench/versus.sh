#!/usr/bin/env bash
# How often stat --vs flags gzip against itself, and against 10% more input, while the load of the
# other core rises and falls. The peer is the same runs made one side after the other.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"

COMPARISONS=${COMPARISONS:-100}
declare -A flagged=()

# gzip looks back 32 KiB, so each copy of a longer text costs the same.
cat "$ROOT"/man/*.scd >manual && head -c 131072 manual >text
for copies in 10 11; do
	for ((i = 0; i < copies; i++)); do cat text; done >"input.$copies"
done

# Busy and idle by turns, each for 0.1 to 2 s.
load() {
	local tenths
	while [[ -e loading ]]; do
		tenths=$((RANDOM % 20 + 1))
		timeout "${tenths}e-1" gzip -9 </dev/urandom >/dev/null || true
		sleep "$((RANDOM % 20 + 1))e-1"
	done
}
touch loading
load &
trap 'rm loading; wait' EXIT

# in_turns COPIES and in_blocks COPIES: the report goes to report.json, and the status is the gate's.
in_turns() {
	pmutool stat -r 10 -j -o report.json --vs 'gzip -c input.10' --fail-above 5 gzip -c "input.$1"
}

in_blocks() {
	pmutool stat -r 10 --save before.json gzip -c input.10 &&
		pmutool stat -r 10 --save after.json gzip -c "input.$1" &&
		pmutool report -o report.json --diff before.json after.json --fail-above 5
}

# try WAY COPIES: prints the gate's status, which must be a verdict.
try() {
	local status=0
	"$@" >/dev/null 2>log </dev/null || status=$?
	((status <= 1)) || { cat log >&2 && return 1; }
	echo "$status"
}

for ((round = 0; round < COMPARISONS; round++)); do
	for way in in_turns in_blocks; do
		try $way 10 >/dev/null
		marked=$(jq '[.rows[] | select(.beyond_noise)] | length' report.json)
		status=$(try $way 11)
		flagged[$way.same]=$((${flagged[$way.same]-0} + (marked > 0)))
		flagged[$way.more]=$((${flagged[$way.more]-0} + status))
	done
done

percent() {
	echo $((100 * ${flagged[$1]} / COMPARISONS))
}

figure "--vs: a program against itself, any row marked (%)" "$(percent in_turns.same)" at-most 3
figure "--vs: 10% more work, --fail-above 5 fails (%)" "$(percent in_turns.more)" at-least 95
figure "one side after the other: any row marked (%)" "$(percent in_blocks.same)"
figure "one side after the other: --fail-above 5 fails (%)" "$(percent in_blocks.more)"
