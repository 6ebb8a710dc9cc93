#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
# stat --function through the agent: the counts are right, and the program behaves as it does alone.
load stat

# faults FUNCTIONS COMMAND...: counts their page faults. What it prints must be as it is alone.
faults() {
	"${@:2}" >alone 2>/dev/null
	count --function "$1" --function-by agent -e page-faults "${@:2}" >counted 2>errors ||
		fail "status $?" "$(<errors)" || return
	diff alone counted
}

# Each region as PATH:CALLS:COUNT.
found() {
	rows 'select(.region and .calls > 0) | "\(.region):\(.calls):\(.raw)"'
}

# calls NAME: on all its paths.
calls() {
	jq -s --arg name "$1" '[.[] | select(.region // "" | split("/")[-1] == $name).calls] | add' rows
}

@test "nested functions on several threads count page faults exactly" {
	faults outer,inner,empty counted faults
	equal "$(<errors)" ''
	equal "$(found)" 'outer:30:510 outer/inner:60:420 empty:30:0 inner:3:21'
	equal "$(rows 'select(.region).threads')" '3 3 3 3'
}

@test "and the hits of a watchpoint" {
	needs_breakpoints
	count --function write_watched --function-by agent \
		-e "mem:0x$(nm "$TEST_BIN/counted" | awk '$3 == "watched" { print $1 }')/8:w:u" counted watch
	equal "$(found) $(rows 'select(.region | not).raw')" 'write_watched:10:55 65'
}

@test "it needs no privilege" {
	needs_user_events
	local folder
	folder=$(mktemp -d /tmp/functions.XXXXXX)
	cp "$BUILD/pmutool" "$BUILD/libpmutool-agent.so" "$TEST_BIN/counted" "$folder"
	chmod 755 "$folder"
	BUILD=$folder run as_nobody stat --function inner -e page-faults:u -x, "$folder/counted" faults
	rm -r "$folder"
	equal "$status" 0
	matches "$output" $'\n441,,page-faults:u,.*,inner,63,'
}

@test "a tail call is counted inside its caller, unless it goes through a pointer" {
	faults tail_caller,pointer_caller,last counted tails
	equal "$(found)" 'tail_caller:4:28 pointer_caller:4:4 last:1:9'
	contains "$(<errors)" pointer_caller 'tail call'
	faults tail_caller,tail_callee counted tails
	equal "$(found)" 'tail_caller:4:28 tail_caller/tail_callee:4:20 tail_callee:8:40'
}

@test "recursion is counted once, with all its calls; a loop is no call" {
	faults recurse,is_even,is_odd,count_down,last counted recursion
	equal "$(<errors)" ''
	equal "$(calls recurse) $(calls is_even) $(calls is_odd) $(calls count_down)" '600 501 501 1'
	near "$(rows 'select(.region == "recurse").raw')" 604 4
	contains "$(found)" ' last:1:9'
}

@test "longjmp() ends the calls that it leaves" {
	faults jump_outer,jump_inner,last counted jumps
	equal "$(<errors)" ''
	equal "$(found)" 'jump_outer:5:15 jump_outer/jump_inner:5:10 last:5:45'
}

@test "so does an exception, and each call is counted" {
	faults parse::level thrower
	lacks "$(<errors)" 'not seen'
	jq -r 'select(.region) | "\(.region | split("/")[-1] | match("level<[0-9]+>").string) \(.calls)"' rows |
		awk '{ calls[$1] += $2 } END { for (name in calls) print name, calls[name] }' | sort >got
	equal "$(<got)" "$(grep ^level alone | sort)"
}

@test "no call is lost to a signal handler, on the same stack or on its own" {
	for own in 0 1; do
		faults in_loop,in_handler counted signals "$own"
		equal "$(calls in_handler) $(calls in_loop)" "300 $(<errors)"
	done
}

@test "a jump out of a signal handler spoils no later call" {
	faults in_loop,last counted signal_jumps
	contains " $(found)" ' last:1:9'
}

@test "backtrace() sees the same frames, also from a signal that comes inside a stub" {
	faults stack_outer,stack_tail,print_stack,in_loop,load counted backtraces
	contains "$(<counted)" '0 of 301 cut short'
	equal "$(calls print_stack) $(calls load)" '2 1'
}

@test "and from each instruction of x86 code that has too little room for plain jumps" {
	needs_x86 "other machines' jumps fit anywhere"
	faults by_island,by_call,by_cold_part cramped
	equal "$(<counted)$(<errors)" '1010 101011 0 cut short'
	equal "$(rows 'select(.region) | "\(.region):\(.calls)"')" \
		'by_island:3 by_island/by_call:3 by_island/by_call/by_cold_part:3'
}

@test "tiny functions that are built without optimization find room beside them" {
	printf '%s\n' 'void c(void) {}' 'void b(void) { c(); }' 'void a(void) { b(); }' \
		'int main(void) { a(); a(); }' >tiny.c
	cc -O0 -o tiny tiny.c
	faults b ./tiny
	equal "$(calls b)" 2
	faults a,b,c,main ./tiny
	equal "$(rows 'select(.region).calls')" '1 2 2 2'
}

@test "a cancelled thread cleans up, and its key's destructor is counted" {
	faults wait_for_ever,last,pause counted cancellation
	equal "$(calls wait_for_ever)" 1
	contains " $(found)" ' last:1:9'
}

@test "calls that are open when the process exits end there, in every thread" {
	faults main,call_exit,wait_for_ever counted exits
	equal "$(<errors)" ''
	equal "$(calls main) $(calls call_exit) $(calls wait_for_ever)" '1 1 1'
	near "$(rows 'select(.region == "main/call_exit").raw')" 110 10
	near "$(rows 'select(.region == "wait_for_ever").raw')" 6 2
}

