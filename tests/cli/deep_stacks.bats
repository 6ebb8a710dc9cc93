#!/usr/bin/env bats
# Stacks that are longer than the copy in a sample.
load record
load ../support/depths.sh

deep() {
	pmutool record -q -g -o deep.folded "$@"
}

@test "the timer's stacks are whole up to 1 MiB, in one frame or in thousands" {
	for shape in '1 1040000' '3000 256 thread'; do
		# shellcheck disable=SC2086 # It is a list.
		deep --backend timer -F 100 depths 0.5 $shape
		judge_depths "${shape%% *}" 99
	done
}

# Until the first such sample has been read, which takes up to 20 ms, nobody waits for the next.
@test "so are the kernel's, though the callers change in microseconds" {
	needs_promptness
	for shape in '1 1040000' '3000 256 thread'; do
		# shellcheck disable=SC2086
		deep --backend perf depths 0.5 $shape
		judge_depths "${shape%% *}" 99 40
	done
	launch depths 60 10 100000
	await runs "$TARGET" depths
	deep -p "$TARGET" "$AWAIT_CPU" "$TARGET" 400
	judge_depths 10 99 40
}

@test "a guard page in the middle of a stack does no harm" {
	for bytes in 100 100000; do
		deep --backend timer depths 0.2 1 $bytes guard
		contains "$(cat deep.folded)" ";alternate;left;nest;left_leaf"
	done
}

@test "a sentry that is moved off its CPU invents no stack" {
	needs_promptness
	needs_two_cpus
	read -r first second _ < <(taskset -cp $$ | sed 's/.*: //; s/[-,]/ /g')
	launch taskset -c "$second" depths 60 1 100000
	pmutool record -q -g -F 2000 -p "$TARGET" --timeout 600 -o deep.folded &
	while kill -0 $! 2>/dev/null; do taskset -acp "$first" $! >/dev/null 2>&1 || true; done
	wait $!
	judge_depths 1 0
}

@test "--stack-size is a limit" {
	for backend in timer perf; do
		[[ $backend == timer ]] || needs_perf_events
		deep --backend $backend --stack-size 8192 depths 0.2 100 1000
		equal "$(grep -c '^[^[].*_leaf' deep.folded)" 0
		matches "$(cat deep.folded)" '\[cut off\];(left;|right;)?nest;nest;'
	done
}
