#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
load stat

# faults ARG...: counts the page faults of each region.
faults() {
	count --regions -e page-faults "$@"
}

# Each region as PATH:CALLS:COUNT.
found() {
	rows 'select(.region) | "\(.region):\(.calls):\(.raw)"'
}

# survives WARNING SCENARIO [ARG]: with that one warning, and the region after it is right.
survives() {
	run -0 faults regions "${@:2}"
	contains "$output" "$1"
	equal "${#lines[@]}" 1
	contains " $(found)" ' after:1:9'
}

# build COMPILER ARG...
build() {
	"$1" -O2 -Wall -Wextra -Werror -I"$ROOT/lib/agent" "${@:2}"
}

@test "nested regions on several threads count page faults exactly" {
	run -0 faults regions faults
	equal "$output" ''
	equal "$(found)" 'step:30:840 step/solve:30:600 step/a name of more than eight bytes:30:90 solve:3:21'
	equal "$(rows 'select(.region | not) | [has("calls"), .raw > 861] | @csv')" false,true
	equal "$(rows 'select(.region == "step") | .method, .status, ."pair-ns" > 0')" 'read counted true'
}

@test "--per-thread keeps the threads apart" {
	faults --per-thread regions faults
	equal "$(rows 'select(.region == "step/solve") | "\(.calls):\(.raw)"')" '10:200 10:200 10:200'
	equal "$(jq -s '[.[] | select(.region | not).thread] | unique | length' rows)" 4
}

@test "metrics, repeats and the time are of the region" {
	count --regions -r 2 -e duration_time,task-clock --metric 'twice=2*page\-faults' regions faults
	equal "$(rows 'select(.region == "step" and .metric) | .calls, ."metric-value"')" '30 1680'
	near "$(rows 'select(.region == "step" and .event == "duration_time") | value / 1e9 / .elapsed')" 1 0.001
	equal "$(rows 'select(.region == "step" and .event == "task-clock") | .raw > 0 and .raw / 1e9 <= .seconds')" true
}

@test "the table is a tree, and names the method, its cost and what is too short" {
	run -0 pmutool stat --regions -e page-faults regions pairs
	matches "$output" $'\n all \\* +1 .*\n   pair \\* +1000 .* 0\n'
	contains "$output" 'Read with read(). A begin and an end cost' 'Too short to trust'
	BURN=0.01 faults regions sampled
	equal "$(rows 'select(.region)."too-short"')" 'false false'
}

@test "CSV adds the region after perf's fields" {
	pmutool stat --regions -e page-faults -x, -o rows regions named 'a,b'
	matches "$(<rows)" $'page-faults,[0-9]+,100.00,,,,,,\n4,,page-faults,[0-9]+,100.00,,,"a,b",1,0\\.[0-9]{9},'
}

@test "regions recurse, and names may be built at run time" {
	faults regions recursive
	equal "$(found)" 'r:1:3 r/r:1:2 r/r/r:1:1 after:1:9'
	faults regions many 1000
	equal "$(jq -sc '[.[] | select(.region) | [.calls, .raw]] | [length, unique]' rows)" '[1000,[[2,2]]]'
}

@test "a child and a new program have their own regions, behind any wrapper" {
	run -0 faults taskset -c 0 sh -c 'regions forks; exec regions execs'
	equal "$output" ''
	contains "$(found)" parent:1: ' child:1:11' ' before:2:12 later:1:4 after:1:9'
}

@test "a signal handler's regions nest in what it interrupts, and none is lost" {
	run -0 faults regions interrupted
	equal "$(rows 'select(.region == "pair").calls') $(jq -s '[.[] | select(.region // "" | endswith("handler")).calls] | add' rows)" "$output"
}

@test "a crash loses only the open regions" {
	run -137 faults regions crash
	contains "$output" "region 'open' was still open"
	equal "$(found)" 'done:1:8 open/inner:1:2'
}

@test "calls that do not pair up get one warning each" {
	survives "end of region 'stray' had no begin" unbegun
	survives "end of region 'slove' came while 'solve'" mismatch
	equal "$(rows '.region // empty')" 'outer after'
	survives "region 'left' was left without its end" jumps
	equal "$(rows '.region // empty')" 'outer after'
}

@test "so does each limit" {
	survives 'a name has 1 to 255 bytes' named "$(printf '%0256d' 0)"
	survives "region '' was skipped" named ''
	survives "region 'r' was skipped with all inside it: regions nest at most 128 deep" recursive 200
	contains "$(found)" 'r:1:200 r/r:1:199 '
	run -0 faults regions many 4001
	contains "$output" "region 'n4000' was skipped" 'at most 4000 regions'
	equal "$(jq -sc '[.[] | select(.region) | .raw] | [length, unique]' rows)" '[4000,[2]]'
	faults regions named "$(printf '%0255d' 0)"
	contains "$(found)" 00:1:4
}

