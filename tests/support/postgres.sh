# shellcheck shell=bash
# A PostgreSQL of our own, for the tests and the benchmarks. Only a socket in its folder leads to it.

# Debian keeps the server's programs off the PATH, in a folder for each version.
POSTGRES_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sort -V | tail -n 1)
POSTGRES_BIN=${POSTGRES_BIN%/*}

# start_postgres [OPTION]...: sets POSTGRES to the postmaster's pid, and points every client at it.
start_postgres() {
	# The server ends with this shell, even if that is killed.
	local owner=(setpriv --pdeathsig QUIT)
	# The user's own settings could lead a client to a real database.
	unset "${!PG@}"
	# It refuses to run as root, and another user may have no way into TMPDIR.
	POSTGRES_HOME=$(mktemp -d /tmp/pmutool-postgres.XXXXXX) || return
	if ((EUID == 0)); then
		chown 65534:65534 "$POSTGRES_HOME" || return
		owner+=(--reuid 65534 --regid 65534 --clear-groups)
	fi
	owner+=(env -C "$POSTGRES_HOME")
	export POSTGRES_BIN PGHOST=$POSTGRES_HOME PGUSER=postgres PGDATABASE=postgres
	"${owner[@]}" "$POSTGRES_BIN/initdb" --no-sync --no-locale -A trust -U postgres data >/dev/null || return
	"${owner[@]}" "$POSTGRES_BIN/postgres" -D data -k "$PGHOST" -c listen_addresses= -c fsync=off "$@" \
		>"$POSTGRES_HOME/log" 2>&1 3>&- &
	POSTGRES=$!
	while kill -0 $POSTGRES 2>/dev/null; do
		"$POSTGRES_BIN/pg_isready" -q && return
		sleep 0.02
	done
	cat "$POSTGRES_HOME/log" >&2
	return 1
}

# sql [STATEMENT]...: prints the bare rows. With no statement, it runs its input as that arrives.
sql() {
	"$POSTGRES_BIN/psql" -XqAt -v ON_ERROR_STOP=1 "${@/#/--command=}"
}

# The server's processes, as a list for -p. The one that answers is about to end, and is left out.
postgres_pids() {
	echo "$POSTGRES,$(sql "select string_agg(pid::text, ',') from pg_stat_activity where pid <> pg_backend_pid()")"
}

# At SIGQUIT the postmaster ends its children, by force if need be, and frees its shared memory.
stop_postgres() {
	if [[ ${POSTGRES-} ]]; then
		kill -QUIT "$POSTGRES" 2>/dev/null || true
		wait "$POSTGRES" 2>/dev/null || true
	fi
	[[ -z ${POSTGRES_HOME-} ]] || rm -rf "$POSTGRES_HOME"
	unset POSTGRES POSTGRES_HOME
}
