#!/usr/bin/env bats
# Names, lines and stacks of programs that really run.
load common
load profile

# library FILE [FLAG]...: builds a library like libcalls.so, which `calls` can load.
library() {
	cc -O2 -g -shared -fPIC -I"$ROOT" "${@:2}" -o "$1" "$ROOT/tests/programs/libcalls.c"
}

# profile_library FILE [OPTION]...: leaves the result in out.json.
profile_library() {
	pmutool ebb-run "${@:2}" -o out.json calls 80 "load=$PWD/$1"
}

# split_debug FILE: moves all but the code to FILE.debug, and hides the function's name.
split_debug() {
	objcopy --redefine-sym library_leaf=hidden_leaf "$1"
	objcopy --only-keep-debug "$1" "$1.debug"
	strip "$1"
}

hottest_line() {
	jq -r '.lines[0] | "\(.file // "" | split("/")[-1]) \(.name)"' out.json
}

@test "stacks are right without frame pointers, from the kernel's copy" {
	needs_perf_events
	pmutool ebb-run --backend perf -e cpu-clock:u -F 4000 -g --no-inline -o out.folded \
		calls 150 leaf recursive library realigned
	"$ROOT/tests/programs/calls-check" out.folded long_leaf library_leaf callback middle realigned
}

@test "stacks are right without frame pointers, from the agent's copy" {
	pmutool ebb-run --backend timer -g --no-inline -o out.folded \
		calls 200 leaf recursive library realigned
	"$ROOT/tests/programs/calls-check" out.folded long_leaf library_leaf callback
}

@test "cut stacks in a program with a JVM name Java's option" {
	cp "$TEST_BIN/libcalls.so" .
	cp "$TEST_BIN/calls" libjvm.so
	run -0 pmutool ebb-run -g --stack-size 8192 ./libjvm.so 100 deep
	contains "$output" -XX:+PreserveFramePointer
	run -0 pmutool ebb-run -g --stack-size 8192 calls 100 deep
	lacks "$output" -XX
}

@test "stacks pass through signal frames and the vDSO, and one beyond --stack-size is marked" {
	pmutool ebb-run -g -o out.pb.gz calls 100 signal thread vdso deep
	run -0 pmutool report --format folded --no-inline out.pb.gz
	matches "$output" ';main;repeat;signalled;[^ ]*;handler;long_leaf '
	matches "$output" ';worker;repeat;recursive(;recurse){5};long_leaf '
	matches "$output" ';main;repeat;clocks;clock_gettime;(__[a-z]*_clock_gettime|\[vdso\]\+0x)'
	matches "$output" ';main;repeat;deep(;recurse)+;long_leaf '
	pmutool ebb-run -g --stack-size 8192 -o out.pb.gz calls 100 thread deep
	run -0 pmutool report --format folded --no-inline out.pb.gz
	matches "$output" '\[cut off\](;recurse)+;long_leaf '
	lacks "$(grep -E '(;recurse){9};long_leaf' <<<"$output")" main
	run -0 pmutool report out.pb.gz --sort thread
	contains "$output" "are cut off" " worker "
}

@test "inlined functions, their lines and their source are shown" {
	pmutool ebb-run -g -o out.pb.gz calls 100 inline
	run -0 pmutool report --format folded out.pb.gz
	contains "$output" ";repeat;inlining;inlined_part;churn "
	run -0 pmutool report --sort line --top 1 out.pb.gz
	matches "$output" 'calls\.h:[0-9]+ +churn \(inlined\)'
	run -0 pmutool report --source inlined_part out.pb.gz
	matches "$output" '% +[0-9]+ +churn\(3000\); /\* the call that is inlined'
	run -0 pmutool ebb-run calls 100 inline
	line=$(grep -n 'the hot line' "$ROOT/tests/programs/calls.c" | cut -d: -f1)
	matches "$output" "% +$line +inlined_part\\(\\);"
	contains "$output" "Hottest lines of inlining, in calls.c" "Hottest lines of churn, in calls.h"
}

@test "C++ names are demangled, inlined ones too" {
	cat >shape.cc <<-'EOF'
		namespace geometry {
		template <class T> struct shape {
			__attribute__((always_inline)) void spin(T n) { while (n--) asm volatile(""); }
			__attribute__((noipa)) void area(T n) { spin(n); }
		};
		}
		extern "C" void library_leaf() { geometry::shape<long>().area(10000); }
	EOF
	g++ -O2 -g -shared -fPIC -o shape.so shape.cc
	profile_library shape.so
	equal "$(hottest out.json)" "shape.so geometry::shape<long>::area(long)"
	profile_library shape.so --inline
	equal "$(hottest out.json)" "shape.so geometry::shape<long>::spin(long)"
}

@test "two libraries unloaded from one address keep their own samples" {
	library first.so
	library second.so -Dlibrary_call=other
	pmutool ebb-run -o out.json calls 150 "load=$PWD/first.so" "load=$PWD/second.so"
	for name in first.so second.so; do
		near "$(jq --arg name $name '.modules[] | select(.name == $name).self_percent' out.json)" 50 15
	done
}

