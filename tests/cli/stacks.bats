#!/usr/bin/env bats
# A native stack is right, or is marked. tests/bench/stacks.sh tries many more builds.
load record

TANGLE=$ROOT/tests/programs/tangle

# judged PROGRAM MILLISECONDS LEAST_WHOLE OPTION...
judged() {
	local samples whole wrong
	pmutool record -q --no-inline -o out.folded "${@:4}" "$1" "$2" seen
	read -r samples whole wrong < <("$TANGLE/judge" seen out.folded)
	((samples >= 10))
	# Beside the shares, two samples may fall in the C library's own first and last steps.
	near "$whole" 100 "$(jq -n "100 - $3 + 200 / $samples")"
	near "$wrong" 0 0.1
}

# share_of PATTERN AMONG: the percentage of the samples in out.folded that match both.
share_of() {
	awk -v part="$1" -v among="$2" '$0 ~ among { all += $NF; some += ($0 ~ part) * $NF }
		END { if (all) print 100 * some / all }' out.folded
}

@test "stacks agree with the program's own record" {
	needs_perf_events
	judged tangle 300 99 -e cpu-clock:u -F 10000 -g
	judged tangle 300 98 -e cpu-clock:u -F 10000 --call-graph fp
}

@test "so do the timer's, which leave the agent out" {
	judged tangle 500 99 --backend timer -g
	contains "$(<out.folded)" ';worker;repeat;'
	equal "$(grep -E 'run_posix;worker' out.folded)" ''
}

@test "so do those of code with no unwind tables and no frame pointers" {
	needs_perf_events
	"$TANGLE/build" 3 ./bare cc -O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables
	judged ./bare 300 99 -e cpu-clock:u -F 10000 -g
	# The kernel's chain then finds little, but invents nothing.
	judged ./bare 300 0 -e cpu-clock:u -F 10000 --call-graph fp
}

@test "a thread that was blocked before we came has its whole stack" {
	needs_perf_events
	needs_root
	local mode
	for mode in read syscall; do
		rm -f ready
		launch stuck "$mode"
		await test -e ready
		await grep -q '^State:.S' "/proc/$TARGET/status"
		pmutool record -q --wall --all-user --no-inline -p "$TARGET" --timeout 50 -o out.folded
		matches "$(<out.folded)" '^_start;[^[]*;main;roomy;wait_for_lock;wait_in_set;[^;]*;\[blocked'
	done
}

@test "Go's system stack leads to its goroutine, and to no other caller" {
	needs_perf_events
	needs go
	cat >main.go <<-'END'
		package main

		import "time"

		var kept []*[64]*int

		//go:noinline
		func litter() {
			kept = append(kept[:len(kept)%20000], new([64]*int))
		}

		func main() {
			for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
				for i := 0; i < 1000; i++ {
					litter()
				}
			}
		}
	END
	GOCACHE=$PWD/cache GO111MODULE=off GOFLAGS='' go build -ldflags '-s -w' -o litter main.go
	pmutool record -q -e cpu-clock:u -g --no-inline -o out.folded ./litter
	near "$(share_of '^runtime.goexit' 'systemstack[^;]*;runtime.gcBgMarkWorker')" 100 5
	equal "$(grep -E 'systemstack[^;]*;runtime.gcBgMarkWorker' out.folded |
		grep -vE '(gcBgMarkWorker|goexit[^;]*;.unknown.|^.cut off.);runtime.systemstack')" ''
	near "$(share_of '^runtime.goexit[^;]*;runtime.main;main.main;main.litter' 'main.litter')" 100 5
}

@test "record says how many stacks are cut off" {
	run -0 pmutool record --backend timer -g -o out.json stuck coroutine
	matches "$output" '(9[0-9]|100)\.[0-9]% of the stacks are cut off'
	run -0 pmutool record --backend timer -g -o out.json split 0.1
	lacks "$output" 'cut off'
}

