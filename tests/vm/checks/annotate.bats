#!/usr/bin/env bats
# A guest's profile, annotated on the host.

load ../../cli/common

VM=$(realpath "$BATS_TEST_DIRNAME/..")

# from_guest MACHINE OPTION...: leaves the profile here, and the program under guest/.
from_guest() {
	# shellcheck disable=SC2016 # The guest's shell expands it.
	"$VM/run" "$1" -- sh -c 'pmutool ebb-run "$@" -o app.pb.gz hotspot 0.02 && mkdir guest &&
		cp "$TEST_BIN/hotspot" guest && tar c app.pb.gz guest' sh "${@:2}" | tar x
}

@test "the hottest instruction of an EBB profile is the known one" {
	from_guest power9 --backend ebb -c 20000 --timeline
	pmutool report app.pb.gz --annotate spin --symfs guest -o out.json
	equal "$(jq -c '[.backend, (.annotation | .loops[0].from as $loop | .instructions |
		max_by(.self) | .text[:4], .self_percent > 95, .address == $loop, .line)]' out.json)" \
		"[\"ebb\",\"bdnz\",true,true,$(grep -n bdnz "$VM/../programs/hotspot.c" | cut -d : -f 1)]"
	equal "$(jq -c '[.timeline.phases[-1].name, (.timeline.threads[0].weights | add) == .weight]' \
		out.json)" '["spin",true]'
}

@test "an arm64 profile shows its loop" {
	from_guest arm64 --backend perf -e cpu-clock:u -c 50021
	run -0 pmutool report app.pb.gz --annotate spin --symfs guest
	matches "$output" '╭ +loop with (99|100)\..*│ +udiv .*╰ +(b\.ne|cbnz) '
}
