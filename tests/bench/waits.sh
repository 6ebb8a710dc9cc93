#!/usr/bin/env bash
# What record --wall costs a loaded redis and PostgreSQL, beside perf on the scheduler's tracepoints.
# Each run lasts WINDOW seconds.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"
# shellcheck source=../support/redis.bash
. "$ROOT/tests/support/redis.bash"
# shellcheck source=../support/postgres.sh
. "$ROOT/tests/support/postgres.sh"

: "${WINDOW:=2}" "${ROUNDS:=6}"

# perf would mount tracefs and leave it there, so root gives it mounts of its own.
perf() {
	local private=(unshare -m bash -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' -)
	((EUID == 0)) || private=(env)
	"${private[@]}" perf "$@"
}

trace() {
	perf record -q --no-bpf-event -B -N -o perf.data -e sched:sched_switch -e sched:sched_waking "$@"
}

if ! trace true 2>/dev/null; then
	echo "no comparison with perf: it is missing, or may not trace the scheduler here"
	exit
fi

# Each of pgbench's transactions writes, and so takes one id.
transactions() {
	sql 'select txid_current()'
}

# A profiler's command, so that attaching and saving are left out. It lasts $1 seconds, and leaves
# the server's requests a second in "rate", and the profiler's peak memory so far in "peak".
window() {
	local first start last
	first=$("$COUNTER") && start=$EPOCHREALTIME && sleep "$1" && last=$("$COUNTER") || return
	((last > first + 100)) || { echo "the server's load has stopped" >&2 && return 1; }
	awk "BEGIN { print ($last - $first) / ($EPOCHREALTIME - $start) }" >rate
	awk '/^VmHWM/ { print $2 }' "/proc/$PPID/status" >peak
}

# ours SECONDS [OPTION]...
ours() {
	pmutool record -q --wall "${@:2}" -o out.pb.gz -p "$pids" bash -c "window $1"
}

# A switch brings about two samples: the thread's own, and its waker's.
our_loss() {
	pmutool report -j out.pb.gz 2>/dev/null | jq '100 * .lost / (.lost + 2 * ([.ready[].count] | add))'
}

# Each event's own lines follow the totals, where LOST_SAMPLES counts notices and not samples.
perf_loss() {
	perf report -i perf.data --stats | awk '/^sched:/ { own = 1 } own && /events:/ { n[$1] += $3 }
		END { print 100 * n["LOST_SAMPLES"] / (n["LOST_SAMPLES"] + n["SAMPLE"]) }'
}

# measure KIND: adds a line to KIND.rate and, for a profiler, to KIND.lost.
measure() {
	case $1 in
	alone) window "$WINDOW" ;;
	ours-dwarf) ours "$WINDOW" ;;
	ours-fp) ours "$WINDOW" --call-graph fp ;;
	perf-dwarf) trace --call-graph dwarf -p "$pids" -- bash -c "window $WINDOW" ;;
	perf-fp) trace -g -p "$pids" -- bash -c "window $WINDOW" ;;
	esac
	cat rate >>"$1.rate"
	rm rate
	case $1 in
	ours-*) our_loss >>"$1.lost" ;;
	perf-*) perf_loss >>"$1.lost" ;;
	esac
	# Or it would be written to disk during the next run.
	rm -f perf.data
}

# relative KIND BASE: the median of each round's ratio.
relative() {
	printf '%.3f' "$(paste "$1.rate" "$2.rate" | awk '{ print $1 / $2 }' | median)"
}

# compare TITLE: every other round runs backwards, so that drift falls on all alike.
compare() {
	local kinds=(ours-dwarf perf-dwarf alone ours-fp perf-fp) round i stacks short
	rm -f ./*.rate ./*.lost
	for ((round = 0; round < ROUNDS; round++)); do
		for i in "${!kinds[@]}"; do
			measure "${kinds[round % 2 ? -1 - i : i]}"
		done
	done
	figure "$1: requests a second with no profiler" "$(printf %.0f "$(median <alone.rate)")"
	for stacks in dwarf fp; do
		figure "$1, $stacks: throughput / under perf" "$(relative ours-$stacks perf-$stacks)" at-least 1
		figure "  throughput / with no profiler" "$(relative ours-$stacks alone)"
		figure "  the same under perf" "$(relative perf-$stacks alone)"
		figure "  records lost, %" "$(printf %.2f "$(median <ours-$stacks.lost)")"
		figure "  the same by perf" "$(printf %.2f "$(median <perf-$stacks.lost)")"
	done
	ours "$WINDOW"
	short=$(<peak)
	ours $((10 * WINDOW))
	figure "$1: peak memory while sampling, $((10 * WINDOW)) s / $WINDOW s" \
		"$(ratio "$(<peak)" "$short")" at-most 1.1
	figure "  in the longer run, KiB" "$(<peak)"
}

trap 'stop_redis; kill ${pgbench-} 2>/dev/null || true; stop_postgres' EXIT
export COUNTER REDIS_PORT
export -f window redis_commands transactions sql

start_redis
load_redis
COUNTER=redis_commands pids=$REDIS
compare redis
stop_redis
unset REDIS REDIS_LOAD

# A worker of autovacuum could be in the list of pids, and then be gone.
start_postgres -c autovacuum=off
"$POSTGRES_BIN/pgbench" -i -s 8 2>pgbench.log || { cat pgbench.log >&2 && exit 1; }
"$POSTGRES_BIN/pgbench" -n -c 8 -T 86400 >/dev/null &
pgbench=$!
# It opens all its connections before its first transaction.
until (($(sql 'select count(*) from pgbench_history') > 0)); do
	kill -0 $pgbench
	sleep 0.1
done
COUNTER=transactions pids=$(postgres_pids)
compare pgbench
