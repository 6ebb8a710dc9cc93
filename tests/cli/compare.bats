#!/usr/bin/env bats
# pmutool report --diff on profiles: several runs a side, the noise, and --fail-above.
load common
load profile

# runs NAME SOLVE...: a profile NAME.N.pb.gz for each number of samples in solve().
runs() {
	local solve i=0
	for solve in "${@:2}"; do
		stacks "$1.$((i++)).pb.gz" <<<"$solve|main|solve"$'\n'"$((1000 + i % 2 * 10))|main|parse"
	done
}

@test "several runs a side are compared by their means, and what is beyond the noise is marked" {
	runs old 2990 3000 3010 3000
	runs new 3390 3400 3410 3400
	run -0 pmutool report --diff old.*.pb.gz --after new.*.pb.gz
	contains "$output" "4.00 s in 4,005 samples before, 4.41 s in 4,405 samples after (+400 ms)" \
		"means of 4 and 4 runs" "+10.0% (+9.3% to +10.6%), beyond the noise"
	matches "$(grep solve <<<"$output")" '\+400 ms +\* +[0-9.]+ ms .*solve'
	lacks "$(grep parse <<<"$output")" '*'
	pmutool report --diff old.*.pb.gz --after new.*.pb.gz -o out.json
	equal "$(jq -c '[.runs, .before.runs, .change, .beyond_noise],
		(.functions[] | select(.self > 0) | [.name, .change, .beyond_noise])' out.json)" \
		$'[4,4,400000000,true]\n["solve",400000000,true]\n["parse",0,false]'
	# The totals' variance is 100 ms^2, and t is 3.707 at 1% with 6 degrees of freedom.
	near "$(jq '(.change_high - .change) / 1e6' out.json)" 26.21 0.01
}

@test "sides with different numbers of runs do not differ for that, in any form" {
	runs old 3000 3000 3000 3000
	runs new 3000 3000
	run -0 pmutool report --diff old.*.pb.gz --after new.*.pb.gz --fail-above 0
	contains "$output" "within the noise"
	lacks "$output" Warning
	equal "$(pmutool report --diff old.*.pb.gz --after new.*.pb.gz --format folded)" \
		$'main;parse 2010 2010\nmain;solve 6000 6000'
	run -0 pmutool report --diff old.*.pb.gz --after new.*.pb.gz --format svg
	equal "$(grep -oE '<rect width[^>]*fill="#[0-9a-f]{6}"' <<<"$output" | grep -c 'f0f0f0')" 4
}

@test "--fail-above exits 1 only for growth past both the limit and the noise" {
	runs old 2990 3000 3010
	runs new 3390 3400 3410
	runs wild 2600 3400 4200
	run -1 --separate-stderr pmutool report --diff old.* --after new.* --fail-above 5 -o out.svg
	# shellcheck disable=SC2154 # run sets it.
	contains "$stderr" "cpu-clock grew past the limit of 5%: +10.0% ("
	[[ -s out.svg ]]
	run -0 pmutool report --diff old.* --after new.* --fail-above 10.5%
	run -0 pmutool report --diff new.* --after old.* --fail-above 0
	run -0 pmutool report --diff old.* --after wild.* --fail-above 5
	contains "$output" "within the noise; about 49 runs a side would tell"
}

@test "--fail-above judges what the filters leave" {
	runs old 2990 3000 3010
	runs new 3390 3400 3410
	run -1 pmutool report --diff old.* --after new.* --fail-above 12 --focus solve
	run -0 pmutool report --diff old.* --after new.* --fail-above 0 --ignore solve
	run -2 pmutool report --diff old.* --after new.* --fail-above 0 --focus nothing
	contains "$output" "no samples before"
}

