#!/usr/bin/env bats
# The waits of a real server.
# shellcheck disable=SC2016,SC2119
load record
# shellcheck source=../support/postgres.sh
. "$ROOT/tests/support/postgres.sh"

teardown() {
	end_processes
	stop_postgres
}

# answers QUERY ROWS
answers() {
	[[ $(sql "$1") == "$2" ]]
}

blocked() {
	answers 'select count(*) from pg_locks where not granted' "$1"
}

# connect FIFO: a client that runs what is written there, and is idle meanwhile.
connect() {
	launch "$POSTGRES_BIN/psql" -XqAt -f "$1"
}

# pmutool's command. A third client connects and joins the queue, and a second later the holder
# commits. It leaves in "least" how long it knows the three to have waited in all, in nanoseconds.
hold_and_commit() {
	local start=${EPOCHREALTIME/./} joined
	sql "$WITHDRAW" &
	await blocked 3 || return
	joined=${EPOCHREALTIME/./}
	sleep 1
	echo $(((3 * ${EPOCHREALTIME/./} - 2 * start - joined) * 1000)) >least
	echo 'commit;' >holder
	await answers 'select balance from account' 96
}

record_queue() {
	sql 'update account set balance = 100'
	echo "begin; $WITHDRAW;" >holder
	await answers "select count(*) from pg_stat_activity where state = 'idle'" 4
	await answers "select count(*) from pg_stat_activity where state = 'idle in transaction' and query ~ 'update'" 1
	holder=$(sql "select pid from pg_stat_activity where state = 'idle in transaction'")
	for _ in 1 2; do
		launch "$POSTGRES_BIN/psql" -Xqc "$WITHDRAW"
	done
	await blocked 2

	export -f hold_and_commit sql answers blocked await fail
	pmutool record --wall --descendants -p "$POSTGRES" -o out.pb.gz bash -c hold_and_commit
	pmutool report -j out.pb.gz >out.json
}

@test "one command on the postmaster shows a row lock first, and the process that held it" {
	needs_wakers
	needs "$POSTGRES_BIN/postgres"
	start_postgres
	sql 'create table account as select 100 as balance'
	export WITHDRAW='update account set balance = balance - 1'
	mkfifo holder idle
	exec 8<>holder 9<>idle
	for fifo in holder idle idle idle idle; do
		connect $fifo
	done
	# Some kernels write no sample for one timer's waking in a hundred. The profile then says that
	# the waker is unknown, and cannot lead to the holder.
	for _ in 1 2 3; do
		record_queue
		jq -e '.waits[0] | any(.wakers[]; .name == "[unknown]")' out.json >/dev/null || break
	done
	holds '.waits[0] | .idle == false and any(.callers[]; contains("ProcSleep"))'
	holds ".waits[0].total_ns >= 0.98 * $(<least) and .waits[0].total_ns <= 3 * .duration_ns"
	# PostgreSQL queues two of the three behind the first, which only passes on its turn.
	holds ".waits[0] | .wakers[0].pid == $holder and .wakers[0].total_ns >= 0.9 * .total_ns"
	holds '[.waits[] | select(.idle).stacks[] | select(.functions[1] == "secure_read").total_ns] | add >= 4e9'
	run -0 pmutool report --waits out.pb.gz
	contains "${output%%secure_read*}" ProcSleep
	matches "${output%%secure_read*}" "[^0-9]${holder}[^0-9]"
}
