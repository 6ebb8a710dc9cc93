#!/usr/bin/env bats
# Which functions the names of --function mean.
load stat

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >common.h <<-'EOF'
		#define KEPT __attribute__((noipa))
		static volatile long sum;
		#define WORK(n) do { for (long i = 0; i < 3; i++) sum += i * (n); } while (0)
		#define TIMES(n) for (volatile int k = 0; k < (n); k++)
	EOF
	cat >left.c <<-'EOF'
		#include "common.h"
		static KEPT void helper(void) { WORK(1); }
		void left(void) { TIMES(2) helper(); }
	EOF
	cat >app.c <<-'EOF'
		#include "common.h"
		#include <stdlib.h>
		#include <string.h>
		void left(void);
		static KEPT void helper(void) { WORK(2); }
		static inline __attribute__((always_inline)) void melted(void) { WORK(3); }
		inline __attribute__((always_inline)) void both(void) { WORK(4); }
		extern void both(void);
		KEPT void idle(void) { WORK(5); }
		KEPT void first(void) { WORK(6); }
		void second(void) __attribute__((alias("first")));
		static KEPT void chosen(void) { WORK(11); }
		static void (*choose(void))(void) { return chosen; }
		void indirect(void) __attribute__((ifunc("choose")));

		/* The symbols that gcc gives its copies, whatever this compiler would do. */
		static KEPT void copy(void) __asm__("cloned.constprop.0");
		static KEPT void copy(void) { WORK(7); }
		KEPT void cloned(void) { WORK(8); }
		static KEPT void rest(void) __asm__("split.part.0");
		static KEPT void rest(void) { WORK(9); }
		KEPT void split(void) { rest(); }
		static KEPT void tail(void) __asm__("headless.part.0");
		static KEPT void tail(void) { WORK(10); }

		int main(void)
		{
			void (*volatile call)(void) = both;
			void *(*volatile move)(void *, const void *, size_t) = memmove;
			void (*volatile drop)(void *) = free;
			char bytes[8] = "";

			left();
			TIMES(3) helper();
			melted(), both(), call();
			first(), second();
			TIMES(4) indirect();
			cloned(), copy(), copy();
			split(), rest(), tail();
			TIMES(100) move(bytes, bytes + 1, 4), drop(NULL);
			return 0;
		}
	EOF
	cat >grid.cc <<-'EOF'
		#include "common.h"
		namespace geo {
		struct Grid {
			KEPT void step() { WORK(1); }
			KEPT void solve(int) { WORK(2); }
			KEPT void solve(int, char *) { WORK(3); }
			KEPT void operator*() { WORK(4); }
			KEPT void operator[](int) { WORK(5); }
			KEPT void run() { WORK(6); }
		};
		template <class A, class B> KEPT void pair(A, B) { WORK(sizeof(B)); }
		namespace { KEPT void hidden() { WORK(9); } }
		inline namespace v1 { KEPT void newest() { WORK(10); } }
		struct Shape { KEPT virtual ~Shape() { WORK(11); } };
		KEPT void variant() __asm__("_ZN3geo6newestEv.avx2");
		void variant() { WORK(12); }
		}
		KEPT void run(int) { [&]() KEPT { WORK(7); }(); WORK(8); }
		int main()
		{
			geo::Grid grid;

			TIMES(1) grid.step();
			TIMES(2) grid.solve(1);
			TIMES(3) grid.solve(1, nullptr);
			TIMES(4) *grid;
			TIMES(5) grid[0];
			TIMES(6) geo::pair(1, 'c');
			TIMES(7) geo::pair(1, 2L);
			TIMES(8) grid.run();
			TIMES(9) run(0);
			geo::hidden(), geo::newest(), geo::variant();
			TIMES(2) geo::Shape();
			TIMES(3) { geo::Shape *volatile shape = new geo::Shape; delete shape; }
		}
	EOF
	gcc -O2 -g -o app app.c left.c
	g++ -O2 -o grid grid.cc
}

