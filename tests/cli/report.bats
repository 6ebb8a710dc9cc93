#!/usr/bin/env bats
# pmutool report, on profiles whose contents are known exactly.
load common
load profile

app() {
	stacks app.pb.gz <<-'EOF'
		50|main|step|solve
		20|main|init|solve
		20|main|walk|walk|walk
		10|[cut off]|step
	EOF
}

@test "the table gives self and total, with recursion counted once" {
	app
	run -0 pmutool report app.pb.gz
	equal "$(head -n 9 <<<"$output")" "$(
		cat <<-'EOF'
			Event     cpu-clock: 100 ms in 100 samples
			Stacks    10.0% are cut off, so outer functions' totals are too low

			 Self           Total  Function  Module
			70.0%  █████▋   70.0%  solve     app
			20.0%  █▋       20.0%  walk      app
			10.0%  █░░░░    60.0%  step      app
			 0.0%  ░░░░░░░  90.0%  main      app
			 0.0%  ░░       20.0%  init      app
		EOF
	)"
	run -0 pmutool report --top 1 app.pb.gz
	contains "$output" "and 4 more, with 30.0%"
	equal "$(pmutool report -j --top 1 app.pb.gz | jq -c '[.functions[].name, .functions_omitted]')" \
		'["solve",4]'
	run -0 pmutool report --sort module app.pb.gz
	contains "$output" "100.0%  ████████  100.0%  app"
	run -0 pmutool report -j -o - - <app.pb.gz
	equal "$(jq -c '[.version, .samples, .lost, .cut_stacks, .warnings,
		(.functions[2] | .name, .module, .self, .total)]' <<<"$output")" \
		'[1,100,0,10,[],"step","app",10,60]'
}

@test "the trees go both ways, and in ASCII where the locale needs it" {
	app
	run -0 pmutool report --tree callers app.pb.gz
	contains "$output" $'70.0%  solve\n50.0%  ├─ step\n50.0%  │  main\n20.0%  └─ init\n20.0%     main' \
		$'20.0%  walk (recursive)\n20.0%  └─ main' "└─ [cut off]"
	LC_ALL=C run -0 pmutool report --tree callees app.pb.gz
	contains "$output" $'90.0%  main\n50.0%  |- step\n50.0%  |  solve' '`- walk (recursive)' '#----'
}

@test "a tree reaches the callers of recursion of any depth" {
	stacks fib.pb.gz <<<$'3|main|fib\n3|main|fib|fib\n4|main|fib|fib|fib|fib|fib|fib|fib|fib'
	run -0 pmutool report fib.pb.gz
	contains "$output" $'100.0%  fib (recursive)\n100.0%  └─ main'
}

@test "the report fits a narrow terminal, and keeps the telling part of a C++ name" {
	long="std::vector<$(printf 'std::pair<int, long>, %.0s' {1..20})int>::push_back(int const&)"
	stacks long.pb.gz <<<"5|main|$(printf 'x%.0s' {1..300})|$long"
	NO_COLOR=1 run -0 on_terminal 70 pmutool report long.pb.gz
	contains "$output" "std::vector<>::push_back()" "xxx..."
	(($(wc -L <<<"$output") <= 70))
}

@test "many files merge, and the merger can be saved" {
	app
	stacks other.pb.gz <<<$'5|main|step|solve\n1|other'
	pmutool report app.pb.gz other.pb.gz app.pb.gz -o all.pb.gz
	run -0 pmutool report --format folded all.pb.gz
	equal "$output" "[cut off];step 20
main;init;solve 40
main;step;solve 105
main;walk;walk;walk 40
other 1"
	run -0 pmutool report all.pb.gz
	contains "$output" "206 samples, from 3 profiles"
}

@test "different events or units are neither merged nor compared" {
	app
	stacks cycles.pb.gz cycles count <<<"1|main"
	stacks micro.pb.gz cpu-clock microseconds <<<"1|main"
	run -2 pmutool report app.pb.gz cycles.pb.gz
	contains "$output" "cycles.pb.gz" "cycles (count)" "cpu-clock (nanoseconds)" "separately"
	run -2 pmutool report --diff app.pb.gz micro.pb.gz
	contains "$output" "cpu-clock (microseconds)"
}

