#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
load stat

# build COMPILER ARG...
build() {
	"$1" -O2 -D_GNU_SOURCE -iquote "$ROOT" -iquote "$ROOT/lib" "${@:2}"
}

# One program: by gcc for its own runtime, by gcc for LLVM's, and by clang.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build gcc -fopenmp -fPIC -c "$ROOT/tests/programs/openmp.c"
	gcc -fopenmp openmp.o -o gnu
	gcc openmp.o -l:libomp.so.5 -o mixed
	build clang -fopenmp=libomp "$ROOT/tests/programs/openmp.c" -o llvm
	export PATH=$PWD:$PATH OMP_WAIT_POLICY=passive OMP_SCHEDULE=dynamic KMP_TEAMS_THREAD_LIMIT=4
}

# Each region as PATH:CALLS:THOUSANDS OF FAULTS. The runtime has a few faults of its own.
found() {
	rows 'select(.region) | "\(.region):\(.calls):\(.raw / 1000 | floor)"'
}

# finds REGIONS COMMAND...: with no warning.
finds() {
	run -0 count --regions -e page-faults "${@:2}"
	lacks "$output" warning
	equal "$2 $(found)" "$2 $1"
}

# all_find REGIONS SCENARIO
all_find() {
	local program
	for program in gnu mixed llvm; do
		finds "$1" "$program" "$2"
	done
}

needs_likwid() {
	[[ ! -e /usr/include/likwid-marker.h ]] || return 0
	needs_x86 "Debian may have no likwid for this one"
	skip "likwid is not installed"
}

CHAIN='step:1:24 step/solve:2:24 step/solve/own:8:8'

@test "workers are in all the regions around their block, and add no calls" {
	all_find "$CHAIN" chain
}

@test "nor do they add to the time of its calls, with -I or without" {
	for options in '' '-I 10 --summary'; do
		# shellcheck disable=SC2086
		count --regions -e page-faults $options gnu chain
		equal "$(rows 'select(.region == "step/solve" and (.interval | not)) | .threads,
			.seconds <= .elapsed * 1.01, .seconds > .elapsed / 2')" '4 true true'
	done
}

@test "every way of starting a team is followed" {
	all_find "$(printf '%s:1:4 ' static dynamic guided runtime 'any '{dynamic,guided,runtime})usual runtime:1:4" loops
	all_find 'sections:1:4 reduction:1:4 teams:1:4' others
	all_find 'block:1:4 loop:1:4' old_style
}

@test "so are teams inside teams, and tasks in the closing barrier" {
	all_find 'outer:1:10 outer/inner:2:6' nested
	all_find 'tasks:1:16 tasks/task:8:8' tasks
}

@test "a cancelled team of gcc's gets past the agent's barrier" {
	OMP_CANCELLATION=true finds cancelled:1:4 timeout 20 gnu cancelled
}

@test "while the first thread is paused, its regions get nothing from the workers" {
	all_find 'all:1:4 all/own:4:3' paused
}

@test "nor with -I" {
	count --regions -e page-faults -I 10 gnu paused_long
	equal "$(jq -s 'map(select(.region).raw) | add < 100' rows)" true
}

@test "workers that are out of step with the first thread make a region partial" {
	count --regions -e page-faults gnu resumed_inside
	equal "$(rows 'select(.region) | .status, ."pcnt-running" < 90')" 'partial true'
	run -137 count --regions -e page-faults gnu cut_off
	contains "$(rows 'select(.region) | .status, .reason')" 'partial its OpenMP workers were counted at other times'
}

@test "the elapsed time around many short blocks is exact, in each interval too" {
	run -0 count --regions -e page-faults -I 50 gnu many_blocks
	equal "$output" ''
	equal "$(jq -sc 'map(select(.region) | [.elapsed == .seconds, has("elapsed-estimated")]) | unique' rows)" '[[true,false]]'
}

@test "a worker that waits for the next block is in no region" {
	for program in gnu mixed llvm; do
		OMP_WAIT_POLICY=active KMP_BLOCKTIME=infinite run -0 count --regions -e task-clock "$program" idle
		equal "$output" ''
		equal "$(rows 'select(.region == "short") | .raw < 100e6')" true
	done
}

@test "a forked child is in none of its parent's regions, nor are its workers" {
	for program in gnu llvm; do
		run -0 count --regions -e page-faults "$program" forks
		equal "$output $(found | xargs -n1 | sort | xargs)" 'status 0x0 child:1:1 parent:1:4'
		run -0 count --regions -e page-faults "$program" team_after_fork
		equal "$output $(found | xargs -n1 | sort | xargs)" 'status 0x0 new:1:4 parent/old:1:4 parent:1:4'
	done
}

@test "a region that a worker never ends gets a warning" {
	run -0 count --regions -e page-faults gnu left_open
	contains "$output" "forgotten' was still open"
	contains "$(found)" all:1:4
}