@test "a forked child and the program that it runs are counted" {
	faults split,empty,fork counted forks
	equal "$(calls split) $(calls fork) $(calls empty)" '1 1 7'
}

@test "a child that is forked in a signal handler goes on, and so does one forked under the linker's lock" {
	faults step,last hazards fork_in_handler
	equal "$(calls last)" 31
	faults step hazards fork_under_lock
	equal "$(<counted) $(calls step)" 'status 0x0 2'
}

@test "a child of vfork() leaves its parent's counters alone, and its calls are said to be missing" {
	faults borrow,step,last,libc:dup2 hazards borrowing
	contains "$(found)" borrow:1: borrow/last:1:9
	equal "$(rows 'select(.region == "borrow").status')" counted
	contains "$(<errors)" 'between vfork() or posix_spawn() and the exec (and 1 more'
}

@test "a descriptor that takes the place of the agent's is never read" {
	ulimit -n 1024
	faults step hazards replacing
	equal "$(<counted)" 'all of it'
}

@test "a handler's calls are counted while a library is being patched" {
	faults step,plugin_work hazards loading
	equal "$(calls step)" "$(head -n 1 errors)"
}

@test "arguments, results and spared registers are kept" {
	local functions=many_arguments,sum_list,spares_registers
	[[ $(uname -m) == ppc64le ]] || functions+=,add_wide
	faults "$functions" arguments
	equal "$(calls many_arguments) $(calls sum_list) $(calls spares_registers)" '3 3 100'
}

@test "coroutines run on, and calls outside them stay right" {
	faults yield,resume,last counted coroutines
	equal "$(calls resume) $(calls yield)" '5 5'
	contains " $(found)" ' last:1:9'
}

@test "past the limit on paths, no call is lost" {
	faults 'step_?' counted paths
	equal "$(for n in 0 1 2 3 4 5 6; do calls "step_$n"; done | sort -u)" 1957
	contains "$(<errors)" 'limit on paths'
}

@test "a library that is loaded later, again and again, is counted from its constructor on" {
	faults plugin_work,plugin_static,plugin_triple counted late 20
	equal "$(calls plugin_work) $(calls plugin_static) $(calls plugin_triple)" '40 60 40'
}

@test "the agent's own calls of libc are not the program's" {
	faults 'memcpy,memset,strcmp,clock_gettime,getpid,mmap,__errno_location,pthread_create,outer' counted faults
	equal "$(calls outer) $(calls pthread_create)" '30 3'
	equal "$(rows 'select(.region // "" | startswith("outer/")).region')" ''
}

@test "functions and marked regions nest in one tree, also where they overlap" {
	faults marking,inner,begin_phase,end_phase,last counted marks
	equal "$(<errors)" ''
	contains " $(found) " ' around:1:7 around/marking:1:7 around/marking/within:1:7 around/marking/within/inner:1:7 ' \
		' begin_phase:1:0 ' ' phase:1:9 ' ' phase/last:1:9 '
	equal "$(calls end_phase)" 1
}

@test "OpenMP's workers are counted in the function that started their block" {
	OMP_WAIT_POLICY=passive faults main openmp spins
	equal "$(rows 'select(.region == "main") | .calls, .threads > 1')" '1 true'
}

@test "if pmutool is killed, the program runs on, and can still load a library" {
	pmutool stat --function empty,plugin_work -e page-faults counted launcher_killed 2>&1 | cat >out
	equal "$(<out)" 'ran on'
}

@test "xz, sqlite3 and python3 give the same output with all their exported functions counted" {
	seq 20000 >numbers
	faults 'liblzma:*' xz -0 -c numbers
	(($(calls lzma_code) > 10))
	faults 'libsqlite3:sqlite3*' sqlite3 :memory: 'create table t(a); insert into t values (1), (2); select sum(a) from t'
	equal "$(<counted) $(calls sqlite3_open_v2)" '3 1'
	lacks "$(<errors)" 'not seen'
	faults 'PyDict_*,PyObject_*,_PyEval_EvalFrameDefault,Py_BytesMain' /usr/bin/python3 -S -c 'print(sum(range(9)))'
	equal "$(<counted) $(calls Py_BytesMain)" '36 1'
	lacks "$(<errors)" 'not seen'
}

@test "a call makes no system call that a region would not" {
	needs strace
	local calls counts=()
	for calls in 10 10000; do
		ASAN_OPTIONS=detect_leaks=0 pmutool stat --function empty -e duration_time -o /dev/null \
			strace -o trace counted empties "$calls"
		counts+=("$(grep -vc futex trace)")
	done
	near "${counts[1]}" "${counts[0]}" 5
}

@test "a handler may fork while a library is being patched" {
	# The agent runs an IFUNC's resolver to learn which function to patch.
	cat >raiser.c <<-'EOF'
		#include <signal.h>
		volatile int count;
		void work(void) { count++; }
		static void plain(void) { count--; }
		static void *choose(void) { raise(SIGALRM); return plain; }
		void chosen(void) __attribute__((ifunc("choose")));
	EOF
	cc -shared -fPIC -o raiser.so raiser.c
	count --function work,chosen -e page-faults hazards fork_while_loading ./raiser.so
	equal "$(calls work)" 2
}

@test "no instruction of a restartable sequence is moved" {
	needs_x86 "other machines move only the sites themselves"
	faults add_one restartable
	equal "$(calls add_one)" 1
}