@test "--diff shows what changed, the largest change first" {
	stacks old.pb.gz <<<$'60|main|solve\n30|main|same\n10|main|gone'
	stacks new.pb.gz <<<$'15|main|solve\n30|main|same\n5|main|added'
	run -0 pmutool report --diff old.pb.gz new.pb.gz --tree callees
	contains "$output" "100 ms in 100 samples before, 50.0 ms in 50 samples after (-50.0 ms)" \
		$' 60.0%  30.0%  -45.0 ms  -45.0 ms  solve     app\n 10.0%   0.0%  -10.0 ms' \
		"+5.00 ms  added" " 30.0%  60.0%         0         0  same" "10.0%    0.0%  └─ gone"
	run -0 pmutool report --diff old.pb.gz new.pb.gz -j
	equal "$(jq -c '[.before.samples, .samples, (.functions[0] | .name, .before.self, .self, .change)]' \
		<<<"$output")" '[100,50,"solve",60,15,-45000000]'
	run -0 pmutool report --diff old.pb.gz new.pb.gz --format folded
	contains "$output" $'main;added 0 5\nmain;gone 10 0'
	run -0 pmutool report --diff old.pb.gz new.pb.gz --format svg
	contains "$output" "30.00%, 15.0 ms, 15 samples, change -45.0 ms"
	run -2 pmutool report --diff old.pb.gz
	contains "$output" "two files"
	run -2 pmutool report --diff old.pb.gz new.pb.gz -o x.pb.gz
	contains "$output" "cannot be saved"
}

@test "a hostile name stays text in every format" {
	needs xmllint
	printf '1|<script>alert(1)</script>|a;b|]]>&"|\033[2J|\377\357\277\277\n' | stacks odd.pb.gz
	run -0 pmutool report --format folded odd.pb.gz
	contains "$output" '<script>alert(1)</script>;a\x3bb;]]>&";\x1b[2J;'
	run -0 pmutool report odd.pb.gz
	contains "$output" '\x1b[2J' 'a;b'
	lacks "$output" $'\033'
	pmutool report odd.pb.gz -o odd.json
	equal "$(percent odd.json '<script>alert(1)</script>' total) $(percent odd.json 'a;b' total)" "100 100"
	pmutool report odd.pb.gz -o odd.svg
	equal "$(xmllint --xpath 'count(//*[local-name() = "script"])' odd.svg)" 1
	contains "$(xmllint --xpath 'string(//*[@id = "boxes"])' odd.svg)" \
		'<script>alert(1)</script>' 'a;b' ']]>&"' '\x1b[2J'
}

@test "the flame graph's boxes have their stacks' widths, and it needs no other file" {
	needs xmllint
	app
	pmutool report app.pb.gz -o app.svg
	box='//*[@class = "box"][*[local-name() = "text"] = "solve"]'
	equal "$(xmllint --xpath "$box/@x | $box/@width" app.svg | tr -d ' \n"' | sed 's/\.0*%/ /g')" \
		"x=10 width=20 x=30 width=50 "
	lacks "$(sed 's|http://www.w3.org/||' app.svg)" http
}

@test "a file from the first release still reads the same" {
	run -0 pmutool report -j --sort line "$FIXTURES/profiles/format-1.pb.gz"
	equal "$(jq -c '(.. | numbers) += 0 | [.backend, .command, .event, .samples, .weight, .lost, .cut_stacks, .rate, .warnings],
		(.functions[] | [.name, .self, .total, .ipc]), (.lines[0] | [.name, .file, .line, .inlined]),
		(.threads[] | [.host, .name, .tid - .pid]), .modules[0].build_id[:8], .data[0].address,
		(.branches[0] | [.from.name, .to.name, .count, .mispredicted])' <<<"$output")" \
		'["ebb","./app","cycles:u",4,4000,2,1,4000,["a warning"]]
["solve",3,3,2]
["main",1,4,0.5]
["dot","/src/app.c",6,true]
["node1","app",0]
["node1","worker",1]
"4f97fba4"
"0xfeed0"
["main","solve",6,3]'
}

