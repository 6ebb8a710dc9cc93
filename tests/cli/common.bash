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
# pmutool saves a run in TMPDIR if it cannot write the output. bats removes this folder.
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

# lacks TEXT PART...
lacks() {
	local part
	for part in "${@:2}"; do
		[[ $1 != *"$part"* ]] || fail "unexpected '$part' in:" "$1" || return
	done
}

# matches TEXT REGEX...
matches() {
	local regex
	for regex in "${@:2}"; do
		[[ $1 =~ $regex ]] || fail "no match for '$regex' in:" "$1" || return
	done
}

# near ACTUAL EXPECTED TOLERANCE
near() {
	awk -v a="$1" -v e="$2" -v t="$3" 'BEGIN { exit !(a ~ /[0-9]/ && a - e <= t && e - a <= t) }' ||
		fail "expected $2 within $3, got '$1'"
}

# exits_with STATUS COMMAND...: for what bats's `run` cannot do, such as to wait for a job.
exits_with() {
	local got=0
	"${@:2}" || got=$?
	((got == $1)) || fail "status $got, not $1: ${*:2}"
}

# The needs_ functions skip the test unless their need is met. tests/skips has the causes that CI
# allows. A test never skips on what pmutool says, since a regression would then pass as a skip.

# needs_kernel FEATURE...: those that tests/programs/kernel-allows.c knows.
needs_kernel() {
	local feature reason
	for feature; do
		reason=$(kernel-allows "$feature") && continue
		(($? == 77)) || return
		skip "needs a kernel feature: $reason"
	done
}

needs_perf_events() {
	needs_kernel events
}

# needs PROGRAM
needs() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

needs_tables() {
	[[ -e $BUILD/pmu-events.index ]] || skip "the vendor tables were not fetched: run 'make deps check'"
}

needs_debuginfod() {
	[[ $(cc -print-file-name=libdebuginfod.so.1) == /* ]] || skip "libdebuginfod1 is not installed"
}

needs_root() {
	((EUID == 0)) || skip "needs root"
}

# For a test that runs pmutool as_nobody, and expects that user to get perf events.
needs_user_events() {
	needs_root
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) ||
		skip "needs another system setting: perf_event_paranoid is above 2"
}

needs_two_cpus() {
	(($(nproc) > 1)) || skip "needs a second CPU"
}

needs_no_pmu() {
	! kernel-allows cycles || skip "needs a machine with no PMU"
}

# needs_x86 REASON
needs_x86() {
	[[ $(uname -m) == x86_64 ]] || skip "needs another architecture: $1"
}

needs_breakpoints() {
	needs_x86 "the test assumes x86's four breakpoint slots"
	needs_kernel breakpoints
}

# needs_unshare OPTION...: the namespaces that unshare(1) makes with those options.
needs_unshare() {
	needs unshare
	unshare "$@" true || skip "needs a kernel feature: this user may not run 'unshare $*'"
}

# needs_sanitizer COMPILER NAME: tried on an empty program, so that a fault in the test's own fails.
needs_sanitizer() {
	local empty=$BATS_TEST_TMPDIR/empty-sanitized
	echo 'int main(void) { return 0; }' | "$1" "-fsanitize=$2" -o "$empty" -xc - ||
		skip "$1 has no -fsanitize=$2"
	"$empty" || skip "needs another system setting: $1's -fsanitize=$2 cannot run here"
}

# From here on, pmutool is the build without sanitizers, which tests/run names in PLAIN_BUILD.
use_plain_build() {
	PATH=${PLAIN_BUILD:-$BUILD}:$PATH
	[[ $(nm -D "$(type -P pmutool)") != *__asan_init* ]] || skip "set PLAIN_BUILD to a build without ASan"
}

# as_nobody ARG...: runs pmutool as the user nobody. It is started through a descriptor, since that
# user may not be able to reach the build folder.
as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups \
		env ASAN_OPTIONS=detect_leaks=0 GCOV_ERROR_FILE=/dev/null /proc/self/fd/7 "$@" 7<"$BUILD/pmutool"
}

# await COMMAND...: until it succeeds, for at most 30 s. It is for a state that takes time to come
# about, and never for trying the thing under test again.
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
