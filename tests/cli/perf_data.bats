#!/usr/bin/env bats
# report on recordings that perf makes here. 'perf script' says what is in them.
load record

setup() {
	PUBLIC=
	cd "$BATS_TEST_TMPDIR" || return
	needs perf
	needs_perf_events
	export PERF_BUILDID_DIR=$PWD/build-ids
}

teardown() {
	end_processes
	[[ -z $PUBLIC ]] || rm -r "$PUBLIC"
}

perf_record() {
	perf record -q --no-bpf-event -N "$@"
}

# Three processes, one of which has threads, and each of which runs a second program.
FAMILY=(sh -c 'calls 40 leaf thread & split 0.05 >/dev/null; wait')

same_as_perf() {
	local samples
	samples=$("$ROOT/tests/support/same-as-perf.sh" "${1:-perf.data}")
	((samples >= 20)) || fail "only $samples samples"
}

report() {
	pmutool report -o out.json "$@"
}

@test "each process has the samples and the weight that perf gives it, at a rate or a period" {
	perf_record -e cpu-clock:u -F 3000 "${FAMILY[@]}"
	same_as_perf
	perf_record -e page-faults:u -F 3000 sh -c 'deeds faults=30000; deeds faults=20000'
	same_as_perf
	perf_record -e page-faults:u -c 3 --sample-cpu --switch-events -s "${FAMILY[@]}"
	same_as_perf
}

@test "several events are columns of one profile, and -e ranks by one" {
	perf_record -e cpu-clock/period=300000/u -e page-faults/period=2/u "${FAMILY[@]}"
	same_as_perf
	report perf.data
	holds '.backend == "perf.data" and .unit == "nanoseconds" and .weight == 300000 * .samples'
	holds '.counters["page-faults/period=2/u"] > 100 and .warnings == []'
	pmutool report perf.data -o saved.pb.gz
	report saved.pb.gz -e page-faults/period=2/u
	holds '.weight == 2 * .samples'
	run -2 pmutool report perf.data -e cycles
	contains "$output" cycles page-faults/period=2/u
}

@test "folded stacks give the weight where samples do not all weigh the same" {
	perf_record -e page-faults:u -F 3000 deeds faults=30000
	equal "$(pmutool report --format folded perf.data | awk '{ all += $NF } END { print all }')" \
		"$(perf script -F period | awk '{ all += $1 } END { print all }')"
	pmutool record -q -e cpu-clock:u,page-faults:u -o group.pb.gz deeds faults=30000
	equal "$(pmutool report --format folded -e page-faults group.pb.gz | awk '{ all += $NF } END { print all }')" \
		"$(pmutool report -j -e page-faults group.pb.gz | jq .weight)"
}

@test "recordings of the same events merge, though one has no sample of the first" {
	perf_record -e page-faults/period=5000/u -e cpu-clock/period=200000/u -o none.data split 0.05
	perf_record -e page-faults/period=5000/u -e cpu-clock/period=200000/u -o some.data deeds faults=30000
	report none.data
	holds '.unit == "nanoseconds" and .samples > 100 and .weight == 200000 * .samples'
	report none.data some.data -e page-faults/period=5000/u
	holds ".samples > 0 and .samples == $(perf script -i some.data -F event | grep -c page-faults)"
}

@test "of more events than fit, each can be chosen, and a wrong name gets the likely ones" {
	perf_record -e "$(seq -f 'page-faults/period=%g/u' -s , 1 130)" deeds faults=500
	for period in 1 130; do
		report perf.data -e "page-faults/period=$period/u"
		holds ".samples > 0 and .samples == $(perf script -i perf.data -F event | grep -c "period=$period/")"
	done
	run -2 pmutool report perf.data -e period=130
	contains "$output" "no event 'period=130'" "name one of: page-faults/period=130/u"
}

@test "each of twenty events has perf's samples" {
	perf_record -e "$(seq -f 'page-faults/period=%g/u' -s , 1 20)" deeds faults=500
	same_as_perf
}

@test "a new thread or process has the name of the thread that made it" {
	perf_record -e cpu-clock:u -c 200000 lives heirs
	report perf.data --sort thread
	equal "$(jq -r '.threads[] | select(.self > 20) | "\(.tid) \(.name)"' out.json | sort)" \
		"$(perf script -F comm,tid | sort | uniq -c | awk '$1 > 20 { print $3, $2 }' | sort)"
	holds '[.threads[] | select(.self > 20).name] | sort == ["lives", "pool", "pool"]'
}

@test "a report never replaces the recording that it is made from" {
	perf_record -e cpu-clock:u split 0.02
	cp perf.data copy
	run -2 pmutool report perf.data -o ./perf.data
	contains "$output" "would replace perf.data"
	cmp perf.data copy
}

@test "a group that is read at each sample gives each member's count" {
	perf_record -e '{cpu-clock,task-clock}:Su' -c 200000 split 0.1
	same_as_perf
}

@test "a pipe, a compressed file and a gzipped one give what the plain file does" {
	# From a pipe, root opens only what everyone may read, and the checkout may be private.
	PUBLIC=$(mktemp -d /tmp/pmutool-test.XXXXXX)
	install -m 755 "$TEST_BIN"/{calls,libcalls.so,split} "$PUBLIC"
	chmod 755 "$PUBLIC"
	local PATH=$PUBLIC:$PATH
	perf_record -e cpu-clock:u -g -o - "${FAMILY[@]}" | tee piped.data | pmutool report -j - >piped.json
	same_as_perf piped.data
	report piped.data
	equal "$(jq -c .functions piped.json)" "$(jq -c .functions out.json)"
	gzip -k piped.data
	equal "$(pmutool report -j piped.data.gz | jq -c .functions)" "$(jq -c .functions out.json)"
	perf_record -z -m 4 -e cpu-clock:u -g "${FAMILY[@]}"
	same_as_perf
	report perf.data
	equal "$(pmutool report -j <(cat perf.data) | jq -c .functions)" "$(jq -c .functions out.json)"
}

