# shellcheck shell=sh disable=SC2154,SC2034
# machines: power9 arm64
# hardware: x86 power
# options: --file tests/support/harmless.sh

# shellcheck source=../../support/harmless.sh
. "$FILES/harmless.sh"

export BURN=0.012

under() {
	BACKEND=$1 RATE=$2
	shift 2
	"$@"
}

check "the timer's stacks are whole" under timer '' stacks
check "perf's stacks are whole" under perf '-e cpu-clock' stacks
check "the timer interrupts no system call" under timer '' sleeps_and_errno

perf_chooses() {
	profile split 0.02
	sampled heavy light
}
check "perf chooses an event that it can sample" under perf '' perf_chooses

paranoid() {
	set_sysctl kernel.perf_event_paranoid 3
	run as_user pmutool ebb-run -j split 0.03
	match "$err" '"backend":"timer","reason":"[^"]*perf_event_paranoid is 3.*"name":"heavy"'
	run as_user pmutool ebb-run --backend perf true
	equal "$status" 125
	match "$err" 'sysctl kernel.perf_event_paranoid=2'
}
check "at perf_event_paranoid 3, auto gives the timer and says why" paranoid

throttled() {
	requires emulator
	# The kernel takes a new rate only while it may also change the rate itself.
	set_sysctl kernel.perf_cpu_time_max_percent 25
	set_sysctl kernel.perf_event_max_sample_rate 1000
	profile -e cpu-clock -c 20000 split 0.03
	warns 'throttled'
}
check "throttling is reported" under perf '' throttled
