#!/usr/bin/env bats
# A run of any length: --switch-output, and the bound on memory.
load record

parts_at_least() {
	(($(find . -name 'out.*.pb.gz' | wc -l) >= $1))
}

@test "the parts of a run hold each of its samples once" {
	needs_perf_events
	record -e page-faults:u -c 1 deeds faults=1
	local start
	start=$(jq '[.functions[] | select(.name == "faults").self] | add' out.json)
	# shellcheck disable=SC2016 # The inner shell expands it.
	timeout 60 pmutool record -q -e page-faults:u -c 1 --switch-output 100ms -o out.pb.gz sh -c '
		for i in 1 2 3 4 5; do
			deeds faults=1001
			until [ "$(ls | grep -c "^out.*gz$")" -ge $i ]; do sleep 0.03; done
		done'
	parts_at_least 6
	pmutool report out.*.pb.gz -o out.json
	near "$(jq '.functions[] | select(.name == "faults").self' out.json)" $((5 * (1000 + start))) 5
	holds '.lost == 0'
}

@test "each part is whole as soon as it has its name, and has its own time" {
	launch_lives pair
	launch pmutool record -q -g --switch-output 200ms -p "${STARTED[0]}" -o out.pb.gz
	await parts_at_least 3
	kill -KILL "$TARGET"
	for part in $(find . -name 'out.*.pb.gz' | sort | head -n 3); do
		matches "$part" '/out\.[0-9]{16}\.pb\.gz$'
		pmutool report "$part" -o out.json
		holds '.samples > 0 and .duration_ns > 1e8 and .duration_ns < 1e10'
		holds '[.functions[].name] | index("in_parent") and index("in_thread")'
	done
	kill -0 "${STARTED[0]}"
}

@test "the agent's samples are saved in parts too, and the status is the command's" {
	run -3 pmutool record -q --backend timer --switch-output 150ms -o out.pb.gz sh -c 'split 0.6; exit 3'
	parts_at_least 2
	pmutool report out.*.pb.gz -o out.json
	near "$(jq .weight out.json)" 6e8 1e8
	near "$(share heavy light)" 75 12
	lacks "$(warnings)" "does not know"
}

@test "a part that ends just after the one before has a name of its own" {
	for _ in 1 2 3 4 5; do
		pmutool record -q --switch-output 100ms --timeout 103 -o out.pb.gz sleep 1
		pmutool report out.*.pb.gz -o out.json
		holds '.duration_ns >= 103e6'
		rm out.*.pb.gz
	done
}

holds_gone() {
	[[ -n $(find "/proc/$TARGET/fd" -lname '*/gone*') ]]
}

has_let_go() {
	! holds_gone
}

@test "a program that was deleted is let go once it has ended and its part is saved" {
	needs_perf_events
	cp "$TEST_BIN/split" gone
	# shellcheck disable=SC2016 # The inner shell expands it.
	launch pmutool record -q -e cpu-clock:u --switch-output 100ms -o out.pb.gz \
		sh -c './gone 30 & echo $! $$ >pids; wait; exec sleep 60'
	await holds_gone
	rm gone
	read -r program shell <pids
	kill "$program"
	await has_let_go
	kill "$shell"
	exits_with 143 wait "$TARGET"
	pmutool report out.*.pb.gz -o out.json
	equal "$(hottest out.json)" "gone heavy"
}

@test "a wait that lasts through several parts keeps its stack" {
	needs_kernel events kernel
	launch pmutool record -q --wall --switch-output 100ms -o out.pb.gz sleep 60
	await parts_at_least 4
	kill "$TARGET"
	exits_with 143 wait "$TARGET"
	for part in $(find . -name 'out.*.pb.gz' | sort | sed -n 3,4p); do
		matches "$(pmutool report --format folded "$part")" 'clock_nanosleep.*;\[blocked'
	done
}

@test "a time that cannot be is refused before the command starts" {
	for time in 0 5ms soon -1s; do
		run -125 pmutool record --switch-output "$time" touch ran
		contains "$output" --switch-output
	done
	[[ ! -e ran ]]
}

@test "ever new stacks are thinned under a tight limit, and the functions keep their shares" {
	needs_perf_events
	use_plain_build # ASan cannot start under a limit on address space.
	(ulimit -v 70000 && pmutool record -q -e cpu-clock:u --call-graph fp -F 10000 -o out.pb.gz maze 2)
	pmutool report out.pb.gz -o out.json
	contains "$(warnings)" "too many distinct stacks" "self figures are exact"
	near "$(share heavy light)" 75 3
	holds '.weight > 1.5e9 and ([.functions[].self_weight] | add) == .weight'
	(($(pmutool report --format folded out.pb.gz | wc -l) < $(jq .samples out.json) / 2))
}
