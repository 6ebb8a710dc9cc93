# shellcheck shell=bash
# A redis of our own under load, in the current folder, for the tests and the benchmarks.

# Sets REDIS and REDIS_PORT. Nothing connects before our own server has said that the port is its.
start_redis() {
	for _ in {1..20}; do
		REDIS_PORT=$((20000 + RANDOM % 10000))
		: >redis.log
		redis-server --bind 127.0.0.1 --port $REDIS_PORT --save '' >redis.log 2>&1 3>&- &
		REDIS=$!
		while kill -0 $REDIS 2>/dev/null; do
			grep -q 'Ready to accept' redis.log && return
			sleep 0.02
		done
	done
	cat redis.log >&2
	return 1
}

# Sets REDIS_LOAD.
load_redis() {
	redis-benchmark -h 127.0.0.1 -p "$REDIS_PORT" -q -l -c 20 -P 8 -r 10000 -n 100000000 -t set \
		>/dev/null 2>&1 3>&- &
	REDIS_LOAD=$!
	until (($(redis_commands) > 1000)); do
		kill -0 $REDIS_LOAD || return
		sleep 0.02
	done
}

redis_commands() {
	redis-cli -h 127.0.0.1 -p "$REDIS_PORT" info stats | sed -n 's/^total_commands_processed:\([0-9]*\).*/\1/p'
}

stop_redis() {
	local pid
	for pid in ${REDIS_LOAD-} ${REDIS-}; do
		kill "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
}
