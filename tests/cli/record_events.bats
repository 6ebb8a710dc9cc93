#!/usr/bin/env bats
# Several events in one profile, the data that they touch, and the causes of missing time.
load record

# faults_in NAME: of poke(), by the rows of data.
faults_in() {
	jq "[.rows[] | select(.data == \"$1\" and .name == \"poke\").self_weight] | add" out.json
}

has_places() {
	equal "$(for place in grid table '[heap]' '[anon]' mapped.bin; do faults_in "$place"; done | xargs)" \
		'24 12 28 200 100'
	near "$(faults_in '[stack]')" 48 2
}

@test "each event goes to the function that caused it, however short that is" {
	needs_perf_events
	record -e cpu-clock,page-faults faults turns
	holds '(.functions[] | select(.name == "poke").counters["page-faults"]) > 0.97 * .counters["page-faults"]'
	near "$(jq '.counters["page-faults"]' out.json)" 64000 1500
	holds '.functions[] | select(.name == "afterwards") | .self > 20 and .counters["page-faults"] == 0'
}

@test "at a frequency, the weights come to no more than was counted, in each part of a run too" {
	needs_perf_events
	pmutool record -q -e page-faults:u,minor-faults:u --switch-output 100ms -o part.pb.gz faults turns
	pmutool report -o out.json part.*.pb.gz
	holds '.profiles > 1 and .weight > 63700 and .weight < 64200 and .events[1].covered > 0.97'
}

@test "a group with :S is read at the samples of its first event" {
	needs_kernel events inherited-reads
	record -e '{cpu-clock,page-faults}:S' faults turns
	near "$(jq '.counters["page-faults"]' out.json)" 64000 1500
	holds '.functions[] | select(.name == "afterwards").counters["page-faults"] > 1000'
}

@test "a metric's events are sampled, and each function has its value" {
	needs_perf_events
	record -c 1 --metric 'minor=minor-faults / page-faults' -e page-faults faults turns
	holds '.functions[] | select(.name == "poke") | .self == 64000 and .metrics.minor.value == 1'
}

# faults_of COMM: its figure for the metric f, as "value low high".
faults_of() {
	jq -r ".commands[] | select(.name == \"$1\").metrics.f | \"\(.value) \(.low) \(.high)\"" out.json
}

@test "what short processes counted and never sampled is not charged to a long one" {
	needs_perf_events
	local value low high
	# shellcheck disable=SC2016 # A script.
	record -e cpu-clock,page-faults/period=200/ --metric f=page-faults \
		sh -c 'for i in $(seq 400); do /bin/true; done; faults turns'
	read -r value low high < <(faults_of faults)
	near "$value" 64000 800
	holds "$low < 64100 and $high > 64100 and .metrics.f.value > 74000"
	read -r value low high < <(faults_of true)
	holds "$value < 2000 and $high > .metrics.f.value - 66000"
}

@test "an event with no sample is bounded by its period, in a perf.data too" {
	needs_perf_events
	record -e cpu-clock,page-faults/period=100000/ --metric f=page-faults faults turns
	holds '.metrics.f | .value == 0 and .high > 64000'
	perf record -q --no-bpf-event -B -N -o perf.data -e cpu-clock,page-faults/period=100000/ faults turns
	pmutool report --metric f=page-faults -o out.json perf.data
	holds '.metrics.f | .value == 0 and .high > 64000'
}

@test "a quiet part of a run does not take an event's figure from the whole" {
	needs_perf_events
	pmutool record -q --metric f=page-faults --switch-output 100ms -o part.pb.gz \
		awk 'BEGIN { for (i = 0; i < 1e6; i++) a[i]; for (i = 0; i < 2e7; i++) if (i % 1e6 == 0) b[i] = sprintf("%5000s", i) }'
	pmutool report -o out.json part.*.pb.gz
	holds '.profiles > 3 and .metrics.f.value > 5000'
}