# V8's entry into C++ moves its return address before it returns, which misleads a look at its code.
@test "assembly that generated code calls keeps its callers by its frame pointer" {
	needs_x86 "the program is x86's"
	cat >a.c <<-'END'
		#include "tests/programs/burn.h"
		#include <string.h>
		#include <sys/mman.h>
		BURNER(leaf)
		void work(void) { burn(leaf, 0.15); }
		void entry(void);
		__asm__(".text; .type entry, @function; entry: push %rbp; mov %rsp, %rbp; push %r15; push $0;"
			"lea 8(%rbp,%rsi,8), %r15; call work; mov %r15, %rdx; leave; pop %rcx; lea 8(%rdx), %rsp;"
			"mov -24(%rsp), %r15; push %rcx; ret; .size entry, . - entry");
		int main(void) {
			/* push rbp; mov rbp, rsp; push 0 twice; call rdi; leave; ret */
			static const char code[] = "\x55\x48\x89\xe5\x6a\x00\x6a\x00\xff\xd7\xc9\xc3";
			void *page = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), code, sizeof(code));
			((void (*)(void (*)(void), long))page)(entry, 1);
			_exit(0);
		}
	END
	cc -w -O2 -fno-omit-frame-pointer -fno-optimize-sibling-calls -I"$ROOT" a.c -o a
	record -g ./a
	holds '.modules[] | select(.name == "[jit]").total_percent > 90'
	holds '.functions[] | select(.name == "main").total_percent > 90'
}

@test "a call that never returns, in stripped code with no tables, gets no caller from the next function" {
	cat >a.c <<-'END'
		#include "tests/programs/burn.h"
		#include <unistd.h>
		BURNER(leaf)
		volatile long sum;
		DISTINCT __attribute__((noreturn)) void serve(void) { burn(leaf, 0.1); _exit(0); }
		DISTINCT void tiny(void) { sum++; }
		DISTINCT void init(void) { volatile char room[SIZE]; room[0] = 0; tiny(); sum++; }
		__attribute__((noinline)) void start(void) { volatile char room[64]; room[63] = 0; serve(); }
		__attribute__((noinline)) long other(long x) { return x + sum; }
		int main(void) { init(); start(); }
	END
	for size in 32 48 64; do
		cc -w -O2 -DSIZE=$size -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-toplevel-reorder -I"$ROOT" a.c -o whole
		mkdir -p names && cp whole names/a && strip whole -o a
		pmutool record -q -g -o out.pb.gz ./a
		run -0 pmutool report --symfs names --no-inline --format folded out.pb.gz
		contains "$output" ';main;start;serve;leaf'
		lacks "$output" 'init;start'
	done
}

@test "a blocked thread gets no caller from an earlier call that its buffer still holds" {
	needs_root
	needs_perf_events
	cat >a.c <<-'END'
		#include <fcntl.h>
		#include <unistd.h>
		#define OWN __attribute__((noinline))
		int ends[2], go;
		OWN void waiter(void) { char buffer[4096]; if (go) read(ends[0], buffer, sizeof(buffer)); }
		OWN void helper(void) { volatile char room[200]; room[0] = 0; waiter(); room[1] = 0; }
		OWN void set_up(void) { volatile char room[200]; room[0] = 0; helper(); go = 1; }
		void (*volatile tasks[])(void) = {set_up, waiter};
		int main(void) { pipe(ends); creat("ready", 0600); for (int i = 0; i < 2; i++) tasks[i](); return 1; }
	END
	for level in -O0 -O2; do
		cc -w $level -fno-omit-frame-pointer -Wl,-z,now a.c -o a
		rm -f ready
		launch ./a
		await test -e ready
		await grep -q ') S ' "/proc/$TARGET/stat"
		pmutool record -q --wall --no-inline -p "$TARGET" --timeout 20 -o out.folded
		contains "$(<out.folded)" ';main;waiter;'
		kill "$TARGET"
	done
}

@test "a function whose rule for its caller cannot be read is not taken for the root" {
	needs_x86 "the rule is written for x86-64"
	cat >a.c <<-'END'
		volatile long sum;
		__attribute__((noinline)) void spin(void)
		{
			/* The return address is given by an expression with an unknown operation. */
			__asm__(".cfi_escape 0x10, 16, 1, 0xff");
			while (sum < 100000000)
				sum++;
		}
		int main(void) { spin(); }
	END
	cc -O1 a.c -o a
	pmutool record -q --backend timer -g -o out.folded ./a
	run -0 grep -E '(^|;)spin [0-9]+$' out.folded
	matches "$output" '^\[cut off\];spin [0-9]+$'
}