@test "a name stays text in every format" {
	local name=$'=a"\e[2J\n\xff'
	faults regions named "$name"
	equal "$(jq -c 'select(.raw == 4).region' rows)" '"=a\"\u001b[2J\n�"'
	run -0 pmutool stat --regions -e page-faults --prometheus out.prom regions named "$name"
	lacks "$output" $'\e'
	contains "$output" '=a"\x1b[2J\x0a\xff'
	contains "$(<out.prom)" 'region="=a\"\\x1b[2J\n�"'
	run -0 pmutool stat --regions -e page-faults -x, regions named "$name"
	equal "${#lines[@]}" 3
	lacks "$output" ',"=a'
}

@test "a slash in a name makes no two regions one, in any form" {
	local expected='io:5 io/read:1 io///read:4 io\:2 io\/read:2 io//:3 io//\/read:3 io//read:5'
	faults regions slashes
	equal "$(rows 'select(.region) | "\(.region):\(.raw)"')" "$expected"
	faults -r 2 regions slashes
	equal "$(rows 'select(.region) | "\(.region):\(value)"')" "$expected"
	pmutool stat --regions -e page-faults -x, -o csv regions slashes
	equal "$(awk -F, '$8 { print $8 ":" $1 }' csv | paste -sd ' ')" "$expected"
	run -0 pmutool stat --regions -e page-faults --save saved --prometheus out.prom regions slashes
	matches "$output" $'\n   read [^\n]* 1\n   //read [^\n]* 4\n.*\n io//read [^\n]* 5\n'
	equal "$(sed -nE 's/\\\\/\\/; s/^pmutool_events_total.*region="(.*)"} /\1:/p' out.prom | paste -sd ' ')" "$expected"
	pmutool report -j saved >rows
	equal "$(rows '.rows[] | select(.region and .kind == "event") | "\(.region):\(.mean)"')" "$expected"
	pmutool report -j --diff saved saved >rows
	equal "$(rows '.rows[] | select(.region and .kind == "event") | "\(.region):\(.before.mean)"')" "$expected"
	BURN=0.15 pmutool ebb-run --backend timer -o profile.pb.gz regions sampled_slashes
	pmutool report --sort region --format folded profile.pb.gz >stacks
	contains "$(<stacks)" 'io/read;in_child' 'io//read;in_parent'
}

@test "the program keeps all its descriptors, and may take the agent's" {
	(($(ulimit -Hn) > 256)) || skip "needs another system setting: a hard limit of over 256 descriptors"
	ulimit -Sn 256
	run -0 faults regions descriptors
	equal "$output" "$(regions descriptors)"
	run -0 faults regions closes
	equal "$(rows 'select(.region) | .status')" 'not counted counted'
	contains "$(found)" after:1:9
}

@test "under a limit on memory the program runs, and what is missing is said" {
	use_plain_build # ASan cannot start under a limit on address space.
	run -0 faults sh -c 'ulimit -v 80000; exec regions many 4000'
	contains "$output" 'share of memory'
	equal "$(jq -sc '[.[] | select(.region) | .raw] | unique' rows)" '[2]'
}

@test "a thread with thousands of regions takes few mappings, so that hundreds of threads can" {
	run -0 faults regions mappings 4000
	((output <= 12)) || fail "$output mappings"
	equal "$(jq -sc '[.[] | select(.region) | .raw] | [length, unique]' rows)" '[4000,[2]]'
}

@test "a pause is left out of the regions and of the whole run, with or without --regions" {
	faults regions paused
	equal "$(rows 'select(.region) | .raw, .status')" '20 counted 0 not counted'
	equal "$(rows 'select(.region | not).raw < 2500')" true
	count -e page-faults taskset -c 0 regions paused
	equal "$(rows '.raw < 2500')" true
	run -0 count -e page-faults -D 1 regions paused
	contains "$output" 'pmutool_pause() has no effect'
}

@test "the calls work from a library and from code that is not position-independent" {
	cat >work.c <<-'EOF'
		#include <pmutool.h>
		#include <time.h>
		void work(void)
		{
			const clock_t end = clock() + CLOCKS_PER_SEC / 10;
			pmutool_region_begin("work");
			pmutool_pause();
			while (clock() < end)
				;
			pmutool_resume();
			pmutool_region_end("work");
		}
	EOF
	echo 'void work(void); int main(void) { work(); return 0; }' >main.c
	build cc -std=c89 -pedantic -shared -fPIC -o libwork.so work.c
	build cc -o in-library main.c -L. -lwork '-Wl,-rpath,$ORIGIN'
	build cc -fno-pie -no-pie -o fixed main.c work.c
	for program in ./in-library ./fixed; do
		$program
		faults $program
		equal "$(rows 'select(.region) | .region, .seconds < 0.05')" 'work true'
		count -e task-clock taskset -c 0 $program
		equal "$(rows 'value < 50')" true
		pmutool ebb-run -o profile.json taskset -c 0 $program
		equal "$(jq '.backend != "perf" and .samples < 5' profile.json)" true
		pmutool ebb-run --backend perf -o profile.json sh -c "$program; true"
		contains "$(jq -r '.warnings[]' profile.json)" 'pmutool_pause() has no effect'
	done
}