@test "copied stacks are unwound, and functions have perf's own counts" {
	perf_record -e cpu-clock:u -F 2000 --call-graph dwarf calls 100 leaf recursive library realigned
	same_as_perf
	pmutool report --no-inline -o out.folded perf.data
	"$ROOT/tests/programs/calls-check" out.folded long_leaf library_leaf callback middle realigned
	report perf.data
	for name in long_leaf library_leaf callback; do
		equal "$(jq --arg name $name '.functions[] | select(.name == $name).self' out.json)" \
			"$(perf script -G -F ip,sym | grep -cw $name)"
	done
}

@test "call chains are the ones that perf shows" {
	cc -O0 -g -I"$ROOT" -o framed "$ROOT/tests/programs/split.c"
	perf_record -e cpu-clock:u -F 2000 -g ./framed 0.1
	equal "$(pmutool report --format folded --no-inline perf.data | sed -n 's/.*;main;heavy //p')" \
		"$(perf script -F ip,sym | awk -v RS= '$2 == "heavy" && $4 == "main" { n++ } END { print n }')"
}

@test "CPUs are the ones that perf shows, and each data address has a name" {
	perf_record -e page-faults:u -c 1 -d --sample-cpu deeds faults=200
	report perf.data --sort cpu
	equal "$(jq -r '.cpus[] | "\(.self) \(.cpu)"' out.json | sort)" \
		"$(perf script -F cpu | tr -d '[]' | sort | uniq -c | awk '{ print $1, $2 + 0 }' | sort)"
	report perf.data --sort data
	equal "$(jq '[.data[] | select(.name != "[unknown]").self] | add' out.json)" "$(perf script -F addr | wc -l)"
}

@test "recordings merge, compare and keep their times like any profile" {
	perf_record -e cpu-clock:u -c 200000 -o a.data split 0.05
	perf_record -e cpu-clock:u -c 200000 -o b.data split 0.15
	report a.data b.data
	holds ".profiles == 2 and .samples == $(for f in a b; do perf script -i $f.data; done | wc -l)"
	run -1 pmutool report --diff a.data b.data --fail-above 50
	contains "$output" heavy
	report b.data --timeline
	holds '([.timeline.threads[].weights[]] | add) == .weight'
}

@test "a program that was built again since is not named from the new file" {
	cp "$TEST_BIN/split" app
	perf_record -e cpu-clock:u ./app 0.05
	cp "$TEST_BIN/hotspot" app
	report perf.data
	matches "$(hottest out.json)" '^app app\+0x'
	contains "$(warnings)" "$PWD/app"
	mkdir old && cp "$TEST_BIN/split" old/app
	report perf.data --symfs old
	equal "$(hottest out.json)" "app heavy"
}

@test "a file that is cut anywhere gives its first samples and a warning, or says what is wrong" {
	local size whole cut samples=0 partial=0
	perf_record -e cpu-clock:u -c 100000 -g split 0.1
	size=$(stat -c %s perf.data) whole=$(perf script -G | wc -l)
	for cut in 9 16 50 104 200 $(seq 1001 $((size / 12)) $((size - 1))) $((size - 1)); do
		head -c "$cut" perf.data >cut.data
		run pmutool report -o out.json cut.data
		if ((status)); then
			((status == 2 && cut <= 1001)) || fail "at $cut: status $status: $output"
			contains "$output" cut.data
			continue
		fi
		holds ".samples >= $samples and .samples <= $whole"
		matches "$(warnings)" "cut short|end of the file"
		samples=$(jq .samples out.json)
		((samples == 0 || samples == whole)) || partial=$((partial + 1))
	done
	((partial >= 8))
	equal "$samples" "$whole"
}

@test "damage in the middle leaves the samples before it, with a warning" {
	perf_record -e cpu-clock:u -c 100000 split 0.2
	dd if=/dev/zero of=perf.data bs=256 count=1 seek=100 conv=notrunc status=none
	report perf.data
	# Each takes 32 bytes, and other records come first.
	holds '.samples > 600 and .samples < 800'
	contains "$(warnings)" damaged
}

is_large() {
	[[ -n $(find . -name perf.data -size +60k) ]]
}

@test "what a killed perf left is read" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	launch perf record -q --no-bpf-event -N -e cpu-clock:u -c 100000 -m 4 sh -c 'echo $$ >pid; exec split 2'
	await is_large
	STARTED+=("$(<pid)")
	kill -KILL "$TARGET"
	report perf.data
	holds '.samples > 1000'
	equal "$(hottest out.json)" "split heavy"
	contains "$(warnings)" "did not finish"
	lacks "$(warnings)" "not the kernel that runs here"
}

@test "perf's other kinds of file are refused with the next step" {
	perf stat record -o stat.data -e page-faults:u true 2>/dev/null
	perf stat record -o - -e page-faults:u true 2>/dev/null >stat.stream
	for file in stat.data stat.stream; do
		run -2 pmutool report $file
		contains "$output" "perf stat"
	done
	perf_record -e cpu-clock:u --threads -o folder split 0.02
	run -2 pmutool report folder/data
	contains "$output" --threads
}

@test "recordings from an emulated POWER9 give perf's samples here" {
	for file in "$ROOT"/tests/fuzz/corpus/perf-data/*; do
		"$ROOT/tests/support/same-as-perf.sh" "$file"
	done
}
