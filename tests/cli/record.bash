# What the tests of record share.
load common
load profile

export BURN=0.05
AWAIT_CPU=$ROOT/tests/cli/await-cpu

# launch COMMAND...: starts it as TARGET, to be killed when the test ends.
launch() {
	"$@" >>launched 2>&1 3>&- &
	TARGET=$!
	STARTED+=("$TARGET")
}

# launch_lives SCENARIO [ARGUMENT]: launches tests/programs/lives.c, and waits until it is ready.
launch_lives() {
	rm -f ready
	launch lives "$@"
	await test -e ready
}

# runs PID NAME: whether the process has that name, and so has made its exec.
runs() {
	[[ $(<"/proc/$1/comm") == "$2" ]]
}

needs_namespaces() {
	needs_perf_events
	needs_unshare -mpf
}

# On a busy machine, only a real-time thread is sure to get the CPU at once.
needs_promptness() {
	needs_perf_events
	chrt -f 1 true 2>/dev/null || skip "needs a kernel feature: this user may not run a real-time thread"
}

# Sets CGROUP to a new cgroup. Whole CPUs are only ever sampled within it, since a host is shared.
make_cgroup() {
	local top
	needs_kernel cgroups
	top=$(findmnt -rno TARGET -t cgroup -O perf_event || findmnt -rno TARGET -t cgroup2)
	CGROUP=$(mktemp -d -p "${top%%$'\n'*}" pmutool-test.XXXXXX) ||
		skip "needs a kernel feature: this user may not make a cgroup"
	mkdir "$CGROUP/inner"
}

end_processes() {
	local pid
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	[[ -z ${CGROUP-} ]] || await rmdir "$CGROUP/inner" "$CGROUP"
}

teardown() {
	end_processes
}

# record ARG...: into out.json.
record() {
	pmutool record -q -o out.json "$@"
}

# record_for PID MILLISECONDS [OPTION]...: until that process has used that much more CPU time.
record_for() {
	record -p "$1" "${@:3}" "$AWAIT_CPU" "$1" "$2"
}

# holds FILTER: it gives a value for out.json, and every value that it gives is true. jq -e alone
# would judge only the last value, and pass an empty file.
holds() {
	jq -en "[inputs | $1] | length > 0 and all" out.json >/dev/null ||
		fail "not so: $1" "$(jq -c '.functions |= .[:8] | del(.lines)' out.json)"
}

warnings() {
	jq -r '.warnings[]' out.json
}

# share A B: A's percentage of the time in the functions A and B, each with what it calls.
share() {
	jq -n "$(percent out.json "$1" total) as \$a | 100 * \$a / (\$a + $(percent out.json "$2" total))"
}

needs_kernel_names() {
	needs_kernel kernel
	grep -qv '^0\{16\}' /proc/kallsyms || skip "needs another system setting: the kernel's addresses are hidden"
}

# The kernel's tracepoints name threads by their ids in the first PID namespace.
needs_wakers() {
	needs_kernel probes
	needs_kernel_names
	[[ $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]] ||
		skip "needs another system setting: this is not the first PID namespace"
}
