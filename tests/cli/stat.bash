# Shared by the stat*.bats files.
# shellcheck disable=SC2154
load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_perf_events
}

needs_cpus() {
	needs_kernel cpus
}

needs_cpus_0_and_1() {
	taskset -c 0 taskset -c 1 true || skip "needs a second CPU: CPUs 0 and 1"
}

# count OPTION...: runs stat with JSON output to the file "rows".
count() {
	pmutool stat -j -o rows "$@"
}

# rows FILTER: what jq's FILTER gives for the file "rows", on one line. In a filter, `value` is the
# row's count as a number.
rows() {
	# From 1.7 on, jq keeps a number's spelling, such as 100.00, until it is used in a sum.
	jq -r "def value: .\"counter-value\" | tonumber + 0; (.. | numbers) += 0 | $1" rows | paste -sd' '
}

# is_gone PID: a zombie has ended too.
is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# has_lines COUNT FILE: at least that many.
has_lines() {
	[[ -e $2 ]] && (($(wc -l <"$2") >= $1))
}

# refused PART OPTION...: stat refuses those options with status 125, with PART and a hint in its
# message, and without starting the command.
refused() {
	run -125 pmutool stat "${@:2}" touch ran
	contains "$output" "$1" "hint: "
	[[ ! -e ran ]]
}
