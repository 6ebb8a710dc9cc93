# Loaded by every .bats file. BUILD names the build folder under test.
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
BUILD=$(realpath "${BUILD:-$ROOT/build}")
export ROOT BUILD
export TEST_BIN=$BUILD/tests/bin FIXTURES=$ROOT/tests/fixtures
export PATH=$BUILD:$TEST_BIN:$PATH LC_ALL=C.UTF-8 SHELL=$BASH
unset PMUTOOL_SYSROOT DEBUGINFOD_URLS OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK SLURM_PROCID
# A phrase that a test looks for stays on one line. readable.bats checks the wrapping.
export PMUTOOL_WIDTH=0
# A run whose output fails is saved here, and bats removes it.
export TMPDIR=$BATS_RUN_TMPDIR

# Each test starts in an empty folder of its own.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# equal ACTUAL EXPECTED
equal() {
	[[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# contains TEXT PART...
contains() {
	local part
	for part in "${@:2}"; do
		[[ $1 == *"$part"* ]] || fail "no '$part' in:" "$1" || return
	done
}

# lacks TEXT PART
lacks() {
	[[ $1 != *"$2"* ]] || fail "unexpected '$2' in:" "$1"
}

# matches TEXT REGEX
matches() {
	[[ $1 =~ $2 ]] || fail "no match for '$2' in:" "$1"
}

# near ACTUAL EXPECTED TOLERANCE
near() {
	awk -v a="$1" -v e="$2" -v t="$3" 'BEGIN { exit !(a ~ /[0-9]/ && a - e <= t && e - a <= t) }' ||
		fail "expected $2 within $3, got '$1'"
}

# needs_kernel FEATURE...: skips unless tests/programs/kernel-allows.c finds each feature. A test
# never skips on what pmutool says, since a regression would then pass as a skip.
needs_kernel() {
	local feature reason
	for feature; do
		reason=$(kernel-allows "$feature") && continue
		(($? == 77)) || return
		skip "$reason"
	done
}

needs_perf_events() {
	needs_kernel events
}

# needs PROGRAM
needs() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

needs_root() {
	((EUID == 0)) || skip "it needs root"
}

# as_nobody ARG...: pmutool, by descriptor, since that user may have no way to its folder.
as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups \
		env ASAN_OPTIONS=detect_leaks=0 GCOV_ERROR_FILE=/dev/null /proc/self/fd/7 "$@" 7<"$BUILD/pmutool"
}

# await COMMAND...: until it succeeds, for at most 30 s.
await() {
	for _ in {1..1500}; do
		"$@" && return
		sleep 0.02
	done
	fail "never came true: $*"
}

# put FILE TEXT: writes a line, making the folders.
put() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "$2" >"$1"
}

# make_pmu TREE NAME TYPE [FILE=TEXT]...: a made-up PMU, on a machine with this one's CPUs.
make_pmu() {
	local dir=$1/sys/bus/event_source/devices/$2 cpus=sys/devices/system/cpu entry
	for entry in online present possible; do
		[[ -e $1/$cpus/$entry ]] || put "$1/$cpus/$entry" "$(<"/$cpus/$entry")"
	done
	put "$dir/type" "$3"
	for entry in "${@:4}"; do
		put "$dir/${entry%%=*}" "${entry#*=}"
	done
}

# on_terminal COLUMNS COMMAND...: runs it with a terminal of that width for all its output.
on_terminal() {
	TERM=xterm script -qec "stty cols $1 rows 50; $(printf '%q ' "${@:2}")" /dev/null </dev/null |
		tr -d '\r'
}
