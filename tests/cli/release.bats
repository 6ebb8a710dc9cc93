#!/usr/bin/env bats
# What the releases promised to scripts and programs. Each has a folder in fixtures/release, with its
# headers, the files that it saved, and in promises/ what it answered to these tests. Later releases
# may add to those answers, and never take away.
#
# To add a release, build its commit in TREE with `make all test-programs`, and run
#
#     sudo tests/fixtures/release/save TREE
#     RECORD_PROMISES=1 BUILD=TREE/build bats tests/cli/release.bats
#
# The second line also adds a new test's promises to a release. It never replaces one.
load common

OLD=$FIXTURES/release
mapfile -t RELEASES < <(printf '%s\n' "$OLD"/[0-9]* | sort -V)

# keeps NAME: standard input has every line that any of RELEASES gave. Only the last must have
# answered, since the others may be older than the question.
keeps() {
	local release answer=$BATS_TEST_TMPDIR/answer.$1
	LC_ALL=C sort -u >"$answer"
	for release in "${RELEASES[@]}"; do
		if [[ ! -s $release/promises/$1 ]]; then
			[[ -n ${RECORD_PROMISES-} && $(pmutool --version) == *" ${release##*/}" ]] || continue
			install -D -m 644 "$answer" "$release/promises/$1"
		fi
		equal "$(LC_ALL=C comm -23 "$release/promises/$1" "$answer")" '' ||
			fail "${release##*/} promised those lines in $1" || return
	done
	[[ -s $release/promises/$1 ]] || fail "${release##*/} has no promises for $1"
}

