#!/usr/bin/env bats
# A command loads only the libraries that it uses, and says so if one is missing.
load common

# loaded OPTION...: which of the libraries that are loaded on demand stat has while its command runs.
loaded() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	pmutool stat -e task-clock -o counts "$@" sh -c 'cat /proc/$PPID/maps' >maps
	contains "$(<maps)" pmutool || return
	sed -En 's,.*/lib(dw|elf|json-c|z)[-.].*,\1,p' maps | sort -u | xargs
}

# without LIBRARY ARG...: runs pmutool where that library cannot be loaded.
without() {
	mkdir -p broken
	echo 'not a library' | tee "broken/$1".so.{1,4,5} >/dev/null
	LD_LIBRARY_PATH=$PWD/broken pmutool "${@:2}"
}

@test "stat loads no library that it does not use" {
	needs_perf_events
	equal "$(loaded)" ''
	equal "$(loaded -j)" json-c
}

@test "a missing library is named before the command runs" {
	run -125 without libjson-c stat -j -e task-clock touch ran
	contains "$output" libjson-c.so 'hint: install json-c'
	run -125 without libdw record -o profile.pb.gz touch ran
	contains "$output" libdw.so.1 'hint: install libdw'
	run -125 without libz ebb-run --backend timer -o profile.pb.gz touch ran
	contains "$output" libz.so.1
	equal "$(ls)" broken
}

@test "one that is missed later ends the run with its name, and leaves no file" {
	echo 'main;work 5' >stacks.folded
	run -2 without libz report -o profile.pb.gz stacks.folded
	contains "$output" libz.so.1 'hint: install zlib'
	equal "$(find . -mindepth 1 -maxdepth 1 | sort | xargs)" "./broken ./stacks.folded"
}
