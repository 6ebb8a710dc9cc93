#!/usr/bin/env bash
# record on a loaded redis and on a crowd of threads, beside perf.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"
# shellcheck source=../support/redis.bash
. "$ROOT/tests/support/redis.bash"

if ! perf record -q --no-bpf-event -B -N -o probe.data true 2>/dev/null; then
	echo "no comparison with perf: it is missing, or may not record here"
	exit
fi
# perf's copies of the programs stay in this folder.
export PERF_BUILDID_DIR=$PWD/build-ids

# cpu COMMAND...: its user and system time, in seconds.
cpu() {
	local TIMEFORMAT='%3U %3S'
	{ time "$@" >/dev/null 2>errors; } 2>&1 | awk '{ print $1 + $2 }'
}

server_state() {
	echo "$(cut -d ' ' -f 1 "/proc/$REDIS/schedstat") $(redis_commands)"
}

# A profiler's command: it lasts $1 seconds, and leaves the server's CPU time per request in "cost".
window() {
	{ server_state && sleep "$1" && server_state; } |
		awk 'NR == 1 { ns = $1; n = $2 } END { print ($1 - ns) / ($2 - n) }' >cost
}

ours() {
	our_time=$(cpu pmutool record -g "$@" -p "$REDIS" bash -c 'window 5')
	our_cost=$(<cost)
	our_report=$(cpu pmutool report pmutool.pb.gz)
}

theirs() {
	their_time=$(cpu perf record -o perf.data --call-graph dwarf "$@" -p "$REDIS" -- bash -c 'window 5')
	their_cost=$(<cost)
	their_report=$(cpu perf report -i perf.data --stdio)
}

# compare TITLE [OPTION]...: the two take turns to go first.
compare() {
	local round
	rm -f cpu-ratios size slowing
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		((round % 2)) || ours "${@:2}"
		theirs "${@:2}"
		((round % 2 == 0)) || ours "${@:2}"
		ratio "$(jq -n "$our_time + $our_report")" "$(jq -n "$their_time + $their_report")" >>cpu-ratios
		jq -n "$(stat -c %s pmutool.pb.gz) / $(stat -c %s perf.data) * 1e4 | round / 1e4" >>size
		ratio "$our_cost" "$their_cost" >>slowing
	done
	figure "redis, $1: CPU time / perf record and report" "$(median <cpu-ratios)" at-most 0.333
	figure "redis, $1: file size / perf's" "$(median <size)" at-most 0.01
	figure "redis, $1: its time per request / under perf" "$(median <slowing)" at-most 1
}

trap 'stop_redis; kill ${crowd-} 2>/dev/null || true' EXIT
start_redis
load_redis
export REDIS REDIS_PORT
export -f window server_state redis_commands
compare "default rates"
compare "both at 4 kHz" -F 4000
short=$(peak_kib pmutool record -g -p "$REDIS" --timeout 5000)
figure "peak memory, 50 s / 5 s" \
	"$(ratio "$(peak_kib pmutool record -g -p "$REDIS" --timeout 50000)" "$short")" at-most 1.1
stop_redis
unset REDIS REDIS_LOAD

lives crowd 1000 &
crowd=$!
until [[ -e ready ]]; do
	kill -0 $crowd
	sleep 0.1
done
figure "attaching to 1,000 threads and leaving: time / perf's" "$(ROUNDS=3 time_ratio \
	"pmutool record -q -p $crowd true" "perf record -q --no-bpf-event -B -N -p $crowd true")" at-most 1