@test "a stripped program shows as module and offset, one row for each function" {
	cp "$TEST_BIN/calls" "$TEST_BIN/libcalls.so" .
	start=$(nm calls | awk '$3 == "inlining" { print $1 }')
	strip calls
	pmutool ebb-run -o out.json ./calls 100 inline
	equal "$(hottest out.json)" "$(printf 'calls calls+0x%x' "0x$start")"
	near "$(jq '.functions[0].self_percent' out.json)" 100 20
}

@test "stacks are right with only .debug_frame, and in a static program" {
	needs_perf_events
	for flag in -fno-asynchronous-unwind-tables -static; do
		cc -O2 -g -fomit-frame-pointer $flag -D_GNU_SOURCE -I"$ROOT" -o app \
			"$ROOT"/tests/programs/{,lib}calls.c 2>/dev/null
		pmutool ebb-run -e cpu-clock:u -g --no-inline -o out.folded ./app 60 recursive library
		"$ROOT/tests/programs/calls-check" out.folded long_leaf callback
	done
}

@test "a program that is not position-independent gets its names" {
	cc -O2 -g -no-pie -D_GNU_SOURCE -I"$ROOT" -o fixed "$ROOT"/tests/programs/{,lib}calls.c
	pmutool ebb-run --sort line -o out.json ./fixed 80 inline
	equal "$(hottest out.json) $(hottest_line)" "fixed inlining calls.h churn"
}

@test "a debuglink is followed, but only to the right file" {
	for id in sha1 none; do
		library lib.so -Wl,--build-id=$id
		split_debug lib.so
		objcopy --add-gnu-debuglink=lib.so.debug lib.so
		mkdir -p .debug && mv lib.so.debug .debug/
		profile_library lib.so --sort line
		equal "$(hottest out.json) $(hottest_line)" "lib.so hidden_leaf calls.h churn"

		library .debug/lib.so.debug -Wl,--build-id=$id -O1
		profile_library lib.so --sort line
		equal "$(jq '.lines[0].file' out.json)" null
	done
}

@test "the C library's debug file is found by build ID" {
	id=$(readelf -n "$(cc -print-file-name=libc.so.6)" | awk '/Build ID/ { print $3 }')
	[[ -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || skip "libc6-dbg is not installed"
	pmutool ebb-run -g -o out.json calls 50 leaf
	near "$(percent out.json __libc_start_call_main total)" 100 20
	equal "$(jq -r '.modules[] | select(.name == "libc.so.6").build_id' out.json)" "$id"
}

@test "debuginfod is asked when it is set up, and not even loaded otherwise" {
	needs_debuginfod
	id=0123456789abcdef0123456789abcdef01234567
	library lib.so -Wl,--build-id=0x$id
	split_debug lib.so
	mkdir -p server/buildid/$id
	mv lib.so.debug server/buildid/$id/debuginfo
	LD_DEBUG=files profile_library lib.so 2>loaded
	lacks "$(<loaded)" debuginfod
	equal "$(hottest out.json)" "lib.so library_leaf"
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache profile_library lib.so
	equal "$(hottest out.json)" "lib.so hidden_leaf"
}

# changes ID CHANGE SIGNAL: with STOP, the launcher hears of the library only after its change.
changes() {
	library lib.so -Wl,--build-id="$1"
	library new.so -Wl,--build-id="$1" -Dlibrary_leaf=wrong_name
	pmutool ebb-run -o out.json sh -c \
		"kill -$3 \$PPID; calls 80 load=$PWD/lib.so; $2 new.so lib.so; kill -CONT \$PPID"
	lacks "$(<out.json)" wrong_name
	[[ $(hottest out.json) == "lib.so library_leaf" ]] ||
		contains "$(jq -r '.warnings[]' out.json)" "lib.so has changed since it ran"
}

@test "a library that is replaced or overwritten is never given the new one's names" {
	for id in sha1 none; do
		changes $id mv CONT
		changes $id cp CONT
		changes $id cp STOP
	done
}

@test "source that has changed since the run is not shown" {
	cp "$ROOT/tests/programs/libcalls.c" lib.c
	cc -O2 -g -shared -fPIC -I"$ROOT" -o lib.so lib.c
	pmutool ebb-run -o out.pb.gz calls 80 "load=$PWD/lib.so"
	run -0 pmutool report out.pb.gz
	contains "$output" "churn(300);"
	touch -d '+1 min' lib.c
	run -0 pmutool report out.pb.gz
	contains "$output" "lib.c has changed since the run"
	lacks "$output" "churn(300);"
}

@test "generated code is named from perf's map file" {
	map=$(pmutool ebb-run -o out.json calls 80 'jit=JS:*hot <script>;1')
	rm "$map"
	equal "$(hottest out.json)" '[jit] JS:*hot <script>;1'
	pmutool ebb-run -o out.json sh -c 'calls 80 jit=hot | xargs rm'
	contains "$(jq -r '.warnings[]' out.json)" 'generated code has no names'
}
