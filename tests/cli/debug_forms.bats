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
