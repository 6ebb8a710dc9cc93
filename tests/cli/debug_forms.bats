#!/usr/bin/env bats
# Debug information in each of its common forms is read, or a warning says why it is not.
load common

# library FILE [FLAG]...
library() {
	cc -O2 -g -shared -fPIC -I"$ROOT" "${@:2}" -o "$1" "$ROOT/tests/programs/libcalls.c"
}

# Prints the hottest line's file and inlined function, and then any warning about lib.so.
outcome() {
	pmutool ebb-run --sort line -o out.json calls 40 "load=$PWD/lib.so"
	jq -r '(.lines[0] | "\(.file // "" | split("/")[-1]) \(.name)"),
		(.warnings[] | select(test("lib.so")))' out.json
}

# lines_of FUNCTION FILE: the distinct places of its bytes, as "INLINED:LINE FUNCTION:LINE".
lines_of() {
	list-names "$2" 1 | awk -v name="$1" '$2 == name' | cut -d' ' -f3- | sort -u
}

# Writes a.c. All of main() is on line 1, and a function of some 10 KB follows that nothing calls.
with_unused_function() {
	{
		echo 'volatile long sum; int main(void) { for (long i = 0; i < 300000000; i++) sum += i; }'
		echo 'void unused(void) {'
		seq -f 'sum += %g;' 600
		echo '}'
	} >a.c
}

move_debug_out() {
	objcopy --only-keep-debug "$@" lib.so lib.debug
	objcopy --strip-debug --add-gnu-debuglink=lib.debug lib.so
}

@test "DWARF 4 and 5, zlib in both spellings, and split DWARF are read" {
	for flag in -gdwarf-4 -gdwarf-5 -gz=zlib -gz=zlib-gnu -gsplit-dwarf; do
		library lib.so $flag
		equal "$flag $(outcome)" "$flag calls.h churn"
	done
}

@test "zstd is read or named, in the file itself and in a debug file" {
	[[ $(objcopy --help) == *zstd* ]] || skip "this objcopy has no zstd"
	library lib.so
	objcopy --compress-debug-sections=zstd lib.so
	matches "$(outcome)" '^calls.h churn$|zstd needs'
	library lib.so
	move_debug_out --compress-debug-sections=zstd
	matches "$(outcome)" '^calls.h churn$|zstd needs'
}

@test "a missing part of split DWARF is named" {
	for version in 4 5; do
		library lib.so -gsplit-dwarf -gdwarf-$version
		rm ./*.dwo
		matches "$(outcome)" 'calls.h library_leaf.*libcalls.dwo is missing'
	done
}

@test "what dwz has moved to a shared file is read, and its loss is named" {
	needs dwz
	library lib.so
	library other.so -Dlibrary_call=other
	dwz -m "$PWD/shared.debug" lib.so other.so
	move_debug_out
	equal "$(outcome)" "calls.h churn"
	rm shared.debug
	contains "$(outcome)" "shared.debug is missing"
}

@test "the lines of a function that the linker discarded are given to no other" {
	with_unused_function
	for flag in -gdwarf-4 -gdwarf-5 -gz=zlib -gz=zlib-gnu -gsplit-dwarf; do
		cc -O1 -g $flag -pie -fPIE -ffunction-sections -Wl,--gc-sections -o lib.so a.c
		equal "$flag $(lines_of main lib.so)" "$flag main:1"
	done
	move_debug_out
	equal "$(lines_of main "$PWD/lib.so")" main:1
}

@test "a file that is large enough to be mapped has those lines mended too" {
	with_unused_function
	cc -O1 -g -pie -fPIE -ffunction-sections -Wl,--gc-sections -o a a.c
	truncate -s 40M a
	pmutool record -q --sort line -o out.json ./a
	equal "$(jq -c '[.lines[] | select(.name == "main") | .line] | unique' out.json)" '[1]'
}

@test "an inlined C++ function has its whole name in DWARF 3 too" {
	needs g++
	cat >a.cc <<-'END'
		volatile long sum;
		struct tally { static void add(long n) { sum += n; } };
		int main(int count, char **) { tally::add(count); }
	END
	for version in 3 5; do
		g++ -O1 -gdwarf-$version -o a a.cc
		contains "$(lines_of main a)" '_ZN5tally3addEl:2 main:3'
	done
}

@test "the rules that a discarded function leaves in .debug_frame are used for no other" {
	{
		echo 'volatile long sum; void unused(void) { volatile char room[200]; room[0] = 0;'
		seq -f 'sum += %g;' 600
		echo '} void leaf(void) { for (long i = 0; i < 300000000; i++) sum += i; }'
		echo 'int main(void) { leaf(); }'
	} >a.c
	cc -O1 -g -fno-inline -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-toplevel-reorder \
		-pie -fPIE -ffunction-sections -Wl,--gc-sections -o a a.c
	pmutool record -q -g -o out.folded ./a
	run -0 grep -E 'leaf [0-9]+$' out.folded
	matches "$output" ';main;leaf [0-9]+$'
	lacks "$output" '[cut off]'
}

@test "a method that is described inside a union has its inlined calls" {
	needs g++
	cat >a.cc <<-'END'
		volatile long sum;
		static void add(long n) { sum += n; }
		int main(int count, char **) {
			union U { long n; __attribute__((noipa)) void f() { add(n); } } u = {count};
			u.f();
		}
	END
	g++ -O1 -g -o a a.cc
	contains "$(lines_of _ZZ4mainEN1U1fEv a)" 'add:2 f:4'
}
