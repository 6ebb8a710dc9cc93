#!/usr/bin/env bats
# report --annotate, on programs that really run. tests/vm/checks/annotate.bats has the guests'.
load common
load profile

# build [FLAG]...: `app` calls outer(), which has much cold code and then two loops, one inlined.
build() {
	cat >app.c <<-'EOF'
		#include "tests/programs/burn.h"
		volatile long sink;
		static inline __attribute__((always_inline)) void inner(void) {
			for (long i = 0; i < 20000; i++)
				sink = sink / 3 + i; /* the hot line */
		}
		DISTINCT void outer(unsigned long steps) {
		#pragma GCC unroll 40
			for (int i = 0; i < 40; i++) sink = i;
			for (; steps > 1000; steps -= 1000)
				inner();
		}
		int main(void) { burn(outer, 0.15); }
	EOF
	cc -O2 -I"$ROOT" -o app app.c "$@"
}

profile() {
	pmutool ebb-run -g -o app.pb.gz ./app
}

@test "the hottest instruction is the one that perf annotate finds in the same run" {
	needs perf
	needs_perf_events
	perf record -q --no-bpf-event --buildid-mmap -B -N -e cpu-clock:u -c 170003 -o perf.data -- \
		pmutool ebb-run --backend perf -e cpu-clock:u -c 160001 --annotate spin -o out.json hotspot 0.5
	read -r share address < <(HOME=$PWD perf annotate --stdio --no-source -s spin 2>/dev/null |
		sed -nE 's/^ *([0-9.]+) +: +([0-9a-f]+):.*/\1 0x\2/p' | sort -rn)
	equal "$(jq -r '.annotation.instructions | max_by(.self).address' out.json)" "$address"
	near "$(jq '.annotation.instructions | max_by(.self).self_percent' out.json)" "$share" 6
}

@test "loops are marked, source lines lead their instructions, and cold code is folded" {
	build -g
	profile
	run -0 pmutool report app.pb.gz --annotate outer
	matches "$output" 'Function  outer.*\.\.\. [0-9]{2} instructions.*╭ +loop with.*│╭ +loop with (9|10)'
	contains "$output" "││  app.c:5  sink = sink / 3 + i; /* the hot line */" "│╰"
	LC_ALL=C run -0 pmutool report app.pb.gz --annotate outer
	contains "$output" "|,  loop with" '|`'
	pmutool report app.pb.gz --annotate outer -o out.json
	equal "$(jq -c '[(.annotation.instructions | map(.self) | add) == .functions[0].self,
		(.annotation.loops | length)]' out.json)" '[true,2]'
}

@test "an inlined function is shown where it lies, and a call says what lies inside it" {
	build -g
	profile
	run -0 pmutool report app.pb.gz --annotate inner
	contains "$output" "Function  outer" "'inner' is hottest where it was inlined here"
	run -0 pmutool report app.pb.gz --annotate main
	matches "$output" $'<outer>\n[^\n]*that call has (9|10)[0-9.]+% of the profile'
}

@test "what a store or a system call leads to in the kernel is not called a call" {
	needs_root
	needs_perf_events
	cat >app.c <<-'EOF'
		#include <stdlib.h>
		#include <sys/mman.h>
		__attribute__((noinline)) void fill(volatile char *page, long size) {
			for (long at = 0; at < size; at += 4096)
				page[at] = 1;
		}
		int main(void) {
			char *memory = aligned_alloc(4096, 1 << 24);
			for (int round = 0; round < 20; round++) {
				madvise(memory, 1 << 24, MADV_NOHUGEPAGE);
				fill(memory, 1 << 24);
				madvise(memory, 1 << 24, MADV_DONTNEED);
			}
		}
	EOF
	cc -O1 -g -o app app.c
	pmutool record -q -g -F 4000 ./app
	run -0 pmutool report --annotate fill --source fill
	contains "$output" '(faults there have ' 'Line 5: faults there have '
	lacks "$output" 'that call'
	pmutool report --annotate fill -o out.json
	equal "$(jq -c '.annotation.instructions | [(map(.called_weight) | add), any(.fault_weight > 0)]' out.json)" '[0,true]'
	run -0 pmutool report --annotate "$(jq -r '[.functions[].name | select(test("^(_*GI_*)?_*madvise$"))][0]' out.json)"
	matches "$output" $'(syscall|svc|sc)[^\n]*\n[^\n]*system calls there have'
}

@test "a stripped program that is not position-independent is annotated by its offset's name" {
	build -s -no-pie
	profile
	pmutool report app.pb.gz -o out.json
	name=$(jq -r '.functions[0].name' out.json)
	matches "$name" '^app\+0x'
	pmutool report app.pb.gz --annotate "$name" -o out.json
	equal "$(jq -c '[.annotation.self_weight == .functions[0].self_weight,
		(.annotation.loops | length)]' out.json)" '[true,2]'
}

@test "a rebuilt file is refused, the rest is still reported, and --symfs finds the old one" {
	build -g -Wl,--build-id
	profile
	mkdir -p kept "root$PWD"
	cp app kept
	cp app "root$PWD"
	cc -O1 -I"$ROOT" -Wl,--build-id -o app app.c
	run -2 pmutool report app.pb.gz --annotate outer
	contains "$output" "Self" "--annotate: " "--symfs" \
		"$(readelf -n kept/app | sed -n 's/.*Build ID: //p')"
	lacks "$output" "loop with"
	run -0 pmutool report app.pb.gz --annotate outer --symfs kept
	contains "$output" "File      kept/app" "loop with"
	run -0 pmutool report app.pb.gz --annotate outer --symfs root
	contains "$output" "File      root$PWD/app"
}

@test "a file with no build ID is doubted, and refused once it has changed" {
	build -Wl,--build-id=none
	profile
	run -0 pmutool report app.pb.gz --annotate outer
	contains "$output" "app has no build ID"
	touch -d '+1 minute' app
	run -2 pmutool report app.pb.gz --annotate outer
	contains "$output" "has changed since it ran"
}

@test "what cannot be annotated says why" {
	build
	profile
	run -2 pmutool report app.pb.gz --annotate outre
	contains "$output" "no function named 'outre'" "did you mean 'outer'?"
	run -2 env PATH="$PWD" "$BUILD/pmutool" report app.pb.gz --annotate outer
	contains "$output" "cannot run objdump" "install binutils"
	run -2 pmutool report app.pb.gz --annotate outer --objdump false
	contains "$output" "false gave no instructions"
	run -2 pmutool report app.pb.gz --annotate outer -o app.svg
	contains "$output" "only for the text report and JSON"
	stacks kernel.pb.gz <<<'1|main|schedule@[kernel]'
	run -2 pmutool report kernel.pb.gz --annotate schedule
	contains "$output" "the code of [kernel] is in no file"
}