@test "each plugin keeps the runtime that it was bundled with" {
	# As in a Python wheel: a copy under another soname. A team of the wrong copy has one thread.
	sed 's/libgomp\.so\.1/libgomq.so.1/' "$(gcc -print-file-name=libgomp.so.1)" >libgomq.so.1
	gcc -shared "$BATS_FILE_TMPDIR/openmp.o" -fopenmp -o usual.so
	gcc -shared "$BATS_FILE_TMPDIR/openmp.o" libgomq.so.1 -Wl,-rpath,'$ORIGIN' -o bundled.so
	gcc -shared "$BATS_FILE_TMPDIR/openmp.o" -l:libomp.so.5 -o llvm.so
	cat >host.c <<-'EOF'
		#include <dlfcn.h>
		#include <stdlib.h>
		int main(int argc, char **argv)
		{
			void *plugins[8];
			for (int i = 1; i < argc; i += 2)
				plugins[i] = dlopen(argv[i], atoi(argv[i + 1]));
			for (int i = 1; i < argc; i += 2)
				((int (*)(int, char **))dlsym(plugins[i], "main"))(2, (char *[]){"", "chain", 0});
		}
	EOF
	gcc host.c -ldl -o host
	local lazy=1 now=2 deep=8 global=256 twice='step:2:48 step/solve:4:48 step/solve/own:16:16'
	finds "$twice" ./host ./usual.so $lazy ./bundled.so $lazy
	finds "$twice" ./host ./bundled.so $now ./usual.so $((now | global))
	finds "$twice" ./host ./bundled.so $now ./llvm.so $now
	# This copy starts its threads past the agent, which adopts them at their first block.
	finds "$twice" ./host ./usual.so $((now | global)) ./bundled.so $((lazy | deep))
}

@test "a runtime is followed even if a library's constructor starts it" {
	echo 'int omp_get_max_threads(void);
		__attribute__((constructor)) static void early(void) { omp_get_max_threads(); }' >early.c
	gcc -shared -fPIC early.c -l:libomp.so.5 -o early.so
	gcc "$BATS_FILE_TMPDIR/openmp.o" -Wl,--no-as-needed,-z,now ./early.so -l:libomp.so.5 -o early
	finds "$CHAIN" ./early chain
}

@test "another OMPT tool keeps its place" {
	cat >tool.c <<-'EOF'
		#include <stdio.h>
		static int begin(void) { return puts("the tool began"); }
		static void end(void) {}
		void *ompt_start_tool(void) { static void *tool[3] = {begin, end}; return tool; }
	EOF
	gcc -shared -fPIC tool.c -o tool.so
	gcc "$BATS_FILE_TMPDIR/openmp.o" -Wl,--no-as-needed -l:libomp.so.5 ./tool.so -o linked
	for way in ./linked 'OMP_TOOL_LIBRARIES=./tool.so llvm' 'LD_PRELOAD=./tool.so llvm'; do
		# shellcheck disable=SC2086
		run -0 count --regions -e page-faults env $way chain
		contains "$output" 'the tool began'
	done
}

@test "ThreadSanitizer sees no race in a worker's joining" {
	needs_sanitizer gcc thread
	cat >teams.c <<-'EOF'
		#include "agent/pmutool.h"
		int main(void)
		{
			for (char name[] = "a"; *name < 'd'; ++*name) {
				pmutool_region_begin(name);
		#pragma omp parallel num_threads(2)
				__asm__ volatile("");
				pmutool_region_end(name);
			}
		}
	EOF
	build gcc -fopenmp -fsanitize=thread teams.c -o teams
	./teams
	run -0 count --regions -e page-faults ./teams
	lacks "$output" ThreadSanitizer
	equal "$(rows 'select(.region) | "\(.region):\(.threads)"')" 'a:2 b:2 c:2'
}

@test "a program that only asks for these libraries finds none" {
	cat >probe.c <<-'EOF'
		#include <dlfcn.h>
		#define HAS(name) ({ extern void name(void) __attribute__((weak)); name || dlsym(0, #name); })
		int main(void)
		{
			return HAS(GOMP_parallel) || HAS(ompt_start_tool) || HAS(likwid_markerInit) || HAS(PAPI_hl_stop);
		}
	EOF
	gcc -fPIC probe.c -ldl -o probe
	count --regions -e page-faults ./probe
}

@test "workers' samples carry the region" {
	for program in gnu llvm; do
		BURN=0.1 pmutool ebb-run --backend timer -g -o profile.pb.gz "$program" sampled
		pmutool report --sort region --format folded profile.pb.gz >stacks
		equal "$(grep -E '(in_parent|in_child|afterwards) ' stacks | sed -E 's/;.*;/;/; s/ [0-9]+$//' | sort -u | xargs -d '\n')" \
			'[no region];afterwards solve;in_child solve;in_parent'
	done
}