# calls NAMES COMMAND...: each region with its calls, in order of name.
calls() {
	count -e page-faults --function "$@" 2>warnings
	jq -sr '[.[] | select(.region) | "\(.region)=\(.calls)"] | sort | join(" ")' rows
}

@test "statics are told apart by their files, with or without DWARF" {
	cp "$BATS_FILE_TMPDIR/app" .
	equal "$(calls helper ./app)" 'helper@app.c=3 helper@left.c=2'
	gcc -O2 -g -flto -o joined "$BATS_FILE_TMPDIR"/{app,left}.c
	equal "$(calls helper ./joined)" 'helper@app.c=3 helper@left.c=2'
	objcopy --only-keep-debug app app.debug
	strip -g -K left.c -K app.c -o bare app
	equal "$(calls helper@left.c ./bare)" 'helper@left.c=2'
	objcopy --strip-all --add-gnu-debuglink app.debug app
	equal "$(calls 'app:hel*@app.c' ./app)" 'helper@app.c=3'
}

@test "a compiler's copies are the function, and what is left out is said" {
	equal "$(calls cloned,split,headless,both,idle --function first,second "$BATS_FILE_TMPDIR/app")" \
		'both=1 cloned=3 first=2 headless=1 idle=0 split=1'
	contains "$(xargs -0 <warnings)" "'both', 'split': the compiler also inlined it" \
		"'headless': the compiler inlined its start" "'idle': found, but not called while counting: 0 calls" \
		"the row of 'first' also has the calls of 'second'"
	equal "$(calls split.part.0 "$BATS_FILE_TMPDIR/app")" split.part.0=2
}

@test "libc's functions, by their aliases and as IFUNCs" {
	calls libc:__libc_free,libc.so.6:memmove "$BATS_FILE_TMPDIR/app"
	equal "$(rows 'select(.region) | "\(.region) \(.calls >= 100)"')" 'memmove true __libc_free true'
}

@test "an IFUNC is not its resolver" {
	equal "$(calls indirect "$BATS_FILE_TMPDIR/app")" indirect=4
	equal "$(<warnings)" ''
	matches "$(calls choose,indirect "$BATS_FILE_TMPDIR/app")" '^choose=[0-9] indirect=4$'
}

@test "a stripped function, by its place in the file" {
	local app=$BATS_FILE_TMPDIR/app place
	place=$(objdump -F --disassemble=first "$app" | sed -n 's/.*Offset: \(0x[0-9a-f]*\)):$/\1/p')
	strip -o bare "$app"
	equal "$(calls "bare+$place" ./bare)" "bare+$place=2"
	run -125 pmutool stat --function "bare+$(printf %#x $((place + 4)))" ./bare
	contains "$output" 'no function is known to start at' 'unwind tables'
}

@test "names that differ only in bytes that are not UTF-8 keep their own rows" {
	objcopy --redefine-sym left=$'odd\xfe' --redefine-sym idle=$'odd\xff' \
		--redefine-sym split=$'odd\e[0m"/' "$BATS_FILE_TMPDIR/app" app
	equal "$(calls $'odd\xff,app:odd*' ./app)" $'odd\e[0m"//=1 odd\\xfe=1 odd\\xff=0'
	run -0 pmutool stat -e cs --function 'app:odd*' ./app
	contains "$output" 'odd\x1b[0m"//'
}

@test "C++ by a plain name, a qualified one, or a symbol" {
	local grid=$BATS_FILE_TMPDIR/grid
	equal "$(calls 'step,Grid::solve,operator*,operator[],run' "$grid")" \
		'geo::Grid::solve(int)=2 geo::Grid::solve(int, char*)=3 operator*=4 operator[]=5 run=9 step=1'
	contains "$(<warnings)" "'run' also fits geo::Grid::run, which is not counted"
	equal "$(calls 'solve(int, char *),pair<int,long>,_ZN3geo4Grid4stepEv' "$grid")" \
		'_ZN3geo4Grid4stepEv=1 pair<int,long>=7 solve(int, char *)=3'
	equal "$(calls 'grid:pai?,Gr*::operator[]' "$grid")" \
		'geo::Grid::operator[](int)=5 void geo::pair<int, char>(int, char)=6 void geo::pair<int, long>(int, long)=7'
}

