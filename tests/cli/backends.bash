# Runs the scenarios of tests/support under each back end that the host has.
load ../support/harmless.sh

export BURN=0.03

# under BACKEND FUNCTION [ARG]...: in a folder of that name.
under() {
	mkdir "$1"
	(cd "$1" && BACKEND=$1 RATE='-e cpu-clock' "${@:2}")
}

# both FUNCTION [ARG]...: under the timer and under perf, side by side to save time.
both() {
	under timer "$@" &
	local timer=$!
	if kernel-allows events; then
		under perf "$@"
	fi
	wait "$timer"
	needs_perf_events # The half under the timer has passed even if this skips.
}