@test "losses and warnings are not hidden by a format that has no place for them" {
	run -0 --separate-stderr pmutool report --format folded "$FIXTURES/profiles/format-1.pb.gz"
	# shellcheck disable=SC2154 # run sets it.
	contains "$stderr" "2 samples were lost" "a warning"
}

@test "a profile from Go's runtime gives the figures that pprof gives" {
	run -0 pmutool report -j --inline "$FIXTURES/profiles/go.pb.gz"
	equal "$(jq -c '[.samples, .weight / 1e6], (.functions[:5][] | [.name, .self, .total])' <<<"$output")" \
		'[103,1030]
["main.mix",62,84]
["runtime.asyncPreempt",27,27]
["main.spin",14,103]
["main.main",0,103]
["runtime.main",0,103]'
}

@test "a truncated, foreign or missing file is named, and the old output is kept" {
	app
	head -c 40 app.pb.gz >short.pb.gz
	echo 'main;solve 3' >text
	echo PERFILE2 >perf.data
	echo old >out.svg
	for case in "short.pb.gz:cut short" "text:not a pprof profile" "perf.data:perf report" \
		"missing:No such file" ".:Is a directory"; do
		run -2 pmutool report app.pb.gz "${case%%:*}" -o out.svg
		contains "$output" " ${case%%:*}: " "${case#*:}"
	done
	equal "$(<out.svg)" old
}

@test "a gzip bomb and an endless file are refused within 1 GB" {
	head -c 200M /dev/zero | gzip -1 >bomb.pb.gz
	for file in bomb.pb.gz /dev/zero; do
		run -2 bash -c 'ulimit -v 1000000 && exec "$@"' - "${PLAIN_BUILD:-$BUILD}/pmutool" report $file
		contains "$output" "$file" "limit of"
	done
}

@test "an output that cannot be written stops the run before it starts" {
	run -125 pmutool ebb-run -o missing/out.svg touch ran
	contains "$output" "cannot write missing/out.svg"
	[[ ! -e ran ]]
	app
	run -2 pmutool report app.pb.gz --format svg -o /dev/full
	contains "$output" "No space left"
	run on_terminal 80 pmutool report app.pb.gz --format pprof
	contains "$output" "is a terminal"
}

@test "%h, %p and %r fill in the file's name" {
	app
	SLURM_PROCID=7 pmutool report app.pb.gz -o '%h.%r.%%.json'
	[[ -s $(uname -n).7.%.json ]]
	pid=$(pmutool ebb-run -o 'run.%p.json' sh -c 'echo $$')
	[[ -s run.$pid.json ]]
	run -0 env -u SLURM_PROCID pmutool report app.pb.gz -o '%r.json'
	contains "$output" "no MPI or Slurm rank"
	run -2 pmutool report app.pb.gz -o 'out%'
	contains "$output" "means nothing"
}

@test "bad options say what to do" {
	app
	run -2 pmutool report
	contains "$output" "name a profile"
	run -2 pmutool report app.pb.gz --source slove
	contains "$output" "did you mean 'solve'"
	run -0 pmutool report app.pb.gz --source solve
	contains "$output" "build it with -g"
	run -2 pmutool report app.pb.gz --tree callers -j
	contains "$output" "only for the text report"
	stacks empty.pb.gz </dev/null
	run -0 pmutool report empty.pb.gz
	contains "$output" "No samples"
}

@test "slow work shows progress on a terminal, and only there" {
	app
	mkfifo pipe
	# The writer's open waits for the reader's, so the delay is sure to be seen.
	slow='(sleep 0.5; cat app.pb.gz) >pipe & pmutool report pipe app.pb.gz'
	run -0 on_terminal 80 sh -c "$slow"
	contains "$output" "50% reading app.pb.gz"
	run -0 sh -c "$slow"
	lacks "$output" reading
}
