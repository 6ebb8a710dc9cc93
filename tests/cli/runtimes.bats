#!/usr/bin/env bats
# Generated code has the name that it had when it ran. tests/programs/jit.c plays the runtime.
# shellcheck disable=SC2016
load record

teardown() {
	end_processes
	cat maps launched 2>/dev/null | grep -x '/tmp/perf-[0-9]*\.map' | xargs rm -f
}

# sample BACKEND ARG...: into out.json.
sample() {
	[[ $1 != perf ]] || needs_perf_events
	record --backend "$@" >>maps
}

# has NAME PERCENT: of its own, give or take what a busy machine may blur.
has() {
	holds "([.functions[] | select(.name == \"$1\").self_percent] | add // 0) - $2 | fabs < 12"
}

jit_warnings() {
	warnings | grep -E 'generated code' || true
}

# recorded 'PERF OPTIONS' STEP...: into out.json, by way of perf.data.
recorded() {
	needs perf
	needs_perf_events
	# shellcheck disable=SC2086 # Several words.
	perf record -q --no-bpf-event -N -B -e cpu-clock:u $1 jit "${@:2}" >>maps
	pmutool report perf.data -o out.json
}

@test "code at an old address does not take the old code's samples" {
	for backend in timer perf; do
		sample $backend jit map mark load=costly run=150 load=cheap run=50 again=2
		has costly 75
		has cheap 25
		equal "$(jit_warnings)" ''
	done
}

@test "each stretch of --switch-output has the names of its own time" {
	pmutool record -q --backend timer --switch-output 300ms -o part.pb.gz \
		jit map load=first run=450 load=second run=150 >>maps
	pmutool report part*.pb.gz -o out.json
	has first 75
	has second 25
}

@test "a map that is written at exit names the code, and says when it cannot tell" {
	sample timer jit buffered map load=only run=100
	has only 100
	equal "$(jit_warnings)" ''
	sample timer jit buffered map load=one run=60 load=other run=60
	has one 100
	contains "$(jit_warnings)" 'several functions had one address in turn'
}

@test "a jitdump gives names, moves and lines by their times, though it is written at exit" {
	for way in 'timer dump' 'perf dump' 'perf counter'; do
		sample "${way% *}" --sort line jit buffered "${way#* }" \
			mark load=costly run=20 move run=25 load=cheap run=15 again=6
		has costly 75
		has cheap 25
		holds '.lines[0] | .file == "made.src" and .line == 7'
		equal "$(jit_warnings)" ''
	done
}

@test "a jitdump is read though it is removed, and not if it is another user's" {
	sample perf sh -c 'jit dump load=kept run=200; rm jit-*.dump'
	has kept 100
	needs_root
	launch jit dump load=foreign ready run=60000
	await test -e ready
	chown 65534 "jit-$TARGET.dump"
	record_for "$TARGET" 100
	holds '.samples > 20'
	equal "$(hottest out.json)" '[jit] [unknown]'
	contains "$(jit_warnings)" 'it belongs to another user'
}

@test "code from before we attached has its latest name" {
	needs_perf_events
	for file in map dump; do
		rm -f ready
		launch jit $file load=old load=new fork=unseen ready run=60000
		await test -e ready
		child=$(<"/proc/$TARGET/task/$TARGET/children")
		STARTED=("${child% }" "${STARTED[@]}")
		record_for "${child% }" 100
		holds '.samples > 20'
		has new 100
		end_processes
	done
}

@test "a forked child has its parent's names, as they were at the fork" {
	for way in 'timer map' 'timer dump' 'perf map' 'perf dump'; do
		sample "${way% *}" jit "${way#* }" load=inherited fork=later run=250
		has inherited 100
	done
	# These are gone before we hear of them.
	sample timer jit map load=inherited mark brief=25 again=16
	holds '.functions[0].name == "inherited"'
}

@test "code in shared memory, a memory file or a removed file is named" {
	for backend in timer perf; do
		sample $backend jit map memory=shared load=a run=120 memory=memfd load=b run=120 \
			memory=deleted load=c run=120
		has a 33
		has b 33
		has c 33
	done
}

@test "the agent's stacks pass through generated code" {
	# The second is gone before its samples are read.
	for way in 'dump 300' 'map 70'; do
		pmutool record -q --backend timer -g -o out.folded \
			jit "${way% *}" load=between "call=${way#* }" >>maps
		contains "$(<out.folded)" ';run;between;native '
		equal "$(grep native out.folded | grep -v '^_start;.*;main;.*between')" ''
	done
}

@test "a recording is named from a jitdump, and after perf inject" {
	recorded '-k mono' dump mark load=costly run=45 load=cheap run=15 again=3
	has costly 75
	equal "$(jit_warnings)" ''
	PERF_BUILDID_DIR=$PWD/build-ids perf inject --jit -i perf.data -o injected.data
	rm jit-*.dump
	pmutool report injected.data -o out.json
	has costly 75
	has cheap 25
}

@test "a recording says when it cannot tell which function ran" {
	recorded '' map load=one run=50 load=other run=50
	has other 100
	contains "$(jit_warnings)" "does not say when a map's lines were written"
	recorded '' dump load=one run=50 load=other run=50
	contains "$(jit_warnings)" 'record with -k mono'
	recorded '' dump map load=only run=50
	has only 100
	equal "$(jit_warnings)" ''
}

@test "one line names the flag that a runtime lacks, and none a flag that it was given" {
	cp "$TEST_BIN/jit" node
	sample timer ./node load=f run=150
	equal "$(jit_warnings)" "node's generated code has no names: start it with --perf-basic-prof"
	sample timer ./node --perf-prof-unwinding-info load=f run=150
	contains "$(jit_warnings)" 'start it with --perf-basic-prof'
	NODE_OPTIONS='--perf-prof --no-opt' sample timer ./node load=f run=150
	lacks "$(jit_warnings)" 'start it with'
	NODE_OPTIONS=--perf_basic_prof sample timer ./node load=f run=150
	equal "$(jit_warnings)" "node's generated code has no names: its map is missing or empty"
	sample timer ./node --perf-basic-prof map load=f run=150
	equal "$(jit_warnings)" ''
}

@test "Java is told of its map and of its frame pointers" {
	[[ $(uname -m) != ppc64le ]] || skip "needs another architecture: POWER needs no frame pointers"
	cp "$TEST_BIN/libplug_a.so" libjvm.so
	java=(env "LD_PRELOAD=$PWD/libjvm.so" jit)
	sample perf -g "${java[@]}" load=f run=100
	equal "$(jit_warnings | wc -l)" 1
	contains "$(jit_warnings)" '-XX:+DumpPerfMapAtExit'
	contains "$(jit_warnings)" '-XX:+PreserveFramePointer'
	sample perf -g "${java[@]}" map load=f run=100
	lacks "$(jit_warnings)" 'DumpPerfMapAtExit'
	contains "$(jit_warnings)" '-XX:+PreserveFramePointer'
	sample perf -g "${java[@]}" -XX:+PreserveFramePointer map load=f run=100
	equal "$(jit_warnings)" ''
}
