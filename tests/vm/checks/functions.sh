# shellcheck shell=sh disable=SC2154,SC2016
# machines: power9 icelake armv9
# hardware: power

# The emulator's POWER leaves some instructions out of its count, but each is one cycle.
case $(uname -m) in
ppc64le) METHOD=ebb EVENT=cycles ;;
x86_64) METHOD=rdpmc EVENT=instructions ;;
aarch64) METHOD=mrs EVENT=instructions ;;
esac
WAY=agent

# count EVENTS FUNCTIONS COMMAND...: what it prints must be as it is alone.
count() {
	[ "$METHOD" != ebb ] || requires ebb
	[ "$METHOD" != mrs ] || set_sysctl kernel.perf_user_access 1
	events=$1 functions=$2
	shift 2
	alone=$("$@" 2>/dev/null)
	run pmutool stat --function "$functions" --function-by "$WAY" -j -o rows -e "$events" "$@"
	equal "$status" 0 "the status, after '$err'"
	equal "$out" "$alone" "the output of $*"
}

found() {
	jq -r 'select(.region) | "\(.region):\(.calls):\(.raw)"' rows | xargs
}

paths() {
	found | sed -E 's/:[0-9]+( |$)/\1/g'
}

calls() {
	jq -s "[.[] | select(.region // \"\" | split(\"/\")[-1] == \"$1\").calls] | add" rows
}

# over REGION INSTRUCTIONS CALLS: by at most the cost of so many calls, and 2% for the kernel's ticks.
over() {
	each=$(jq "select(.region == \"$1\") | .raw / .calls" rows)
	at_least "$each" "$(calc "$2 * 0.98")" "$1"
	at_most "$each" "$(calc "$2 * 1.02 + $3 * $(jq "select(.region == \"$1\").\"pair-cost\"" rows)")" "$1"
}

instructions() {
	requires emulator
	# The emulator's Arm also counts what other CPUs do meanwhile, as when pmutool reads the probes.
	read -r self _ </proc/self/stat
	taskset -cp 0 "$self"
	WAY=$1
	count "$EVENT" spin_outer,spin_inner counted spins 100
	equal "$(jq -r 'select(.region) | "\(.calls) \(.way) \(.status)"' rows | uniq)" "100 $WAY counted"
	[ "$WAY" = probe ] || equal "$(jq -r 'select(.region).method' rows | uniq)" "$METHOD"
	over spin_outer/spin_inner 100000 1
	over spin_outer 150000 2
}
check "instructions are right, within the stated cost of a call" instructions agent
check "and so they are by probes" instructions probe

# The host's own tests cover the rest for x86.
unless_x86() {
	[ "$METHOD" = rdpmc ] || "$@"
}

faults() {
	for WAY in agent probe; do
		count page-faults outer,inner,empty counted faults
		equal "$(found)" 'outer:30:510 outer/inner:60:420 empty:30:0 inner:3:21' "by $WAY"
		count page-faults jump_outer,jump_inner,last counted jumps
		equal "$(found)" 'jump_outer:5:15 jump_outer/jump_inner:5:10 last:5:45' "by $WAY"
	done
}
unless_x86 check "page faults are exact both ways, also after longjmp()" faults

registers() {
	functions=many_arguments,sum_list,spares_registers
	[ "$METHOD" = ebb ] || functions=$functions,add_wide
	for event in $EVENT page-faults; do
		count "$event" "$functions" arguments
		equal "$(calls many_arguments) $(calls sum_list) $(calls spares_registers)" '3 3 100'
	done
}
unless_x86 check "every register is kept, with and without a system call" registers

jumps() {
	count "$EVENT" tail_caller,tail_callee,is_odd counted tails
	equal "$(paths)" 'tail_caller:4 tail_caller/tail_callee:4 tail_callee:8 is_odd:0'
	equal "$(jq -r 'select(.region == "is_odd") | "\(.raw) \(.status)"' rows)" '0 counted'
	count "$EVENT" is_even,is_odd,count_down,recurse counted recursion
	equal "$(paths)" 'recurse:600 is_even:501 is_even/is_odd:501 count_down:1'
	count "$EVENT" 'parse::level<49>,parse::level<48>,parse::level<3>' thrower
	equal "$err" ''
	equal "level<3> $(calls 'parse::level<3>')" "$(echo "$alone" | grep '^level<3>')"
}
unless_x86 check "tail calls, recursion, loops and exceptions" jumps

signals() {
	count "$EVENT" in_loop,in_handler counted signals 1
	equal "$(calls in_handler) $(calls in_loop)" "300 $err"
	count "$EVENT" stack_outer,stack_tail,print_stack,in_loop,load counted backtraces
	match "$out" '^0 of 301 cut short'
}
unless_x86 check "signals, and backtraces from inside the stubs" signals

children() {
	count "$EVENT" step,last hazards fork_in_handler
	equal "$(calls last)" 31
	count "$EVENT" borrow,step,last,libc:dup2 hazards borrowing
	equal "$(jq -r 'select(.region == "borrow") | "\(.calls) \(.status)"' rows) $(calls last)" '1 counted 1'
}
unless_x86 check "a fork in a signal handler, and children that borrow their parent's memory" children

libraries() {
	count "$EVENT" plugin_work,plugin_static,plugin_triple counted late
	equal "$(calls plugin_work) $(calls plugin_static) $(calls plugin_triple)" '6 9 6'
	count "$EVENT" split,empty,fork counted forks
	equal "$(paths)" 'split:1 split/fork:1 empty:7'
	count "$EVENT" main,call_exit,wait_for_ever counted exits
	equal "$(calls main) $(calls call_exit) $(calls wait_for_ever) $err" '1 1 1 '
}
unless_x86 check "a later library, a child, and calls that exit() cuts short" libraries
