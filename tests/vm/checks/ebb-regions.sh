# shellcheck shell=sh disable=SC2154,SC2016
# machines: power9
# hardware: power

# What each of the program's threads runs before it waits.
WORK=5e6

# count EVENT SCENARIO [ARGUMENT]
count() {
	requires ebb
	event=$1
	shift
	run pmutool stat --regions -j -o rows -e "$event" ebb_regions "$@"
	no_match "$err" 'not so'
	equal "$status" "${STATUS-0}" status
}

# of REGION FILTER: the whole run's region is "".
of() {
	jq -r "select((.region // \"\") == \"$1\" and .event) | $2" rows
}

# Seven threads sleep, each in another call, and two are busy.
alive() {
	count instructions alive "$1"
	equal "$(of '' .status)" counted
	at_least "$(of '' .raw)" "$(calc "9 * $WORK + $out")"
}
for way in exit _exit exec; do
	check "threads that are asleep or busy at $way are counted whole, and see nothing" alive $way
done

flushes() {
	count instructions flushes
	equal "$out $(of '' .status)" 'flushed counted'
}
check "exit() can still flush a stream into a pipe that another thread reads" flushes

failed_exec() {
	count instructions failed_exec
	equal "$out" "done"
}
check "after a failed exec, no thread's call has failed or been cut short" failed_exec

# unreachable WAY LEAST: of two threads' work, one's is lost, or both.
unreachable() {
	requires emulator
	count cycles unreachable "$1"
	equal "$(of '' .status)" partial
	at_most "$(of '' '."pcnt-running"')" "$(calc "100 * $(of '' .raw) / (2 * $WORK)")"
	at_least "$(of '' '."pcnt-running"')" "$2"
}
check "a thread that cannot answer does not hang exit(), and the share is true" unreachable exit 35
killed() {
	STATUS=137 unreachable kill 1
}
check "nor is the share overstated when all threads are killed" killed

# The program prints the call's CPU time, and the region after it gives the clock's rate.
froze() {
	for region in call ''; do
		equal "$(of "$region" .status)" partial
		match "$(of "$region" .reason)" 'overflowed in a long system call'
	done
	equal "$(of "$1" .status)" counted
	rate=$(of "$1" '.raw / .seconds / 1e9')
	near "$(of call '."pcnt-running"')" "$(calc "100 * $(of call .raw) / ($out * $rate)")" "$2"
	near "$(of call '."pcnt-running"')" "$(of call "100 * .raw / .seconds / 1e9 / $rate")" 5
	missing=$(calc "$out * $rate - $(of call .raw)")
	near "$(of '' '."pcnt-running"')" "$(calc "100 / (1 + $missing / $(of '' .raw))")" "$2"
}

late_call() {
	requires emulator
	count cycles late_call
	froze after 0.5
	equal "$(of approach .status)" counted
}
check "an overflow in a system call leaves its region and the run partial, with the true share" late_call

late_signal() {
	requires emulator
	count cycles late_call_with_signal
	froze call/after 0.5
	near "$(of approach .raw)" 2.107e9 1%
}
check "also if a handler on an alternate stack ends the call" late_signal

# The emulator would take a minute.
long_call() {
	requires root
	count cycles long_call 1024
	froze after 5
}
[ -n "${VM_QEMU-}" ] || check "and in a call that alone takes over 2^31 cycles" long_call

user_overflow() {
	requires emulator
	count cycles user_overflow
	equal "$(of '' .status) $(of after .status)" 'counted counted'
	near "$(of after .raw)" "$WORK" 1%
}
check "an overflow in user code loses nothing" user_overflow
