# shellcheck shell=sh disable=SC2154,SC2016
# machines: centriq power9
# hardware: x86 arm64 power
# options: --with jq --file tests/support/waits.jq

so() {
	jq -en -L "$FILES" "include \"waits\"; [inputs | $1] | length > 0 and all" out.json >/dev/null ||
		fail "not so: $1: $(jq -c '.warnings[], (.waits[] | del(.. | .stacks?, .threads?))' out.json)"
}

culprits_found() {
	requires root
	pmutool record -q --wall -o out.json culprits file mutex condition pipe chain
	so 'wait("on_mutex") | blame("release_mutex") >= 0.9'
	so 'wait("on_condition") | blame("release_condition") >= 0.9'
	so 'wait("on_read") | blame("release_read") >= 0.9'
	so 'wait("on_file") | blame("release_file") >= 0.9'
	so 'wait("lookup") | blame("refresh") >= 0.9'
	so 'wait("lookup") | .total_ns as $all | meanwhile("refresh"; "refresh") | blame("release_store") * .total_ns >= 0.9 * $all'
	so 'wait("hold") | blame("[timer]") >= 0.8'
}
check "the culprit gets the wait on a mutex, a condition variable, a pipe, a file lock and a chain" culprits_found

# The target sleeps on CPU 0, so only an event on CPU 1 itself can see its waker.
cpu_comes_back() {
	requires hotplug
	online=/sys/devices/system/cpu/cpu1/online
	mkfifo pipe
	taskset -c 0 cat <>pipe >/dev/null &
	sleep 0.1
	pmutool record -q --wall -o out.json -p $! sh -c "echo 0 >$online; echo 1 >$online; sleep 0.2
		taskset -c 1 sh -c 'echo >pipe; sleep 0.1; :'"
	kill $!
	so '[.waits[].wakers[].thread] | any(. == "sh")'
}
[ "$(nproc)" = 1 ] || check "a waker is seen on a CPU that has been offline" cpu_comes_back
