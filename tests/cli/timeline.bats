#!/usr/bin/env bats
# Strips, phases and speedscope's files. tests/browser/speedscope shows one in the viewer.
load common
load profile

phased() {
	stacks app.pb.gz <<-'EOF'
		200 pid=7 tid=7 thread=app at=0|main|load
		200 pid=7 tid=7 thread=app at=400|main|solve
		100 pid=7 tid=8 thread=helper at=500|run|solve
		1 pid=7 tid=9 thread=timer at=10|tick
	EOF
}

# phases FILE.json: "NAME FROM_MS" for each.
phases() {
	jq -r '[.timeline.phases[] | "\(.name) \(.from_ns / 1e7 | round * 10)"] | join(",")' "$1"
}

# bar CHARACTER COUNT
bar() {
	printf "%$2s" '' | tr ' ' "$1"
}

@test "each busy thread has a strip, and each phase its leader" {
	phased
	LC_ALL=C run -0 pmutool report app.pb.gz
	contains "$output" "79.8%  app       7  $(bar '#' 20)$(bar ' ' 20)$(bar '#' 20)" \
		"20.0%  helper    8  $(bar ' ' 50)$(bar '#' 10)" "$(bar A 20)$(bar B 20)$(bar C 20)" \
		"and 1 more thread, with 0.2%"
	matches "$output" 'A +0.000 s +0.200 s +99.5% +load.B .* - +\(idle\).C .* 0.600 s +100.0% +solve'
	pmutool report app.pb.gz -o out.json
	equal "$(phases out.json)" "load 0,null 200,solve 400"
	equal "$(jq -c '[.timeline.threads[] | [.tid, (.weights | add / 1e6)]]' out.json)" \
		'[[7,400],[8,100],[9,1]]'
	NO_COLOR=1 run -0 on_terminal 60 pmutool report app.pb.gz
	(($(wc -L <<<"$output") <= 60))
}

@test "two functions that take turns by chance make one phase" {
	awk 'BEGIN { srand(1); for (ms = 0; ms < 3000; ms++) print "1 at=" ms "|main|" (rand() < 0.5 ? "a" : "b") }' |
		stacks app.pb.gz
	equal "$(pmutool report -j app.pb.gz | jq '.timeline.phases | length')" 1
}

@test "waits are not drawn as work, and lead a phase only while nothing runs" {
	stacks app.pb.gz wall-clock <<-'EOF'
		300 tid=7 thread=app at=0|main|solve
		300 tid=7 thread=app at=300|main|[blocked in read]
		300 tid=8 thread=pool at=0|run|[blocked in futex_wait]
		300 tid=9 thread=pool at=0|run|[blocked in futex_wait]
	EOF
	LC_ALL=C run -0 pmutool report --idle app.pb.gz
	contains "$output" "$(bar '#' 30)$(bar _ 30)" "_ is waiting" "and 2 more threads"
	pmutool report app.pb.gz -o out.json
	equal "$(phases out.json)" "solve 0,[blocked in read] 300"
	equal "$(jq -c '.timeline.threads[0] | [.weights, .waits] | map(add / 1e6)' out.json)" '[300,300]'
}

@test "speedscope gets each thread's stacks in order, with its pauses" {
	phased
	pmutool report app.pb.gz -o app.speedscope.json
	# Neighbours with the same stack are joined here.
	equal "$(jq -r '.shared.frames as $frames | .profiles[] | "\(.name) \(.unit) \(.endValue / 1e6):" +
		([.samples, .weights] | transpose | reduce .[] as [$stack, $weight] ([];
			if .[-1][0] == $stack then .[-1][1] += $weight else . + [[$stack, $weight]] end) |
		map(" \(.[0] | map($frames[.].name) | join(";"))=\(.[1] / 1e6)") | add)' app.speedscope.json)" \
		"app-7/7 nanoseconds 600: main;load=200 =200 main;solve=200
helper-7/8 nanoseconds 600: =500 run;solve=100
timer-7/9 nanoseconds 11: =10 tick=1"
	printf '1 thread=a"b|</script>"\\\377\n' | stacks odd.pb.gz
	run -0 pmutool report odd.pb.gz -o odd.speedscope.json
	contains "$output" "without --timeline"
	equal "$(jq -r '.profiles[0] | .name' odd.speedscope.json)" 'a"b'
	contains "$(jq -r '.shared.frames[].name' odd.speedscope.json)" "</script>\"\\"
}

@test "a timeline that cannot be shown is refused" {
	phased
	stacks untimed.pb.gz <<<'1|main'
	run -2 pmutool report --timeline untimed.pb.gz
	contains "$output" "does not say when" "again with --timeline"
	run -2 pmutool report --diff app.pb.gz app.pb.gz --format speedscope
	contains "$output" "a difference has no timeline"
	run -2 pmutool report app.pb.gz --timeline -o app.svg
	contains "$output" "--format speedscope"
}

@test "a saved timeline and its filter still read the same" {
	pmutool report "$FIXTURES/profiles/timeline.pb.gz" -o out.json
	equal "$(phases out.json)" "load 0,null 200,solve 400"
	equal "$(jq -r .filter out.json)" "--ignore tick keeps 99.8% of the profile"
}

# in_order BACKEND
in_order() {
	cat >app.c <<-'EOF'
		#include "tests/programs/burn.h"
		BURNER(first)
		BURNER(second)
		int main(void) { burn(first, 0.2); burn(second, 0.2); }
	EOF
	cc -O2 -I"$ROOT" -o app app.c
	pmutool ebb-run --backend "$1" --timeline -o app.pb.gz ./app
	pmutool report app.pb.gz -o out.json
	# On a busy machine there may be idle phases between them.
	equal "$(jq -r '.timeline.phases[].name' out.json | grep -xE 'first|second' | uniq | xargs)" "first second"
	change=$(jq '[.timeline.phases[] | select(.name == "second")][0].from_ns / 1e9' out.json)
	pmutool report app.pb.gz --time "$change," -o late.json
	near "$(percent late.json second)" 100 15
}

@test "a real run's phases come in order, from the kernel's samples" {
	needs_perf_events
	in_order perf
}

@test "a real run's phases come in order, from the agent's samples" {
	in_order timer
}
