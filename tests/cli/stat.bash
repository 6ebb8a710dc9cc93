# Shared by the stat*.bats files.
# shellcheck disable=SC2154
load common

paranoid() {
	cat /proc/sys/kernel/perf_event_paranoid
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	((EUID == 0 || $(paranoid) <= 2)) || skip "perf_event_paranoid forbids all counting"
}

needs_cpus() {
	((EUID == 0 || $(paranoid) <= 0)) || skip "counting whole CPUs needs privilege"
}

needs_two_cpus() {
	taskset -c 0 taskset -c 1 true || skip "needs CPUs 0 and 1"
}

needs_breakpoints() {
	[[ $(uname -m) == x86_64 ]] || skip "assumes x86's four breakpoint slots"
}

# count OPTION...: runs stat with JSON output to the file "rows".
count() {
	pmutool stat -j -o rows "$@"
}

# rows FILTER: its results, on one line. `value` is the count as a number.
rows() {
	jq -r "def value: .\"counter-value\" | tonumber; $1" rows | paste -sd' '
}

# await TEST...: until it passes, for up to 20 s.
await() {
	local tries
	for ((tries = 0; tries < 1000; tries++)); do
		"$@" && return
		sleep 0.02
	done
	fail "timed out waiting for: $*"
}

# is_gone PID: a zombie has ended too.
is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

has_lines() {
	[[ -e $2 ]] && (($(wc -l <"$2") >= $1))
}

# refused PART OPTION...: with status 125, a next step, and no command started.
refused() {
	run -125 pmutool stat "${@:2}" touch ran
	contains "$output" "$1" "hint: "
	[[ ! -e ran ]]
}
