# The same options and workloads under perf and pmutool.
# shellcheck disable=SC2016,SC2154
load stat.bash

teardown() {
	[[ -z ${target-} ]] || kill "$target"
}

both() {
	perf --version >/dev/null 2>&1 || skip "perf is not installed"
	"${WRAP[@]}" perf stat "$@" 2>theirs
	"${WRAP[@]}" pmutool stat "$@" 2>ours
}

# Measured numbers become their shape; a rate's prefix depends on the number.
csv_shape() {
	awk -F, -v OFS=, '{
		for (i = 1; i <= NF; i++) {
			if ($i ~ /^ *[0-9.]+%?$/ && $i != "100.00") { sub(/ *[0-9]+/, "N", $i); gsub(/[0-9]/, "d", $i) }
			sub(/^[KMG]\/sec/, "/sec", $i)
		}
		print
	}' "$1"
}

# perf 6.12 has made a string of metric-value, which stays a number here.
json_shape() {
	jq -c 'del(.raw, .runs, .enabled, .running, .status, .reason) |
		(."metric-value" | strings) |= tonumber | with_entries(
		if .key | test("value|runtime|interval|variance|metric-unit") then .value |= type else . end)' "$1"
}

same_fields() {
	both -x, "$@"
	equal "$(csv_shape ours)" "$(csv_shape theirs)"
	both -j "$@"
	equal "$(json_shape ours)" "$(json_shape theirs)"
}

counts() {
	cut -d, -f1 "$1" | paste -sd' '
}

# With -I, perf prints nothing if the command has ended before it starts to wait.
@test "a command's fields match perf's, with -r and -I too" {
	same_fields -e task-clock,page-faults true
	same_fields -r 2 -e task-clock,page-faults true
	same_fields -I 10000 -e task-clock,page-faults sleep 0.4
}

@test "the fields and the order of the rows match perf's in every aggregation" {
	local option
	needs_cpus
	for option in -a -A --per-core --per-die --per-socket --per-node; do
		same_fields -a "$option" -e cpu-clock,cs true
	done
	same_fields -C 0 -A -I 10000 -e cpu-clock,cs sleep 0.4
	same_fields -a --per-socket -r 2 -e cs true
	both -x, -a --per-core -I 10000 --summary -e cs sleep 0.4
	equal "$(csv_shape ours)" "$(csv_shape theirs)"
}

@test "the cgroup's field is where perf has it" {
	needs_kernel cgroups
	both -x, -a -r 2 -e cs,faults -G /, true
	equal "$(csv_shape ours | cut -d, -f2-6)" "$(csv_shape theirs | cut -d, -f2-6)"
	both -j -a -e cs,faults -G /, true
	equal "$(jq -c '[.cgroup, keys_unsorted[:8]]' ours)" "$(jq -c '[.cgroup, keys_unsorted]' theirs)"
}

@test "a thread's fields match perf's" {
	deeds spin=60000 3>&- &
	target=$!
	await grep -qx deeds "/proc/$target/comm"
	both -x, -p $target --per-thread -e task-clock sleep 0.3
	equal "$(csv_shape ours)" "$(csv_shape theirs)"
}

@test "page faults match perf's" {
	both -x, -e page-faults:u deeds faults=5000
	near "$(counts ours)" "$(counts theirs)" 12
}

@test "breakpoint counts match perf's" {
	needs_breakpoints
	both -x, -e mem:0x20000000/8:w:u,mem:0x20000008/8:w:u deeds writes=777
	equal "$(counts ours), $(counts theirs)" "777 1554, 777 1554"
}

@test "tracepoint counts match perf's" {
	WRAP=(unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' sh)
	"${WRAP[@]}" test -d /sys/kernel/tracing/events/syscalls ||
		skip "needs a kernel feature: this user sees no system call tracepoints"
	both -x, -e syscalls:sys_enter_getppid deeds thread= calls=4000
	equal "$(counts ours), $(counts theirs)" "8000, 8000"
}
