#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
load stat

# shared FILTER: of the page faults in the region of that name.
shared() {
	rows "select(.region == \"shared\" and .event == \"page-faults\") | $1"
}

# rate_is_right SCENARIO THREADS: the program's own record of its calls is the truth.
rate_is_right() {
	run -0 --separate-stderr count --regions -e page-faults --metric 'rate=page\-faults/duration_time' crowd "$@"
	near "$(shared ".elapsed / $output")" 1 0.05
}

@test "a region's rate is over the time in which any thread was inside" {
	for threads in 1 4 64; do
		rate_is_right faults $threads
		near "$(rows "select(.region == \"shared\" and .metric) | .\"metric-value\" / (100 * $threads / $output)")" 1 0.05
		equal "$(shared '.threads, .calls, .status, has("elapsed-estimated")')" "$threads $((2 * threads)) counted false"
		equal "$(shared ".seconds >= 0.08 * $threads")" true
	done
}

@test "short calls are all logged at first, and then sampled, which is said" {
	CALLS=1000 rate_is_right blinks 4
	equal "$(shared 'has("elapsed-estimated")')" false
	CALLS=7000 rate_is_right blinks 4
	equal "$(shared '."elapsed-estimated"')" true
	equal "$(rows 'select(.region == "shared" and .metric).status')" estimated
	contains "$stderr" "region 'shared'" 'estimated from a sample'
	CALLS=5000 rate_is_right blinks 1
	equal "$(shared '.elapsed == .seconds, has("elapsed-estimated")')" 'true false'
}

@test "a thread is not inside while it is paused" {
	count --regions -e page-faults crowd paused 2
	near "$(shared '.elapsed / .seconds')" 1 0.001
	equal "$(shared '.threads, .seconds > 0.08')" '2 true'
}

@test "a region shows the least, mean and most of its threads" {
	count --regions -r 2 -e page-faults crowd uneven 3
	equal "$(shared '.threads, .least, .mean, .most, ."seconds-least" < ."seconds-most"')" '3 1000 2000 3000 true'
	run -0 pmutool stat --regions -e page-faults --save saved crowd uneven 3
	matches "$output" $'region +calls +time +threads +elapsed +page-faults\n' $'\n +page-faults +1000 +2000 +3000 +1.50\n'
	pmutool report -j saved >rows
	equal "$(rows '.rows[] | select(.region == "shared").name')" 'calls time elapsed page-faults'
	run -0 pmutool stat --regions -e page-faults crowd uneven 1
	lacks "$output" ' threads ' least
}

@test "the rounds of --exact each measure the calls and threads anew" {
	needs_breakpoints
	count --regions --exact -e "$(printf 'mem:0x10%s0,' 1 2 3 4 5)page-faults" crowd uneven 3
	equal "$(shared '.calls, .threads, .raw, .most')" '3 3 6000 3000'
}

@test "other threads that were busy meanwhile are said to be left out" {
	run -0 count --regions -e page-faults crowd strangers 2
	equal "${#lines[@]}" 1
	contains "$output" "region 'beside busy threads': other threads were busy meanwhile, and are left out"
}

@test "--per-thread works on a command" {
	run -0 count --per-thread -e page-faults,task-clock taskset -c 0 crowd uneven 3
	equal "$output" ''
	equal "$(jq -r 'select(.event == "page-faults") | "\(.thread | sub("-[0-9]+$"; "")):\(.raw / 1000 | floor)"' rows | paste -sd,)" \
		'crowd:0,worker 0:1,worker 1:2,worker 2:3'
	equal "$(rows '.region // empty')" ''
	run -125 pmutool stat --per-thread split-static 0
	contains "$output" 'statically linked' 'count its threads with -p'
}

# Each worker as NAME:THOUSANDS:STATUS.
workers() {
	jq -r 'select(.thread | startswith("worker")) | "\(.thread | sub("-[0-9]+$"; "")):\(.raw / 1000 | floor):\(.status)"' rows | paste -sd,
}

@test "threads keep their counts and names at an exit, a time-out or a crash" {
	END="exit" count --per-thread -e page-faults crowd waiting 2
	equal "$(workers)" 'worker 0:1:counted,worker 1:2:counted'
	run -0 count --per-thread -e page-faults --timeout 500 crowd waiting 2
	equal "$(workers)" 'worker 0:1:counted,worker 1:2:counted'
	END=crash run -137 count --per-thread -e page-faults crowd waiting 2
	equal "$(workers)" 'worker 0:1:partial,worker 1:2:partial'
	count --per-thread -i -e page-faults crowd uneven 1
	matches "$(rows .thread)" '^crowd-[0-9]+$'
}

@test "the last interval has the regions that are still open" {
	run -0 count --regions -I 100 --interval-count 2 -e page-faults crowd steady 2
	equal "$(shared '.raw > 0')" 'true true'
}

@test "the gate does not compare a rate with one that was over the threads' summed time" {
	pmutool stat --quiet --regions -r 2 --metric 'rate=page\-faults/duration_time' --save new crowd uneven 2
	jq -c 'del(.threads)' new >old
	run -2 pmutool report --diff old new --fail-above 5
	contains "$output" "summed the times of a region's threads, and so not compared: rate in "
	run -0 pmutool report --diff new new --fail-above 5
}

@test "with -I a call is counted as it goes on, and the intervals add up" {
	count --regions -I 100 --summary -e page-faults crowd steady 4
	local each='[.[] | select(.region == "shared" and .interval)]'
	equal "$(jq -s "$each | map(select(.raw > 0)) | length >= 4" rows)" true
	equal "$(jq -sc "$each | [(map(.raw) | add), (map(.calls) | add), .[1].threads]" rows)" \
		"$(jq -c 'select(.region == "shared" and (.interval | not)) | [.raw, 4, 4]' rows)"
	near "$(shared 'select(.interval | not).raw')" 2000 8
	near "$(jq -s "$each | .[2].elapsed / (.[2].interval - .[1].interval)" rows)" 1 0.25
	near "$(jq -s "($each | map(.elapsed) | add) / (map(select(.region == \"shared\")) | last.elapsed)" rows)" 1 0.001
	run -0 pmutool stat --regions -I 100 -e page-faults crowd steady 1
	matches "$output" $'\n +0\\.[0-9]+ +shared +0 +[0-9.]+ ms +[0-9]+\n'
}

@test "so is each thread, and a pause is still left out" {
	count --per-thread -I 100 -e page-faults crowd steady 2
	equal "$(jq -sc 'group_by(.thread) | map(map(select(.raw >= 50)) | length >= 4)' rows)" '[false,true,true]'
	count -I 10 -e page-faults regions paused
	equal "$(jq -s 'map(.raw) | add < 2500' rows)" true
}
