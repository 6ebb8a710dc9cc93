#!/usr/bin/env bats
# What native code is called, and which code is one function.
load common
load profile

# rows FILE... [OPTION]...: the functions whose names have "step", in order of name.
rows() {
	pmutool report -j "$@" | jq -r '[.functions[].name | select(contains("step"))] | sort | join(" ")'
}

# both_sides BEFORE AFTER: the same in a diff, each with the sides on which it has samples.
both_sides() {
	pmutool report -j --diff "$@" | jq -r '[.functions[] | select(.name | contains("step")) |
		.name + (if .before.self > 0 then "<" else "" end) + (if .self > 0 then ">" else "" end)] |
		sort | join(" ")'
}

# step_in FILE CALLER: a file with a function of its own, `step`, which is STEP if that is defined.
step_in() {
	mkdir -p "$(dirname "$1")"
	cat >"$1" <<-EOF
		#ifndef STEP
		#define STEP static __attribute__((noinline))
		#endif
		static volatile long sum;
		STEP void step(long n) { for (long i = 0; i < n; i++) sum += i * ${#2}; } /* of $2 */
		void $2(long n) { step(n); }
	EOF
}

# build PROGRAM FILE-OR-FLAG...: it takes the milliseconds for first() and for second().
build() {
	cat >main.c <<-EOF
		#include "tests/programs/burn.h"
		#include <stdlib.h>
		void first(long), second(long);
		static void run(void (*work)(long), const char *ms)
		{
			for (const double end = cpu_seconds() + atoi(ms) / 1e3; atoi(ms) && cpu_below(end);)
				work(200000 + (long)ms % 2);
		}
		int main(int argc, char **argv) { run(first, argv[1]); run(second, argv[2]); return 0; }
	EOF
	"${COMPILER:-cc}" -O1 -I"$ROOT" -o "$@" main.c
}

# take FILE COMMAND...
take() {
	pmutool record -q --backend timer -g -o "$@"
}

go_program() {
	needs go
	cat >main.go <<-EOF
		package main

		var total uint64

		func mix(i uint64) uint64 { return i ^ total>>3 }

		//go:noinline
		func grind() {
			for i := uint64(0); i < 50000000; i++ {
				total += mix(i)
			}
		}
		func main() { grind() }
	EOF
	export GOCACHE=$BATS_FILE_TMPDIR/go GO111MODULE=off GOFLAGS=
}

@test "stripped Go has the names, lines and frames of the whole build" {
	local mode
	go_program
	for mode in -ldflags= -ldflags=-linkmode=external; do
		go build "$mode" -o whole main.go
		objcopy --strip-all whole bare
		# Go 1.18 to 1.20 leave the arguments of types out of the table.
		list-names whole 32 | grep -v '\[' | grep frame= >whole.names
		list-names bare 32 | grep -v '\[' | grep frame= >bare.names
		diff <(cut -d' ' -f1,2 whole.names) <(cut -d' ' -f1,2 bare.names)
		diff <(grep ' main\.' whole.names) <(grep ' main\.' bare.names)
	done
	run -0 list-names bare 2
	contains "$output" 'main.grind main.mix:5 main.grind:10 frame=0'
	matches "$(grep ' main.main ' <<<"$output")" 'frame=0.*frame=[1-9]'
	matches "$(grep -m1 ' runtime.goexit[ .]' <<<"$output")" ',top'
	matches "$(grep -m1 ' runtime.mcall[ .]' <<<"$output")" ',sp'
}

@test "each layout of Go's table is read" {
	local file
	for file in "$ROOT"/tests/fuzz/corpus/go/1.*; do
		equal "$(list-names "$file" 16 | sed -n '1,2p;5p' | sed 's/\.abi0//')" \
			"1000 main.work main.work:10 frame=0
1010 main.work main.mix:12 main.work:10 frame=24
1040 runtime.goexit runtime.goexit:10 frame=0,top"
	done
}

@test "a stripped Go program's profile has names and source" {
	needs_perf_events
	go_program
	go build -ldflags '-s -w' -o bare main.go
	run -0 pmutool ebb-run ./bare
	contains "$output" 'Hottest lines of main.grind' 'total += mix(i)'
	lacks "$output" 'no names'
}

@test "a symbol with no size names its code, and no other function's" {
	cat >loop.S <<-EOF
		.text
		.balign 4
		.globl by_hand
		.type by_hand, %function
		by_hand: .fill 64, 1, 0
		.section .note.GNU-stack, "", %progbits
	EOF
	step_in a.c first
	# names FLAG...: the first two runs of names from by_hand on, before and after stripping.
	names() {
		cc -O1 -shared -fPIC -o lib.so loop.S a.c "$@"
		strip -o bare.so lib.so
		for file in lib.so bare.so; do
			list-names $file 4 | cut -d' ' -f2 | uniq -c | grep -A1 by_hand | xargs | cut -d' ' -f1,2,4
		done
	}
	equal "$(names)" $'16 by_hand step\n16 by_hand ?'
	equal "$(names -fno-asynchronous-unwind-tables -fno-unwind-tables)" $'16 by_hand step\n1 by_hand ?'
}

@test "the call stubs of POWER and arm64 have one name, stripped or not" {
	local target
	echo 'int far(int); int call(int n) { return far(n) + 1; }' >a.c
	for target in powerpc64le:-mcpu=power8 powerpc64le:-mcpu=power10 aarch64:-O2; do
		set -- "${target%:*}-linux-gnu"
		needs "$1-gcc"
		"$1-gcc" -O2 "${target#*:}" -shared -fPIC -nostdlib -o lib.so a.c
		"$1-strip" -o bare.so lib.so
		# The stub's jump, and the three instructions before it.
		"$1-objdump" -d lib.so | grep -A8 -E '(plt_call\.far|far@plt)>:' | grep -m1 -B3 -wE 'bctr|br' |
			sed -E 's/^ *(\w+):.*/\1 [plt]/' >stub
		equal "$(wc -l <stub)" 4
		diff stub <(list-names lib.so 4 | grep -xFf stub)
		diff stub <(list-names bare.so 4 | grep -xFf stub)
		run -0 list-names lib.so 4
		lacks "$output" plt_ glink
		equal "$(list-names bare.so 4 | grep -c ' call$')" "$(list-names lib.so 4 | grep -c ' call$')"
	done
}

@test "two static functions of one name are two in every view, and the hotter is shown" {
	step_in a.c first
	step_in b.c second
	build app -g a.c b.c
	take p.pb.gz ./app 30 120
	equal "$(rows p.pb.gz)" 'step@a.c step@b.c'
	equal "$(rows p.pb.gz p.pb.gz --focus '^step$')" 'step@a.c step@b.c'
	equal "$(rows p.pb.gz --focus '^step@a.c$')" step@a.c
	for form in --tree=callees --format={svg,speedscope} --sort=line; do
		contains "$(pmutool report p.pb.gz "$form")" step@a.c step@b.c
	done
	contains "$(pmutool report p.pb.gz --format folded)" 'first;step ' 'second;step '
	run -0 pmutool report p.pb.gz --source step
	contains "$output" 'of second' 'as in step@a.c'
	run -0 pmutool report p.pb.gz --source step@a.c
	contains "$output" 'of first'
	lacks "$output" Note
	equal "$(pmutool report p.pb.gz -j --annotate step | jq -r .annotation.name)" step@b.c
	equal "$(pmutool report p.pb.gz -j --annotate step@a.c | jq -r '.annotation.instructions[0].file')" "$PWD/a.c"
	pmutool report p.pb.gz --focus first -o first.pb.gz
	equal "$(rows first.pb.gz)" step
	equal "$(rows first.pb.gz --focus step@a.c)" step
}

@test "namesakes are matched across builds, with and without debug information" {
	step_in old/a.c first
	step_in old/b.c second
	cp -r old new
	build app-old -g old/a.c old/b.c
	build app-new new/b.c new/a.c
	take old.pb.gz ./app-old 50 50
	take first.pb.gz ./app-old 50 0
	take second.pb.gz ./app-new 0 50
	equal "$(both_sides old.pb.gz second.pb.gz)" 'step@a.c< step@b.c<>'
	equal "$(both_sides first.pb.gz second.pb.gz)" 'step@a.c< step@b.c>'
	equal "$(rows first.pb.gz second.pb.gz)" 'step@a.c step@b.c'
}

@test "namesakes in files of one name go by their folders, or else by their order" {
	step_in x/util.c first
	step_in y/util.c second
	build app -g x/util.c y/util.c
	take old.pb.gz ./app 50 50
	build app -g y/util.c x/util.c
	take new.pb.gz ./app 0 50
	equal "$(both_sides old.pb.gz new.pb.gz)" 'step@x/util.c< step@y/util.c<>'
	strip --strip-debug app
	take bare.pb.gz ./app 50 50
	equal "$(rows bare.pb.gz)" 'step@static#1 step@static#2'
}

@test "functions of anonymous namespaces are apart, and a global one from a static one" {
	needs c++
	step_in a.c first
	step_in b.c second
	sed -i 's/^STEP.*/namespace { & \n}/' a.c b.c
	COMPILER=c++ build app -g a.c b.c
	take p.pb.gz ./app 50 50
	equal "$(rows p.pb.gz)" '(anonymous namespace)::step(long)@a.c (anonymous namespace)::step(long)@b.c'
	contains "$(pmutool report p.pb.gz --source step@b.c)" 'of second'
	step_in a.c first
	step_in b.c second
	sed -i 's/STEP static/STEP/' b.c
	build app a.c b.c
	take p.pb.gz ./app 50 50
	equal "$(rows p.pb.gz)" 'step@a.c step@global'
}

@test "the copies of a header's function are one, and inlined namesakes are two" {
	local inline='-DSTEP=static inline __attribute__((always_inline))'
	step_in step.h CALLER
	mkdir sub
	printf '#define CALLER first\n#include "step.h"\n' >a.c
	printf '#define CALLER second\n#include "../step.h"\n' >sub/b.c
	build app -g a.c sub/b.c
	pmutool ebb-run -o p.json ./app 50 50
	equal "$(grep -c '"step' <(jq '.functions[].name' p.json))" 1
	build app -g "$inline" a.c sub/b.c
	take p.pb.gz ./app 50 50
	equal "$(rows p.pb.gz --inline)" step
	step_in a.c first
	step_in b.c second
	build app -g "$inline" a.c b.c
	take p.pb.gz ./app 50 50
	equal "$(rows p.pb.gz --inline)" 'step@a.c step@b.c'
}

# python_stacks FILE FOLDER: the frames are NAME#LINE#FILE, and the files are in that folder.
python_stacks() {
	sed -E "s,(#[0-9]+#)([a-z][^|]*),\1$2/\2,g; s,#[0-9]+#[^|]*,&@[python],g" | stacks "$1"
}

@test "Python's functions go by their files, and have lines but no instructions" {
	python_stacks p.pb.gz "$PWD" <<-EOF
		70|main|<module>#9#run.py|main#5#run.py|step#2#a.py
		30|main|<module>#9#run.py|main#6#run.py|step#2#b.py
	EOF
	run -0 pmutool report p.pb.gz
	contains "$output" step@a.py step@b.py 'Hottest lines of step@a.py, in a.py'
	lacks "$output" main@
	equal "$(pmutool report -j p.pb.gz | jq -r '.functions[:2][] | "\(.name) \(.file) \(.self)"')" \
		"step $PWD/a.py 70"$'\n'"step $PWD/b.py 30"
	matches "$(pmutool report p.pb.gz --source step@b.py)" 'in b.py.*30.0% +30.0% +2'
	contains "$(pmutool report p.pb.gz --source main)" 'Hottest lines of main, in run.py'
	matches "$(pmutool report p.pb.gz --sort line)" '70.0%[^%]*70.0% +a.py:2 '
	run -2 pmutool report p.pb.gz --annotate main
	contains "$output" 'is a Python function, so it has no instructions'
	python_stacks new.pb.gz /elsewhere <<<'10|step#3#b.py'
	run -0 pmutool report -j --diff p.pb.gz new.pb.gz
	equal "$(jq -c '[.functions[] | select(.name == "step") | [.before.self, .self]]' <<<"$output")" '[[70,0],[30,10]]'
	COMMENTS='pmutool.command=python3 old.py' python_stacks old.pb.gz /src <<<'10|step#3#old.py'
	COMMENTS='pmutool.command=python3 new.py' python_stacks new.pb.gz /src <<<'10|step#3#new.py'
	equal "$(both_sides old.pb.gz new.pb.gz)" 'step<>'
}

@test "the way through Python's own library and its packages is cut short" {
	local lib=/usr/lib/python3.11 packages=/opt/env/site-packages
	python_stacks p.pb.gz /src <<<"9|mine#1#a.py|asked#1#$packages/p.py|inner#1#$packages/p.py|deeper#1#$lib/re.py|slow#1#$lib/re.py"
	matches "$(pmutool report p.pb.gz | sed -n '/its callers/,$p' | xargs)" 'slow 100.0% .. \.\.\. 100.0% asked 100.0% mine'
}

@test "a function that the compiler renamed is matched in a diff and by the gate" {
	printf '%s\n' '100|step' '50|a::step(int)' '20|same_step' '20|same_step.part.0' '9|step._omp_fn.0' |
		stacks old.pb.gz
	printf '%s\n' '900|step.constprop.0' '50|a::step(int) [clone .isra.0]' '20|same_step' \
		'20|same_step.part.0' '9|step._omp_fn.1' | stacks new.pb.gz
	equal "$(both_sides old.pb.gz new.pb.gz)" \
		'a::step(int)<> same_step.part.0<> same_step<> step._omp_fn.0< step._omp_fn.1> step<>'
	run -1 pmutool report --diff old.pb.gz new.pb.gz --fail-above 5 --focus '^step$'
	run -1 pmutool report --diff old.pb.gz new.pb.gz --fail-above 5 --focus constprop
	run -0 pmutool report --diff old.pb.gz new.pb.gz --fail-above 5 --focus '^a::step\(int\)$'
	contains "$(rows new.pb.gz)" step.constprop.0
}

@test "a real clone is matched with its function, and not with that one's namesake" {
	step_in a.c first
	step_in b.c second
	build app a.c b.c
	take old.pb.gz ./app 50 50
	cc -O1 -c a.c
	objcopy --redefine-sym step=step.isra.0 a.o
	build app a.o b.c
	take new.pb.gz ./app 50 50
	equal "$(both_sides old.pb.gz new.pb.gz)" 'step@a.c<> step@b.c<>'
}

@test "namesakes that LTO numbers in the order of the link are matched by their files" {
	step_in a.c first
	step_in b.c second
	# numbered A B: the build in which the two files' functions have those numbers.
	numbered() {
		cc -O1 -g -c a.c b.c
		objcopy --redefine-sym "step=step.lto_priv.$1" a.o
		objcopy --redefine-sym "step=step.lto_priv.$2" b.o
		build app a.o b.o
	}
	numbered 0 1
	take old.pb.gz ./app 50 50
	take first.pb.gz ./app 50 0
	equal "$(rows old.pb.gz first.pb.gz)" 'step.lto_priv.0 step.lto_priv.1'
	numbered 1 0
	take new.pb.gz ./app 50 50
	take second.pb.gz ./app 0 50
	equal "$(both_sides old.pb.gz new.pb.gz)" 'step@a.c<> step@b.c<>'
	equal "$(both_sides first.pb.gz second.pb.gz)" 'step@a.c< step@b.c>'
	equal "$(rows old.pb.gz new.pb.gz)" 'step@a.c step@b.c'
}

@test "namesakes share a row with a profile that does not say which it has" {
	step_in a.c first
	step_in b.c second
	build app a.c b.c
	take new.pb.gz ./app 50 50
	stacks old.pb.gz <<<'100|step@app'
	equal "$(both_sides old.pb.gz new.pb.gz)" 'step<>'
}

@test "a header's function is one if either build has debug information" {
	step_in step.h CALLER
	printf '#define CALLER first\n#include "step.h"\n' >a.c
	printf '#define CALLER second\n#include "step.h"\n' >b.c
	build app -g a.c b.c
	take with.pb.gz ./app 50 50
	build app b.c a.c
	take without.pb.gz ./app 50 50
	equal "$(both_sides with.pb.gz without.pb.gz)" 'step<>'
	equal "$(both_sides without.pb.gz with.pb.gz)" 'step<>'
}

@test "the instances of a generic Go function share a row where one side has no types" {
	printf '%s\n' '9|main.step[int]' '9|main.step[[]uint8]' '9|main.(*T[int]).step' | stacks whole.pb.gz
	printf '%s\n' '18|main.step[...]' '9|main.(*T[...]).step' | stacks bare.pb.gz
	equal "$(both_sides whole.pb.gz bare.pb.gz)" 'main.(*T[...]).step<> main.step[...]<>'
	stacks one.pb.gz <<<'9|main.step[int]'
	equal "$(both_sides one.pb.gz whole.pb.gz)" 'main.(*T[int]).step> main.step[[]uint8]> main.step[int]<>'
}

@test "Fortran's names are demangled, and the linker's are still taken" {
	needs gfortran
	cat >a.f90 <<-EOF
		module kern
		contains
		  subroutine step(n)
		    integer, volatile :: n
		    do while (n > 0)
		      n = n - 1
		    end do
		  end subroutine
		end module
		use kern
		n = 100000000
		call step(n)
		end
	EOF
	gfortran -g -o app a.f90
	take new.pb.gz ./app
	equal "$(rows new.pb.gz --focus '^__kern_MOD_step$')" kern::step
	for name in step kern::step __kern_MOD_step; do
		contains "$(pmutool report new.pb.gz --source $name)" 'n = n - 1'
	done
	stacks old.pb.gz <<<'5|__kern_MOD_step'
	equal "$(rows old.pb.gz --focus MOD)" kern::step
}

@test "one line says how to name a stripped library, if it has a real share" {
	step_in a.c first
	step_in b.c second
	cc -O1 -g -shared -fPIC -Wl,--build-id -o libhot.so a.c
	mkdir debug
	objcopy --only-keep-debug libhot.so debug/libhot.so.debug
	strip libhot.so
	build app b.c -Wl,--no-as-needed "$PWD/libhot.so"
	run -0 pmutool record -o p.pb.gz ./app 100 0
	equal "$(grep -c 'libhot.so has no names.*debug package.*DEBUGINFOD_URLS.*--symfs' <<<"$output")" 1
	equal "$(pmutool report p.pb.gz | grep -c 'no names')" 1
	run -0 pmutool report p.pb.gz --symfs debug
	lacks "$output" 'no names'
	take trifle.pb.gz ./app 5 200
	run -0 pmutool report trifle.pb.gz
	lacks "$output" 'no names'

	needs_debuginfod
	export DEBUGINFOD_URLS=http://me:secret@127.0.0.1:1 DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy='*'
	run -0 pmutool report p.pb.gz
	equal "$(grep -c 'debuginfod failed at http://127.0.0.1:1 ' <<<"$output")" 1
	lacks "$output" secret
	run -0 pmutool report trifle.pb.gz
	lacks "$output" debuginfod
}