@test "C++: a star for an argument, hidden scopes, and a destructor's bodies" {
	local grid=$BATS_FILE_TMPDIR/grid
	equal "$(calls 'pair<*, long>,solve(int, *)' "$grid")" \
		'geo::Grid::solve(int, char*)=3 void geo::pair<int, long>(int, long)=7'
	equal "$(calls 'geo::hidden,newest,~Shape' "$grid")" \
		'geo::Shape::~Shape()@deleting/~Shape=3 geo::Shape::~Shape()@deleting=3 geo::hidden=1 newest=1 ~Shape=2'
	equal "$(calls '~Shape@deleting,geo::newest() [clone .avx2]' "$grid")" \
		'geo::newest() [clone .avx2]=1 ~Shape@deleting=3'
	run -125 pmutool stat --function geo::newest "$grid"
	contains "$output" 'did you mean geo::v1::newest'
}

@test "Fortran's procedures" {
	cat >f.f90 <<-'EOF'
		module kern
		contains
		subroutine daxpy(x)
		x = x * 2 + 1
		end
		end
		subroutine scale(x)
		x = x * 3
		end
		use kern
		x = 1
		call daxpy(x); call daxpy(x); call scale(x)
		end
	EOF
	gfortran -o f f.f90
	equal "$(calls daxpy,scale ./f)" 'daxpy=2 scale=1'
	equal "$(calls kern::daxpy,scale_ ./f)" 'kern::daxpy=2 scale_=1'
}

@test "an unknown name fails before the run, or after it if more code can come" {
	cp "$BATS_FILE_TMPDIR/app" .
	run -125 pmutool stat --function first,helpre ./app
	contains "$output" "no function is named 'helpre'" 'did you mean helper'
	lacks "$output" 'time elapsed'
	run -125 pmutool stat --function melted ./app
	contains "$output" "'melted' was inlined wherever app calls it" noinline
	run -125 pmutool stat --function libk:free ./app
	contains "$output" "no module named 'libk'" libc.so.6
	run -125 pmutool stat --function helper@right.c ./app
	contains "$output" helper@left.c
	run -125 pmutool stat -e page-faults --function first,helpre sh -c ./app
	matches "$output" "first( \\*)? +2 .*no function is named 'helpre'.*did you mean helper"
}

@test "a static program behind a wrapper gets probes, and is named if it cannot" {
	run -125 pmutool stat --function outer --function-by agent env probed-static calls
	contains "$output" "'outer' is in " 'probed-static, which was not seen to run'
	needs_kernel probes
	equal "$(calls outer env probed-static calls)" outer=5
}

@test "the agent refuses the calls that end a program, which it would miss" {
	run -125 count -e cs --function _exit,execvp env sh -c exit
	contains "$(xargs -0 <<<"$output")" "'_exit' is refused: the agent stands in for it"
	equal "$(rows 'select(.region)')" ''
}

@test "bad lists and options, and too many functions" {
	refused "'' lacks a name" --function a,,b
	refused "'libc:' lacks a name" --function libc:
	refused 'is a part of a function' --function main.cold
	refused 'leave out -a, -C and -i' --function main -a
	refused 'leave out -D' --function main -D 1
	refused 'name some with --function' --function-by agent
	refused "auto, agent or probe, not 'x'" --function main --function-by x
	refused 'cannot enter a process that is running' --function main --function-by agent -p $$
	refused 'only the agent sees marked regions' --function main --function-by probe --regions
	seq 4097 | sed 's/.*/.type f&,%function\nf&: nop/' >many.s
	echo 'int main(void) { return 0; }' | cc -Wa,--noexecstack -o many many.s -xc -
	run -125 pmutool stat --function 'many:f[0-9]*' ./many
	contains "$output" 'more than 4096 functions'
}
