#!/usr/bin/env bats
load common

@test "includes point only towards base" {
	local layers=(base pmu plan arch count symbol profile sample render cmd) i allowed='' folder
	cd "$ROOT"
	for i in "${layers[@]}"; do
		allowed+="${allowed:+|}$i"
		folder=$([[ -d $i ]] && echo "$i" || echo "lib/$i")
		[[ $i == sample || $i == arch ]] && extra='|agent' || extra=
		equal "$(grep -rE '^#include "' "$folder" | grep -vE "\"($allowed$extra)/")" ''
	done
	equal "$(grep -rE '^#include "' lib/agent | grep -vE '"(agent|arch)/')" ''
}

@test "the library neither prints nor exits" {
	run -0 nm -u "$BUILD/libpmutool.a"
	contains "$output" calloc
	equal "$(grep -wE 'exit|printf|__printf_chk|puts|perror|errx?|warnx?' <<<"$output")" ''
}

@test "no source file is over 600 lines" {
	cd "$ROOT"
	equal "$(find cmd lib arch tests -name '*.[chS]' -exec wc -l {} + | awk '$1 > 600 && $2 != "total"')" ''
}
