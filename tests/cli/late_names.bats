#!/usr/bin/env bats
# report names what a profile holds as offsets.
load record

ID=0123456789abcdef0123456789abcdef01234567

# A profile of a stripped program, which is then gone. The whole one is kept/app.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir kept found
	cc -O2 -g -I"$ROOT" -Wl,--build-id=0x$ID -o kept/app "$ROOT/tests/programs/split.c"
	strip -o app kept/app
	pmutool ebb-run -g -o bare.pb.gz ./app 0.2 >/dev/null
	rm app
	pmutool report bare.pb.gz -o bare.json
	matches "$(hottest bare.json)" '^app app\+0x'
}

# The same samples, under their names.
is_named() {
	pmutool report -o out.json "$@"
	equal "$(hottest out.json)" "app heavy"
	equal "$(jq -c '[.samples, .weight, .functions[0].self]' out.json)" \
		"$(jq -c '[.samples, .weight, .functions[0].self]' bare.json)"
	holds '.functions[] | select(.name == "main").total_percent > 90'
}

@test "--symfs names them, and -o saves the names and the lines" {
	is_named bare.pb.gz --symfs kept
	pmutool report bare.pb.gz --symfs kept -o named.pb.gz
	rm -r kept
	is_named named.pb.gz --sort line
	holds '.lines[0].file | test("burn.h$|split.c$")'
}

@test "a profile that has the names does not keep them from one that lacks them" {
	pmutool report bare.pb.gz --symfs kept -o named.pb.gz
	pmutool report named.pb.gz bare.pb.gz --symfs kept -o out.json
	holds ".functions[0] | .name == \"heavy\" and .self == 2 * $(jq '.functions[0].self' bare.json)"
}

@test "a debug file is enough, without the program" {
	mkdir -p found/usr/lib/debug/.build-id/${ID:0:2}
	objcopy --only-keep-debug kept/app "found/usr/lib/debug/.build-id/${ID:0:2}/${ID:2}.debug"
	is_named bare.pb.gz --symfs found
}

@test "debuginfod names them" {
	needs_debuginfod
	mkdir -p found/buildid/$ID
	objcopy --only-keep-debug kept/app found/buildid/$ID/debuginfo
	DEBUGINFOD_URLS=file://$PWD/found DEBUGINFOD_CACHE_PATH=$PWD/cache is_named bare.pb.gz
}

@test "the program at its old path names them, once it has symbols" {
	cp kept/app .
	is_named bare.pb.gz
}

@test "another build gives no names" {
	cc -O1 -g -I"$ROOT" -o found/app "$ROOT/tests/programs/split.c"
	cp found/app .
	pmutool report bare.pb.gz --symfs found -o out.json
	equal "$(jq -c .functions out.json)" "$(jq -c .functions bare.json)"
}