@test "C++ has a guard, which ends its region as an exception passes" {
	needs g++
	cat >app.cc <<-'EOF'
		#include <pmutool.h>
		int main()
		{
			pmutool_region outer("outer");
			try { pmutool_region inner("inner"); throw 1; } catch (int) {}
			try { pmutool_region_begin("bare"); throw 1; } catch (int) {}
		}
	EOF
	build g++ -Wold-style-cast -o app app.cc
	run -0 faults ./app
	equal "$(rows '.region // empty')" 'outer outer/inner'
	contains "$output" "region 'bare' was left without its end"
}

@test "Fortran has a module" {
	needs gfortran
	cat >app.f90 <<-'EOF'
		use pmutool
		character(20) :: name = "solve"
		!$omp parallel num_threads(3)
		call pmutool_region_begin(name)
		call pmutool_region_end("solve")
		!$omp end parallel
		end
	EOF
	build gfortran -fopenmp -std=f2008 -o app "$ROOT/lib/agent/pmutool.f90" app.f90
	./app
	faults ./app
	matches "$(found)" '^solve:3:[0-9]+$'
}

@test "other languages find the calls by name" {
	needs /usr/bin/python3
	faults /usr/bin/python3 -Sc 'import ctypes
agent = ctypes.CDLL(None)
agent.pmutool_region_begin(b"py")
agent.pmutool_region_end(b"py")'
	matches "$(found)" '^py:1:[0-9]+$'
}

@test "the example shows which region takes the page faults" {
	build cc -o matrix "$ROOT/lib/agent/example/matrix.c"
	faults ./matrix
	matches "$(found)" '^step:5:[0-9]+ step/fill:5:[1-9][0-9]+ step/by rows:5:0 step/by columns:5:0$'
}

@test "what cannot have regions is refused, or said" {
	refused '--regions counts inside a command' --regions -a
	refused 'leave out -D' --regions -D 100
	run -125 pmutool stat --regions split-static 0
	contains "$output" 'statically linked' 'hint: '
	run -0 faults sh -c 'split-static 0; true'
	contains "$output" 'split-static, which is statically linked' 'marked no region'
	run -127 faults no-such-program
}

@test "samples carry their region" {
	BURN=0.15 pmutool ebb-run --backend timer -g -o profile.pb.gz regions sampled
	pmutool report --sort region --format folded profile.pb.gz >stacks
	equal "$(grep -E '(in_parent|in_child|afterwards) ' stacks | sed -E 's/;.*;/;/; s/ [0-9]+$//' | sort -u | xargs -d '\n')" \
		'[no region];afterwards step/solve;in_child step;in_parent'
	run -0 pmutool report --sort region profile.pb.gz
	matches "$output" $'Region\n.* step/solve\n.*in_child'
	equal "$(pmutool report -j profile.pb.gz | jq -c '[.regions[].name] | sort')" '[null,"step","step/solve"]'
	run -0 pmutool ebb-run --backend perf --sort region regions sampled
	contains "$output" 'No sample has a region'
}

@test "a child that is forked in a signal handler goes on, and counts its own regions" {
	run -0 faults regions fork_in_handler
	# The loop's calls may fill the log before pmutool first reads it.
	equal "$(grep -v 'too many short calls to log' <<<"$output")" ''
	contains "$(found)" outer:1: ' after:31:279'
	run -0 pmutool ebb-run --backend timer -o profile.json regions fork_in_handler
}

@test "a signal handler's region is counted, whatever the agent was doing" {
	faults regions busy_handler
	equal "$(jq -sc '[.[] | select(.region // "" | endswith("handler")) | .raw >= .calls] | unique' rows)" '[true]'
}

@test "a jump out of a signal handler spoils no later region" {
	faults regions timeouts
	contains "$(found)" limited:20: ' after:1:9'
}

@test "regions count in a key's destructor, and in a thread that libc starts by itself" {
	run -0 faults regions callbacks
	equal "$output" ''
	contains "$(found)" ' destructor:1:5' ' timer:1:5'
}

@test "a jump out of a signal handler in a pause or a resume freezes nothing" {
	faults regions pause_timeouts
	contains "$(found)" ' after:1:9'
}

@test "a sum of threads that lacks one of libc's own says so" {
	run -0 count --per-thread -e page-faults regions unseen_thread
	contains "$output" 'the agent did not see them start'
	run -0 count --per-thread -e page-faults regions short_threads
	equal "$output" ''
	# The kernel's own count of the whole run has every thread.
	run -0 faults regions unseen_thread
	equal "$output" ''
}

@test "such a sum is marked as partial" {
	[[ -e /sys/bus/event_source/devices/msr/events/tsc ]] || skip "needs a kernel feature: the msr PMU"
	needs_kernel kernel
	run -0 count --regions -e msr/tsc/ regions unseen_thread
	equal "$(rows .status)" 'partial counted'
	run -0 count --regions -e msr/tsc/ regions lingering
	equal "$(rows .status)" 'counted counted'
}
