#!/usr/bin/env bats
load common

@test "includes point only towards base" {
	local layers=(base pmu metric plan python arch perf target schedule symbol kernel region launch process unwind function profile sample query count result render format browser cmd) i allowed='' folder
	cd "$ROOT"
	for i in "${layers[@]}"; do
		allowed+="${allowed:+|}$i"
		folder=$([[ -d $i ]] && echo "$i" || echo "lib/$i")
		[[ $i =~ ^(python|arch|region|launch|function|sample|count)$ ]] && extra='|agent' || extra=
		equal "$(grep -rE '^#include "' "$folder" | grep -vE "\"($allowed$extra)/")" ''
	done
	equal "$(grep -rE '^#include "(sample|profile|process|unwind|query)/' lib/count)" ''
	equal "$(grep -rE '^#include "sample/' lib/query lib/render)" ''
	equal "$(grep -rE '^#include "' lib/agent | grep -vE '"(agent|arch|python)/')" ''
}

@test "the files of the counting engine form no cycle, and the printers read only rows" {
	local object
	cd "$ROOT/lib"
	grep -E '^#include "count/' count/* | sed -E 's|^count/(\w+)\.[ch]:.*/(\w+)\.h"|\1 \2|' >"$BATS_TEST_TMPDIR/includes"
	run -0 tsort "$BATS_TEST_TMPDIR/includes"
	contains "$output" agent_source
	cd "$BATS_TEST_TMPDIR"
	for object in "$ROOT"/lib/count/*.c; do
		object=$(basename "$object" .c)
		nm -gP "$BUILD/obj/lib/count/$object.o" | sed "s/^/$object /"
	done >symbols
	awk 'NR == FNR { if ($3 == "T") home[$2] = $1; next } $3 == "U" && $2 in home { print $1, home[$2] }' symbols symbols >calls
	run -0 tsort calls
	contains "$output" rotation
	equal "$(grep -lE 'count_log|struct (measurement|results|count_plan)' "$ROOT"/cmd/stat/{table,regions,topdown,json,csv,prometheus,format}.c)" ''
}

@test "the library neither prints nor exits" {
	run -0 nm -u "$BUILD/libpmutool.a"
	contains "$output" calloc
	equal "$(grep -wE 'exit|printf|__printf_chk|puts|perror|errx?|warnx?' <<<"$output")" ''
}

@test "no two types have one name" {
	cd "$ROOT"
	grep -rhoE '^\s*(static |const )*(struct|union|enum) \w+ \{' cmd lib arch | awk '{ print $(NF - 1) }' |
		sort >"$BATS_TEST_TMPDIR/types"
	contains "$(cat "$BATS_TEST_TMPDIR/types")" perf_group
	equal "$(uniq -d "$BATS_TEST_TMPDIR/types")" ''
}

@test "no source file is over 600 lines" {
	cd "$ROOT"
	equal "$(find cmd lib arch tests -name '*.[chS]' -exec wc -l {} + | awk '$1 > 600 && $2 != "total"')" ''
}

@test "no test skips on what pmutool said" {
	cd "$ROOT/tests/cli"
	# shellcheck disable=SC2016 # A pattern.
	equal "$(grep -E '(\bpmutool |\$output|\bstatus\b|\$\((rows|jq) ).*(\|\||&&) *skip\b' ./*.ba*)" ''
}

@test "each of our own metrics is in a test of values" {
	local name names
	cd "$ROOT"
	mapfile -t names < <(jq -r '.[].MetricName' lib/metric/own.json)
	((${#names[@]} > 30))
	for name in "${names[@]}"; do
		grep -qE "\{\"$name\", [0-9]|\b$name=[0-9]" tests/unit/own_metrics.c tests/cli/roofline.bats ||
			fail "no test has a value for $name"
	done
}