@test "rows of data are ranked by the event that has addresses, whichever leads" {
	needs_perf_events
	pmutool record -q -d --all-user -e cpu-clock,page-faults/period=1/ --metric f=page-faults -o data.pb.gz \
		faults places
	pmutool report --top 2 -o out.json data.pb.gz
	holds '(.data_event | startswith("page-faults")) and [.data[].name] == ["[anon]", "mapped.bin"]'
	holds '.data[1].self == 100'
	pmutool report --sort data -e page-faults -o out.json data.pb.gz
	holds '.data[1].self == 100'
	run -0 pmutool report --sort data -e f data.pb.gz
	matches "$output" 'Owns.* 100(±|\+-)[0-9]+ +mapped.bin'
}

@test "metrics that cannot be measured are refused before the command starts" {
	run -125 pmutool record -M nonesuch touch ran
	contains "$output" nonesuch
	run -125 pmutool record --metric 'x=nonesuch/cpu-clock' touch ran
	contains "$output" "metric x" nonesuch
	run -125 pmutool record --sysroot "$FIXTURES/centriq" -M l2_barrier_rate touch ran
	contains "$output" "cannot measure"
	[[ ! -e ran ]]
}

@test "-d names the variables and mappings that page faults touch" {
	needs_perf_events
	record -d -e page-faults:u -c 1 --sort data,function faults places
	has_places
	holds '.data[0] | .name == "[anon]" and .address == null'
	holds '.data[] | select(.name == "grid") | .self == 24 and .module == "faults"'
	holds '.data[] | select(.name == "mapped.bin").path | endswith("/mapped.bin")'
}

@test "so it does in a process that was running before" {
	needs_perf_events
	launch faults places wait
	await test -e ready
	record -d -e page-faults:u -c 1 --sort data,function -p "$TARGET" sh -c 'touch go; sleep 0.3'
	has_places
}

@test "and in perf's recording" {
	needs_perf_events
	needs perf
	perf record -q -d -e page-faults:u -c 1 -o perf.data faults places
	pmutool report --sort data,function -o out.json perf.data
	has_places
}

@test "a watchpoint's samples have its variable, and the report follows the event that has data" {
	needs_kernel events breakpoints
	pmutool record -q -d -e "cpu-clock/period=100000/,mem:$(faults address)/8:w:u" -c 1 -o p.pb.gz faults places
	pmutool report --sort data -o out.json p.pb.gz
	holds '[.data[] | [.name, .self]] == [["watched", 500]]'
	holds '.data[0].counters | [.[]] == [null]'
	run -0 pmutool report p.pb.gz
	contains "$output" "--sort data shows which data mem:"
	run -0 pmutool report -e "mem:$(faults address)" p.pb.gz
	matches "$output" 'Data.* watched +[a-z]+'
}

@test "-d says when no event gave an address" {
	needs_perf_events
	record -d -e cpu-clock split 0.02
	contains "$(warnings)" "no sample had a data address" page-faults
}

@test "a rate that is chosen to miss a 10 ms cycle is not moved onto it" {
	needs_perf_events
	record -e cpu-clock -F 101 faults cycle
	near "$(share in_parent in_child)" 50 12
}

@test "--sort region takes a back end that sees regions, or says that it has not" {
	pmutool ebb-run --sort region -o out.json split 0.02
	holds '.backend != "perf"'
	pmutool ebb-run --sort region -e cpu-clock -o out.json split 0.02
	holds '.backend != "perf"'
	needs_perf_events
	record --sort region --backend perf split 0.02
	contains "$(warnings)" "sees no regions"
}

@test "the time of short processes is sampled, or its cause is named" {
	needs_kernel events kernel
	for how in -g --wall '--backend timer'; do
		# shellcheck disable=SC2086,SC2016 # A list, and a script.
		record $how sh -c 'for i in $(seq 300); do /bin/true; done'
		lacks "$(warnings)" "does not know"
	done
	# shellcheck disable=SC2016 # A script.
	record -e cpu-clock -F 100 sh -c 'for i in $(seq 300); do /bin/true; done'
	matches "$(warnings)" 'not sampled: [5-9][0-9]% in threads that ended before their next sample'
	holds '.events[0].covered < 0.5'
}
