#!/usr/bin/env bats
# Code is named from the file that was really mapped, wherever its path leads now.
# shellcheck disable=SC2016
load record

# library FILE [FLAG]...
library() {
	cc -O2 -shared -fPIC -I"$ROOT" "${@:2}" -o "$1" "$ROOT/tests/programs/libcalls.c"
}

attached() {
	record_for "$TARGET" 150
	holds '.samples > 50'
}

@test "a program in its own mount namespace is named, not the file at that path in ours" {
	needs_namespaces
	mkdir box
	cp "$TEST_BIN/lives" box/app
	script='mount -t tmpfs none box && cp "$0" box/app && exec box/app $1'
	pmutool ebb-run --backend perf -o out.json unshare -m sh -c "$script" "$TEST_BIN/split" 0.2
	equal "$(hottest out.json)" "app heavy"
	launch unshare -m sh -c "$script" "$TEST_BIN/split" 60
	await runs "$TARGET" app
	attached
	equal "$(hottest out.json)" "app heavy"
}

@test "a stripped program's debug file is found in its container" {
	needs_namespaces
	cp "$TEST_BIN/split" app
	objcopy --only-keep-debug app kept.debug
	strip app
	mkdir .debug
	cp kept.debug app.debug && objcopy --add-gnu-debuglink=app.debug app && rm app.debug
	launch unshare -m sh -c 'mount -t tmpfs none .debug && cp kept.debug .debug/app.debug && exec ./app 60'
	await runs "$TARGET" app
	attached
	equal "$(hottest out.json)" "app heavy"
}

@test "a running program and its library keep their names once deleted or replaced" {
	needs_perf_events
	needs_root
	for id in sha1 none; do
		library lib.so -Wl,--build-id=$id
		library new.so -Wl,--build-id=$id -Dlibrary_leaf=wrong_name
		launch calls 60000 "load=$PWD/lib.so"
		await grep -q lib.so "/proc/$TARGET/maps"
		mv new.so lib.so
		attached
		equal "$(hottest out.json)" "lib.so library_leaf"
		kill "$TARGET"
	done
	cp "$TEST_BIN/split" app
	launch ./app 60
	await runs "$TARGET" app
	rm app
	attached
	equal "$(hottest out.json)" "app heavy"
}

@test "a library that is unlinked as soon as it is loaded is named" {
	needs_root
	for backend in auto timer; do
		library lib.so
		echo '#include <unistd.h>
			__attribute__((constructor)) static void vanish(void) { unlink("lib.so"); }' >vanish.c
		library lib.so vanish.c
		record --backend $backend calls 300 "load=$PWD/lib.so"
		[[ ! -e lib.so ]]
		equal "$(hottest out.json)" "lib.so library_leaf"
	done
}

@test "text that was moved to anonymous memory keeps its names, before or after attaching" {
	needs_perf_events
	record lives moved
	equal "$(hottest out.json)" "lives in_child"
	BURN=60 launch_lives moved
	attached
	equal "$(hottest out.json)" "lives in_child"
}

@test "a JIT's map is read from the container's /tmp, under its id there" {
	needs_namespaces
	# The folder is entered first, since it may lie under /tmp itself.
	script='cd "$0" && mount -t tmpfs none /tmp && LD_LIBRARY_PATH=. exec ./calls 300 jit=made_here'
	record unshare -mpf sh -c "$script" "$TEST_BIN" >path
	equal "$(<path) $(hottest out.json)" "/tmp/perf-1.map [jit] made_here"
}

@test "a map that is a link, a pipe or another user's is not read" {
	needs_namespaces
	needs_root
	for change in 'mv $map $map.real; ln -s $map.real $map' 'rm $map; mkfifo $map' 'chown 65534 $map'; do
		record unshare -m sh -c 'cd "$0" && mount -t tmpfs none /tmp &&
			map=$(LD_LIBRARY_PATH=. ./calls 200 jit=made_here) && eval "$1"' "$TEST_BIN" "$change"
		equal "$(hottest out.json)" "[jit] [unknown]"
		contains "$(warnings)" 'was not read'
	done
}

# Writes a script that runs split, once the tool that its arguments name has attached to it.
write_watched_by() {
	cat >watched_by <<-'EOF'
		"$@" -p $$ -- sh -c 'touch ready; until [ -e ended ]; do sleep 0.05; done' &
		until [ -e ready ]; do sleep 0.05; done
		split 0.2
		touch ended
		wait
	EOF
}

@test "attaching leaves perf's record of the same process whole" {
	needs perf
	needs_perf_events
	write_watched_by
	perf record -q --no-bpf-event -B -N -e cpu-clock:u -- sh watched_by pmutool record -q -o out.json
	matches "$(perf script --show-mmap-events | grep 'MMAP2.*/split$')" ' [0-9a-f]+:[0-9a-f]+ [0-9]+ '
	contains "$(jq -r '.functions[].name' out.json)" heavy
}

@test "a tool that asks for build IDs does not spoil our mappings" {
	needs perf
	needs_perf_events
	write_watched_by
	launch sh -c 'until [ -e go ]; do sleep 0.05; done; exec sh watched_by "$@"' - \
		perf record -q --no-bpf-event --buildid-mmap -B -N -e cpu-clock:u
	record -p "$TARGET" sh -c 'touch go; until [ -e ended ]; do sleep 0.05; done'
	contains "$(jq -r '.functions[].name' out.json)" heavy
}