@test "likwid's calls mark regions, and give what likwid's would" {
	needs_likwid
	build gcc -fopenmp "$ROOT/tests/programs/marked/likwid.c" -llikwid -o marked
	finds solve:2:2 ./marked calls
	equal "${#lines[@]}: ${lines[0]}, ${lines[1]}" '3: 0 0 0 0 0 -14 0 0 0, 0 2'
	near "${lines[2]}" "$(rows 'select(.region).seconds')" 0.0001
	run -0 count --regions -e page-faults ./marked stray
	contains "$output" -14 "end of region 'stray' had no begin"
	equal "$(found)" open:1:1

	finds 'a:2:6 b:2:6 c:2:8' --per-thread ./marked overlap
	equal "$(rows 'select(.region | not) | .raw / 1000 | floor')" 10

	# Intervals cannot be taken back, so there a region is counted in two pieces.
	finds 'a:2:6 a/b:0:4 a/b/c:0:4 b:2:2 b/c:0:2 c:2:2' -I 60000 ./marked overlap

	finds solve:1:2 ./marked reset_around_team
	finds solve:2:2 ./marked warmed_up
	equal "$(rows 'select(.region) | .elapsed > 0.09 and .elapsed < 0.35, ."elapsed-estimated"')" 'true true'

	# Without --regions the library answers, even with the agent there.
	run -0 pmutool ebb-run --backend timer -o profile.pb.gz ./marked calls
	contains "$output" "$(./marked calls 2>&1)" 'Running without Marker API'
}

@test "likwid's regions may start in one parallel block and stop in another" {
	needs_likwid
	build gcc -fopenmp "$ROOT/tests/programs/marked/likwid.c" -llikwid -o by-gcc
	build clang -fopenmp=libomp "$ROOT/tests/programs/marked/likwid.c" -llikwid -o by-clang
	for program in ./by-gcc ./by-clang; do
		finds 'one:4:4 across:4:16 across/one:4:4 all:1:16 all/across:4:16 all/across/one:4:4' "$program" idioms
		run -0 count --regions -e page-faults "$program" overlap_in_teams
		equal "$output$(found)" 'first:1:4 first/second:0:3 second:4:5'
	done
}

@test "PAPI's high-level calls mark regions, and PAPI counts only without --regions" {
	cat >papi.c <<-'EOF'
		#include "tests/programs/touch.h"
		#include "agent/pmutool.h"
		#include <papi.h>
		#define SAY(call) printf("%d ", PAPI_hl_##call)
		int main(void)
		{
			pmutool_pause(), pmutool_resume();
			SAY(stop()), SAY(read("a")), SAY(region_begin("a"));
			touch(1000);
			SAY(region_begin("b")), SAY(read("b"));
		#pragma omp parallel num_threads(2)
			touch(1000);
			SAY(region_end("b")), SAY(region_end("a")), SAY(stop());
			printf("%d\n", PAPI_is_initialized() != 0);
		}
	EOF
	build gcc -fopenmp papi.c -lpapi -o lazy
	build gcc -fopenmp -fno-pie -no-pie -fno-plt -Wl,-z,now papi.c -lpapi -o bound
	for program in ./lazy ./bound; do
		finds 'a:1:3 a/b:1:2' "$program"
		equal "$output" '-7 -14 0 0 0 0 0 0 0'
	done
	run -0 count -e page-faults ./lazy
	equal "$output" "$(./lazy 2>&1)"
	matches "$output" ' 1$'
}

@test "PAPI's Fortran calls mark regions" {
	cat >marked.f90 <<-'EOF'
		character(20) :: name = "solve"
		integer :: results(4) = 1
		call PAPIf_hl_region_begin(name, results(1))
		call PAPIf_hl_read("solve", results(2))
		call PAPIf_hl_region_end("solve", results(3))
		call PAPIf_hl_stop(results(4))
		if (any(results /= 0)) stop 1
		end
	EOF
	gfortran marked.f90 -lpapi -o marked
	finds solve:1:0 ./marked
}

@test "and so do likwid's" {
	needs_likwid
	cat >marked.f90 <<-'EOF'
		character(20) :: name = "solve"
		integer :: events = 1, calls
		double precision :: values(1), seconds
		call likwid_markerInit()
		call likwid_markerRegisterRegion(name)
		do i = 1, 3
		  call likwid_markerStartRegion(name)
		  call likwid_markerStopRegion("solve")
		  if (i == 1) call likwid_markerResetRegion(name)
		end do
		call likwid_markerGetRegion(name, events, values, seconds, calls)
		call likwid_markerClose()
		if (events /= 0 .or. calls /= 2 .or. seconds <= 0) stop 1
		end
	EOF
	gfortran marked.f90 -llikwid -o marked
	finds solve:2:0 ./marked
	equal "$output" ''
}