# each GLOB FUNCTION: calls it with every such file of every release, and with the file's name less
# its folder and ending. Meanwhile RELEASES is the file's own.
each() {
	local file release name files RELEASES
	mapfile -t files < <(compgen -G "$OLD/[0-9]*/$1")
	((${#files[@]})) || fail "no release has $1" || return
	for file in "${files[@]}"; do
		release=${file#"$OLD"/} name=${file##*/}
		RELEASES=("$OLD/${release%%/*}")
		cd "$(mktemp -d -p "$BATS_TEST_TMPDIR")" || return
		"$2" "$file" "${name%%.*}"
	done
}

# keys COMMAND...: the path and type of each value in its JSON, as "pmus[].type number".
keys() {
	{ "$@" || true; } | jq -r 'paths(type != "null") as $path | getpath($path) as $value |
		"\($path | map(if type == "number" then "[]" else ".\(.)" end) | add) \($value | type)"'
}

# stat_keys OPTION...: the keys of its JSON lines, after the first option.
stat_keys() {
	keys pmutool stat -j --log-fd 1 "$@" | sed "s|^|$1 |"
}

# stat_fields OPTION...: each CSV line with its measured numbers masked, after the first option.
stat_fields() {
	pmutool stat -x, --log-fd 1 "$@" |
		sed -E -e 's/[0-9]+/N/g; s/ +N/N/; s|,[KMG]/sec|,/sec|' -e "s|^|$1 |"
}

# no_warnings: whether a run has any depends on the machine, and is no promise.
no_warnings() {
	grep -v '\.warnings\[\] '
}

# made_up_machine: its metrics are of software events, so they count anywhere.
made_up_machine() {
	make_pmu tree cpu 4 format/{event=config:0-7,umask=config:8-15,edge=config:18,inv=config:23} \
		format/{cmask=config:24-31,offcore_rsp=config1:0-63}
	make_pmu tree hv_24x7 1 cpumask=0 format/{event=config:0-7,chip=config1:0-7} \
		'events/clock=event=0,chip=?' interface/{sockets=1,chipspersocket=2,coresperchip=1}
	make_pmu tree box 1 cpumask=0 events/level{=config=2,.snapshot=1,.unit=pages,.scale=2,.per-pkg=1}
	put tree/proc/cpuinfo $'processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 240\nstepping\t: 0'
	cp -R "$FIXTURES/tables" "$OLD/metrics.json" .
	mv metrics.json tables/x86/tiny
	export PMUTOOL_SYSROOT=tree PMUTOOL_TABLES=tables
}

# build_app FOLDER: against the header that is there.
build_app() {
	cc -O1 -g -pthread -I"$1" -o app "$OLD/app.c"
}

@test "every option is still there, and takes a value if it did" {
	local command
	for command in list stat conflicts cpumask record top ebb-run report; do
		# An option whose value is optional may also stand alone.
		pmutool "$command" --usage | tr '\n' ' ' | grep -oE '\[-[^] =[]+(\[?=| )?' | cut -c 2- |
			sed -E -e 's/(.*)\[=/\1\n\1=/; s/ $/=/' \
				-e '/^-[^-=]+$/ { s/^-//; s/./-&\n/g; s/\n$// }' | sed "s/^/$command /"
	done | keeps options
}

opens_tree() {
	tar -xzf "$1"
	# A build may lack the vendors' tables, so this takes some that do not know the machine.
	keys pmutool list -j --sysroot captured --tables "$FIXTURES/tables" | no_warnings |
		grep -vE '^\.(notes\.|vendor\[)' | keeps list.keys
	keys pmutool cpumask -j --sysroot captured | keeps cpumask.keys
	keys pmutool conflicts -j --sysroot captured dcache-ops,ldrex,tlbi,cycles | keeps conflicts.keys
	pmutool list --sysroot captured --names 'l2cache*' | keeps captured.names
	pmutool cpumask -j --sysroot captured l2cache_0 | jq -c '.pmus[].domains[] | [.owner, .cpus]' |
		keeps captured.domains
}

@test "list, cpumask and conflicts keep their JSON keys, on the trees that the releases captured" {
	each captured.tar.gz opens_tree
	keys pmutool conflicts -j --model power9 r100f6,r100f8,r200f2 | keeps conflicts-power.keys
}

@test "list and conflicts keep the keys of vendors' events, metrics and models" {
	made_up_machine
	keys pmutool list -j | grep -E '^\.(vendor|pmus\[\]\.events)' | keeps list-vendor.keys
	keys pmutool list -j --metrics '*' | no_warnings | keeps list-metrics.keys
	keys pmutool list -j --models | no_warnings | keeps list-models.keys
	keys pmutool conflicts -j -M Paging,busy | grep '^\.metrics' | keeps conflicts-metrics.keys
}

@test "stat keeps its JSON keys and CSV fields" {
	needs_kernel kernel
	local form events=(-e 'task-clock,faults' --metric 'half=faults/2')
	for form in keys fields; do
		{
			"stat_$form" "${events[@]}" true
			"stat_$form" -r 2 "${events[@]}" true
			"stat_$form" -I 5000 --summary "${events[@]}" true
		} | keeps "stat.$form"
	done
}

@test "stat keeps the keys and fields of CPUs and cgroups" {
	needs_kernel cpus cgroups
	local form option
	for form in keys fields; do
		{
			for option in -A --per-{core,cluster,die,socket,node}; do
				"stat_$form" "$option" -a -e cpu-clock true
			done
			"stat_$form" -a -e cpu-clock -G / true
		} | keeps "stat-places.$form"
	done
}

@test "stat keeps the keys and fields of named metrics, and of the top-down tree" {
	needs_kernel kernel
	made_up_machine
	local form
	for form in keys fields; do
		{
			"stat_$form" -M Paging true
			"stat_$form" --td-level 2 true
		} | keeps "stat-metrics.$form"
	done
	pmutool stat -j --log-fd 1 --td-level 2 -M Paging true | jq -c 'select(.metric) |
		{metric, status, level, parent, "metric-value", "over-threshold"} | (.. | numbers) += 0' |
		keeps stat-metrics.figures
}

@test "stat keeps the keys of shared PMUs, chips and threads" {
	needs_kernel cpus
	made_up_machine
	{
		stat_keys -e box/level/ true
		stat_keys -M busy -a true
		stat_keys --per-thread -p $$ -e faults true | grep -v reason # Only if it slept throughout.
	} | keeps stat-shared.keys
}

@test "stat keeps the keys and fields of regions" {
	needs_kernel kernel
	build_app "$ROOT/lib/agent"
	local events=(-e faults --metric half=faults/2)
	{
		stat_keys --regions "${events[@]}" ./app 1
		stat_keys --per-thread --regions "${events[@]}" ./app 1
	} | keeps stat-regions.keys
	stat_fields --regions "${events[@]}" ./app 1 | sed 's/,too short$/,/' | keeps stat-regions.fields
}

@test "stat keeps the keys of functions, and of --vs" {
	needs_kernel kernel
	build_app "$ROOT/lib/agent"
	stat_keys --function heavy -e faults ./app 1 | keeps stat-functions.keys
	stat_keys --vs true -r 3 -e faults true | no_warnings | keeps stat-versus.keys
}

@test "stat --save keeps its keys, and the meaning of %h and %r" {
	needs_kernel kernel
	OMPI_COMM_WORLD_RANK=3 pmutool stat --save %h.%r.json -r 2 -e task-clock,faults --metric half=faults/2 true
	keys cat "$(uname -n).3.json" | keeps stat-save.keys
}

@test "Prometheus keeps its names, types and labels" {
	needs_kernel cpus cgroups
	build_app "$ROOT/lib/agent"
	pmutool stat --prometheus regions.prom --regions -e faults --metric half=faults/2 ./app 1
	pmutool stat --prometheus cgroups.prom -a -e cpu-clock -G / true
	pmutool stat --prometheus sockets.prom -a --per-socket -e cpu-clock true
	made_up_machine
	pmutool stat --prometheus cpus.prom -a -A -e cpu-clock,box/level/ -M one true
	jq -Rr 'select(startswith("# TYPE ")), (select(test("^[a-z]")) |
		match("^\\w+").string as $name | $name, "\($name) \(scan("[{,](\\w+)=\"")[0])")' ./*.prom |
		keeps prometheus.names
}

keeps_report_keys() {
	keys pmutool report -j --sort line "$1" | keeps "$2.keys"
	keys pmutool report -j --diff "$1" "$1" | no_warnings | keeps "$2-diff.keys"
}

@test "profiles keep their JSON keys" {
	each '*.pb.gz' keeps_report_keys
	keys pmutool report -j "$FIXTURES/profiles/format-1.pb.gz" | keeps report-counters.keys
	local command
	for command in ebb-run record; do
		pmutool $command --backend timer -g -o now.json split 0.1
		keys cat now.json | grep -E '^(\.[a-z_]+|\.functions\[\]\.(name|self.*|total.*)) ' |
			keeps $command.keys
	done
}

@test "an annotation keeps its JSON keys" {
	needs objdump
	build_app "$ROOT/lib/agent"
	pmutool record --backend timer -g ./app 50
	{
		keys pmutool report -j --annotate heavy
		keys pmutool report -j --annotate main
	} | grep '^\.annotation' | grep -vF 'notes[]' | keeps annotation.keys
}

@test "record --wall counts and marks a wait" {
	needs_kernel kernel
	pmutool record --wall -o waits.pb.gz sleep 0.05
	equal "$(pmutool report -j waits.pb.gz | jq '.weight > 40e6')" true
	contains "$(pmutool report --format folded waits.pb.gz)" ';[blocked'
}

opens_profile() {
	pmutool report --format folded "$1" | keeps "$2.folded"
	pmutool report -j --sort line "$1" | jq -c '
		{backend, command, event, unit, samples, weight, lost, period, duration_ns},
		(.functions[] | {name, "module", self, total, self_weight}),
		(.lines[] | select(.self > 0) | {name, file, line, self}),
		(.threads[] | {name, host, pid, tid, self}),
		(select(.user_ns) | {wall_ns, user_ns, system_ns}),
		(.regions[]? | {region: .name, self, self_weight}),
		(., .functions[] | select(.counters) | {name, counters})' | keeps "$2.figures"
	pmutool report --format folded --diff "$1" "$1" | keeps "$2-diff.folded"
	local option
	for option in --format={text,json,folded,pprof,svg,speedscope} \
		--sort={function,line,module,thread,process} --tree={callers,callees} --source=heavy \
		--inline --no-inline --top=1; do
		pmutool report "$option" "$1" >shown
		[[ -s shown ]]
	done
}

@test "the profiles that the releases saved open whole, in every form" {
	each '*.pb.gz' opens_profile
}

opens_timeline() {
	local stretch
	for stretch in ,0.04 0.04,0.08 '0.08,'; do
		pmutool report --format folded --sort thread --time "$stretch" "$1" | sed "s/^/$stretch /"
	done | keeps timeline-stretches.folded
	pmutool report --format speedscope "$1" >shown
	keys cat shown | keeps speedscope.keys
	jq -c '.shared.frames as $frames | [.profiles[] | [.samples, .weights] | transpose[] |
		select(.[0] | length > 0) | {name: [$frames[.[0][]].name] | join(";"), weight: .[1]}] |
		group_by(.name)[] | {name: .[0].name, weight: map(.weight) | add}' shown | keeps speedscope.figures
}

opens_regions() {
	pmutool report --format folded --sort region "$1" | keeps regions-roots.folded
}

@test "their samples keep their times and regions" {
	each timeline.pb.gz opens_timeline
	each regions.pb.gz opens_regions
}

# rounded FILTER: of standard input, to nine digits.
rounded() {
	jq -c "$1"' | (.. | numbers | select(. != 0)) |= (pow(10; 8 - (fabs | log10 | floor)) as $unit |
		. * $unit | round / $unit)'
}

opens_metrics() {
	pmutool report -j --sort data,function "$1" >shown
	keys cat shown | no_warnings | keeps metrics-data.keys
	rounded '(., .functions[] | {name, metrics}), (.data[] | {name, self_weight})' <shown | keeps metrics-rows.figures
}

opens_waits() {
	pmutool report -j "$1" | jq -c '.waits[] | {name, count, total_ns, max_ns},
		(.name as $wait | .wakers[] | {$wait, name, thread, total_ns})' | keeps waits-wakers.figures
}

opens_functions() {
	pmutool report -j "$1" | jq -c '.rows[] | select(."ns-median") |
		{region, "ns-min", "ns-median", "ns-p99", "ns-max"}' | keeps functions-times.figures
}

@test "they keep their metrics, data, wakers and the times of calls" {
	each metrics.pb.gz opens_metrics
	each waits.pb.gz opens_waits
	each counts/functions.json opens_functions
}

# count_figures ARG...: of a report on counts, to nine decimal places.
count_figures() {
	pmutool report -j "$@" | jq -c '.rows[] |
		{kind, name, unit, region, where, status, files, runs, least, mean, most} |
		(.. | numbers) |= (. * 1e9 | round / 1e9)'
}

opens_counts() {
	count_figures "$1" | keeps "counts-$2.figures"
	keys pmutool report -j "$1" | no_warnings | keeps "counts-$2.keys"
	pmutool report "$1" >shown
	contains "$(<shown)" task-clock faults
}

merges() {
	count_figures "$1"/{before,after}.json | keeps counts-merged.figures
	keys pmutool report -j "$1"/{before,after}.json | no_warnings | keeps counts-merged.keys
	pmutool report --format folded "$1"/before.*.pb.gz | keeps merged.folded
}

@test "the counts that the releases saved open whole, and files merge" {
	each 'counts/*.json' opens_counts
	each runs merges
}

# The later side does twice the work of the earlier.
compares() {
	local before=("$1"/before.*.pb.gz) after=("$1"/after.*.pb.gz)
	pmutool report -j --diff "$1"/{before,after}.json >counts.json
	pmutool report -j --diff "${before[@]}" --after "${after[@]}" >profiles.json
	keys cat counts.json | no_warnings | keeps compared-counts.keys
	keys cat profiles.json | no_warnings | keeps compared-profiles.keys
	jq -c '(.rows // [., .functions[]])[] | select(.name | IN(null, "task-clock", "heavy")) |
		{name, runs, before: .before.runs, percent: .change_percent | round, beyond_noise}' \
		counts.json profiles.json | keeps compared.figures

	run -1 pmutool report --fail-above 50 --diff "$1"/{before,after}.json
	run -0 pmutool report --fail-above 200 --diff "$1"/{before,after}.json
	run -0 pmutool report --fail-above 50 --diff "$1"/{before,after}.json --focus faults
	run -0 pmutool report --fail-above 5 --diff "$1"/{after,before}.json
	run -2 pmutool report --fail-above 5 --diff "$1"/{before,after}.json --focus nothing-matches
	run -1 pmutool report --fail-above 50 --diff "${before[@]}" --after "${after[@]}"
	run -0 pmutool report --fail-above 200 --diff "${before[@]}" --after "${after[@]}"
	run -0 pmutool report --fail-above 5 --diff "${after[@]}" --after "${before[@]}"
	run -2 pmutool report --fail-above 5 --diff "${before[0]}" "$1/../wall.pb.gz"
}

@test "comparisons of the releases' runs keep their keys, and the gate its verdicts" {
	each runs compares
}

@test "exit statuses keep their meanings" {
	run -2 pmutool no-such-command
	local command
	for command in list cpumask conflicts report; do
		run -2 pmutool "$command" --no-such-option
	done
	run -0 pmutool list --sysroot "$FIXTURES/centriq" 'nothing-matches*'
	run -0 pmutool conflicts --sysroot "$FIXTURES/centriq" dcache-ops
	run -1 pmutool conflicts --sysroot "$FIXTURES/centriq" dcache-ops,ldrex,tlbi
	make_pmu t odd 20 format/event=config:0-7
	run -3 pmutool conflicts --sysroot t odd/event=1/,odd/event=2/
	run -2 pmutool report missing.pb.gz
	run -0 pmutool report --diff "$OLD/1.0.0/app.pb.gz" "$OLD/1.0.0/app.pb.gz"
}

# passes_status_on COMMAND...
passes_status_on() {
	touch plain
	run -0 "$@" true
	run -7 "$@" sh -c 'exit 7'
	run -143 "$@" sh -c 'kill $$'
	run -126 "$@" ./plain
	run -127 "$@" ./missing
	run -125 "$@" --no-such-option true
}

@test "ebb-run gives the command's status" {
	passes_status_on pmutool ebb-run --backend timer
}

@test "record gives the command's status, or 0 after its time" {
	passes_status_on pmutool record --backend timer
	run -0 pmutool record --backend timer --timeout 10 sleep 60
}

@test "stat gives the command's status" {
	needs_perf_events
	passes_status_on pmutool stat -e faults
	run -0 pmutool stat -e faults --timeout 10 sleep 60
}

samples_client() {
	cc -O1 -I"${1%/*}" -o client "$OLD/client.c"
	cc -O1 -I"${1%/*}" -shared -fPIC -o handler.so "$OLD/handler.c"
	./client
	pmutool ebb-run --backend timer --handler ./handler.so -o client.folded ./client 2>log
	matches "$(<log)" 'handler: [1-9][0-9]* samples, 0 wrong'
	contains "$(<client.folded)" sampled
	# pmutool-changes(7) says that a program needs a later header than 1.0.0's in order to pause.
	if [[ $1 == */1.0.0/* ]]; then
		cc -O1 -I"$ROOT/lib/agent" -o client "$OLD/client.c"
		pmutool ebb-run --backend timer -o client.folded ./client 2>log
		contains "$(<client.folded)" sampled
	fi
	lacks "$(<client.folded)" paused
}

@test "a program and a handler that were built against a release's header work, and still compile" {
	each pmutool.h samples_client
	cc -Werror=implicit -fsyntax-only -I"$ROOT/lib/agent" "$OLD"/{client,handler}.c
}

# has_regions EXPECTED COMMAND...: it runs alone, and under stat has those paths and calls.
has_regions() {
	"${@:2}"
	pmutool stat --regions -e faults -j -o rows "${@:2}"
	equal "$(jq -r 'select(.region) | "\(.region):\(.calls)"' rows | sort -u | paste -sd' ')" "$1"
}

# These three take a release's pmutool.f90, since regions came with it.
counts_c() {
	build_app "${1%/*}"
	has_regions 'step/fill:2 step/solve:2 step:2' ./app 1
	near "$(jq 'select(.region == "step/fill" and (.event | test("^faults"))) |
		."counter-value" | tonumber' rows)" 400 50
}

counts_cxx() {
	g++ -I"${1%/*}" -o app -x c++ - <<-'EOF'
		#include <pmutool.h>
		int main() { pmutool_region outer("step"); pmutool_region inner("solve"); }
	EOF
	has_regions 'step/solve:1 step:1' ./app
}

counts_fortran() {
	cat >app.f90 <<-'EOF'
		use pmutool
		call pmutool_region_begin("solve")
		call pmutool_pause()
		call pmutool_resume()
		call pmutool_region_end("solve")
		end
	EOF
	gfortran -o app "$1" app.f90
	has_regions solve:1 ./app
}

@test "regions that were built against a release's header count, and leave out a pause" {
	needs_perf_events
	each pmutool.f90 counts_c
}

@test "a release's guard for C++ counts" {
	needs_perf_events
	needs g++
	each pmutool.f90 counts_cxx
}

@test "a release's module for Fortran counts" {
	needs_perf_events
	needs gfortran
	each pmutool.f90 counts_fortran
}