@test "one run a side marks nothing, and its verdict allows only for sampling" {
	runs old 3000
	runs new 3100 4000
	run -0 pmutool report --diff old.0.pb.gz new.0.pb.gz --fail-above 1
	contains "$output" "the noise is unknown" "cannot allow for how runs differ"
	run -1 pmutool report --diff old.0.pb.gz new.1.pb.gz --fail-above 1 -o out.json
	equal "$(jq -c '[.beyond_noise, .functions[0].beyond_noise]' out.json)" '[null,null]'
}

@test "a renamed program is matched, and an unrelated library is not" {
	needs cc
	cc -O1 -I "$ROOT" -o app-old "$ROOT/tests/programs/split.c"
	cp app-old app-new
	pmutool ebb-run --backend timer -o old.pb.gz ./app-old 0.2
	pmutool ebb-run --backend timer -o new.pb.gz ./app-new 0.2
	pmutool report --diff old.pb.gz new.pb.gz -o out.json
	equal "$(jq -c '(.functions[] | select(.name == "heavy")), .processes[] |
		[.module // .name, .self > 0, .before.self > 0]' out.json)" \
		$'["app-new",true,true]\n["app-new",true,true]'
	contains "$(jq -r '.warnings[]' out.json)" "app-old before is taken to be app-new after"
	stacks other.pb.gz "$(jq -r .event out.json)" <<<'9|unrelated'
	run -0 pmutool report --diff other.pb.gz new.pb.gz
	lacks "$output" "is taken to be"
}

@test "sides from different back ends, rates or stacks get a warning" {
	needs_perf_events
	pmutool ebb-run --backend timer -F 100 -o timer.pb.gz split 0.1
	pmutool ebb-run --backend perf -e cpu-clock -F 4000 -g -o perf.pb.gz split 0.1
	run -0 pmutool report --diff timer.pb.gz perf.pb.gz
	contains "$output" "measured differently: the back end is timer before and perf after" \
		"the sampling period is" "only after has call stacks"
	run -0 pmutool report --diff perf.pb.gz perf.pb.gz
	lacks "$output" "measured differently"
}

@test "an event with other modifiers is compared with a warning, and never merged" {
	stacks user.pb.gz cpu-clock:u <<<'5|main'
	stacks all.pb.gz cpu-clock <<<'9|main'
	run -0 pmutool report --diff user.pb.gz all.pb.gz
	contains "$output" "measured differently" "cpu-clock:u (nanoseconds) before, but"
	run -2 pmutool report user.pb.gz all.pb.gz
	stacks switch.pb.gz sched:sched_switch <<<'5|main'
	stacks wakeup.pb.gz sched:sched_wakeup <<<'5|main'
	run -2 pmutool report --diff switch.pb.gz wakeup.pb.gz
}

@test "a merger compared with a single profile gets a warning, as does an empty side" {
	runs rank 10 10
	pmutool report rank.* -o all.pb.gz
	run -0 pmutool report --diff all.pb.gz rank.0.pb.gz
	contains "$output" "the sum of 2 profiles before, and of 1 after"
	stacks empty.pb.gz </dev/null
	run -0 pmutool report --diff rank.0.pb.gz empty.pb.gz
	contains "$output" "there are no samples after"
}

@test "a comparison's bad options say what to do" {
	runs a 1 2 3
	local case
	for case in "--diff a.0.pb.gz a.1.pb.gz a.2.pb.gz:BEFORE... --after AFTER..." \
		"--diff --after a.0.pb.gz:each side" "--diff a.0.pb.gz --after:each side" \
		"--diff a.0.pb.gz --after a.1.pb.gz --after a.2.pb.gz:once" \
		"a.0.pb.gz --after a.1.pb.gz:only for --diff" "a.0.pb.gz --fail-above 5:only for --diff" \
		"--fail-above -1:0 or more" "--fail-above nan:0 or more" "--fail-above 2,5:such as 2.5"; do
		# shellcheck disable=SC2086 # It is a list.
		run -2 pmutool report ${case%%:*}
		contains "$output" "${case#*:}"
	done
}
