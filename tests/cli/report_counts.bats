#!/usr/bin/env bats
# pmutool report on the counts that stat saved.
load common

# line EVENT VALUE [MORE]: one line, as stat -j writes it.
line() {
	printf '{"counter-value":"%s","unit":"","event":"%s"%s}\n' "$2" "$1" "${3:+,$3}"
}

# runs NAME CYCLES...: a file NAME.N.json for each.
runs() {
	local cycles i=0
	for cycles in "${@:2}"; do
		{ line cycles "$cycles" && line faults 500; } >"$1.$((i++)).json"
	done
}

# rows FILTER ARG...: that of each row of the JSON report.
rows() {
	pmutool report -j "${@:2}" | jq -c ".rows[] | $1"
}

@test "many files give the least, mean and most, and say which has the most" {
	runs rank 1000 2000 6000
	line late 7 '"region":"io","calls":2,"seconds":0.5,"status":"estimated"' >>rank.1.json
	run -0 pmutool report rank.*.json
	equal "$output" "$(
		cat <<-'EOF'
			Counts    3 files

			Region       Event or metric  Least   Mean   Most  Most/mean  Most in
			(whole run)  cycles           1,000  3,000  6,000       2.00  rank.2.json
			(whole run)  faults             500    500    500
			io           calls                2      2      2                          in 1 of 3 files
			io           time (s)           0.5    0.5    0.5                          in 1 of 3 files
			io           late                 7      7      7                          estimated, in 1 of 3 files
		EOF
	)"
	equal "$(rows '[.name, .least, .mean, .most, .least_file, .files]' rank.*.json --focus ^cyc)" \
		'["cycles",1000,3000,6000,"rank.0.json",3]'
}

@test "each change has its interval, and those beyond the noise are marked" {
	runs old 99000 100000 101000
	runs new 109000 110000 111000
	run -0 pmutool report --diff old.* --after new.*
	matches "$output" $'cycles +100,000 +110,000 +\\+10.0% +\\* +\\+6.2% to \\+13.8%\nfaults +500 +500 +0% +-0'
	contains "$output" "3 files before, 3 files after" "1 change is beyond the noise"
	# Two rows share 2%, and t is 4.604 at 1% with 4 degrees of freedom.
	near "$(rows '.change_high - .change' --diff old.* --after new.* | head -n 1)" 3759 1
}

@test "the runs of -r and of --append count as those of several files do" {
	runs old 99000 100000 101000
	runs new 109000 110000 111000
	cat old.* >appended.json
	{ line cycles 110000 '"variance":0.52,"runs":3' && line faults 500 '"variance":0,"runs":3'; } >r.json
	run -0 pmutool report --diff appended.json r.json
	contains "$output" "3 runs in 1 file before, 3 runs in 1 file after" "+6.3% to +13.7%"
	lacks "$output" Warning
}

@test "an event that was asked for twice is not taken for two runs" {
	{ line cycles 100 && line a 1 && line cycles 101 && line b 2; } >twice.json
	equal "$(rows '[.name, .runs, .mean]' twice.json | head -n 1)" '["cycles",1,100]'
	contains "$(pmutool report twice.json)" "cycles comes more often"
}

@test "--fail-above names each row that grew past both the limit and the noise" {
	runs old 99000 100000 101000
	runs new 109000 110000 111000
	runs wild 80000 110000 140000
	run -1 pmutool report --diff old.* --after new.* --fail-above 5
	contains "$output" "cycles grew past the limit of 5%: +10.0% (+6.2% to +13.8%)"
	run -0 pmutool report --diff old.* --after new.* --fail-above 10
	run -0 pmutool report --diff old.* --after new.* --fail-above 5 --ignore cycles
	run -0 pmutool report --diff new.* --after old.* --fail-above 0
	run -0 pmutool report --diff old.* --after wild.* --fail-above 5
}

@test "a region's metric can fail the gate, and its calls cannot" {
	local metric='{"metric":"cpi","metric-value":%s,"metric-unit":"cpi","variance":0.1,"runs":5,"region":"a/b","calls":%s}\n'
	# shellcheck disable=SC2059 # It is the format.
	printf "$metric" 1.0 10 >old.json && printf "$metric" 1.2 10 >new.json && printf "$metric" 1.0 9000 >more.json
	run -1 pmutool report --diff old.json new.json --fail-above 5
	contains "$output" "cpi in a/b grew"
	run -0 pmutool report --diff old.json more.json --fail-above 5
}

@test "with one run a side the gate warns, and allows only for chance and estimates" {
	{ line cycles 100000 && line switches 1; } >old.json
	{ line cycles 120000 && line switches 3; } >new.json
	run -1 pmutool report --diff old.json new.json --fail-above 5
	contains "$output" "noise is unknown" "cannot allow for how runs differ" "cycles grew"
	lacks "$output" "switches grew"
	equal "$(rows '[.beyond_noise, .change_low]' --diff old.json new.json | sort -u)" '[null,null]'
	line cycles 120000 '"status":"estimated","low":90000,"high":150000' >rough.json
	run -0 pmutool report --diff old.json rough.json --fail-above 5 --ignore switches
	matches "$output" 'cycles .*\+20.0% +-15.[0-9]% to \+55.[0-9]% +estimated'
	contains "$output" "exactly on one side and by estimate on the other: cycles"
}

@test "rows that were measured differently are named, and get no verdict" {
	{ line cycles:u 1 && line part 1 '"status":"partial"' && line l2 1 && line lost 1; } >old.json
	{ line cycles 900 && line part 900 && line l2 900 '"scope":"system-wide"' &&
		line lost '<not counted>'; } >new.json
	run -2 pmutool report --diff old.json new.json --fail-above 5
	contains "$output" "only before, and so not compared: cycles:u, lost" \
		"only after, and so not compared: cycles" "part of a run, and so not compared: part" \
		"only one side, and so not compared: l2" "no row that it can judge"
}

@test "intervals are added up, unless there is a summary or they are a metric's" {
	{ line a 10 '"interval":1' && echo '{"interval":1,"metric":"m","metric-value":2}' &&
		line a 32 '"interval":2'; } >parts.json
	equal "$(rows '[.name, .mean]' parts.json)" $'["a",42]\n["m",null]'
	contains "$(pmutool report parts.json)" "--summary"
	{ cat parts.json && line a 50; } >summary.json
	equal "$(rows .mean summary.json --focus a)" 50
	{ cat parts.json && line a '<not counted>' '"interval":3,"enabled":5'; } >gap.json
	equal "$(rows .status gap.json --focus a)" '"partial"'
	cat parts.json parts.json >two.json
	run -2 pmutool report two.json
	contains "$output" "line 4" "go back in time"
}

@test "CPUs and cgroups keep their own rows" {
	{ line a 1 '"cpu":"0"' && line a 2 '"cpu":"1"' && line a 3 '"cpu":"1","cgroup":"web"'; } >cpus.json
	equal "$(rows '[.where, .mean]' cpus.json)" $'["cpu 0",1]\n["cpu 1",2]\n["cpu 1, cgroup web",3]'
}

@test "counts are read as people save them" {
	needs gzip
	runs plain 1000
	local expected form
	expected=$(pmutool report plain.0.json)
	sed 's/$/\r/' plain.0.json >crlf
	{ printf '\xef\xbb\xbf' && cat plain.0.json; } >bom
	{ printf '# started on Monday\n\n' && sed G plain.0.json; } >blank
	head -c -1 plain.0.json >unended
	jq . plain.0.json >pretty
	jq -s . plain.0.json >array
	gzip <plain.0.json >gzipped
	iconv -f UTF-8 -t UTF-16LE bom >utf16
	tr '\n' '\r' <plain.0.json >cr
	for form in utf16 cr crlf bom blank unended pretty array gzipped; do
		equal "$(pmutool report $form)" "$expected"
	done
	{ seq 5000 && cat plain.0.json; } >mixed
	run -0 pmutool report mixed
	contains "$output" "5000 lines of something other than counts" "1,000"
}

@test "damaged counts are refused with their line" {
	local case
	for case in '{"counter-value":"1","ev:cut short' '{"counter-value":1,5}:not JSON' \
		"$(line a 1,5):'1,5' is not a count" "$(line a 1e999):not a count" \
		'{"counter-value":"1"}:no event' "$(line a 1 '"runs":-2'):not a number of runs" \
		"$(line "$(printf 'x%.0s' {1..5000})" 1):limit of 4096 bytes"; do
		{ line fine 1 && printf %s "${case%:*}"; } >bad.json
		run -2 pmutool report bad.json
		contains "$output" "bad.json: line 2: " "${case##*:}"
	done
	seq 131073 | sed 's/.*/{"counter-value":"1","event":"&"}/' >many.json
	run -2 pmutool report many.json
	contains "$output" "limit of 131072 rows"
}

@test "counts take neither a profile's company nor its options" {
	runs a 1
	echo 'main 1' >a.folded
	run -2 pmutool report a.0.json a.folded
	contains "$output" "a.folded holds a profile, but a.0.json holds counts"
	local option
	for option in --format=svg --sort=thread --tree=callers --comm=app; do
		run -2 pmutool report a.0.json $option
		contains "$output" "is for profiles, and a.0.json holds counts"
	done
}

@test "a name stays text on a terminal" {
	line '\u001b[2J%s' 1 '"region":"\u001b[1m"' >odd.json
	line '\u001b[2J%s' 900 '"region":"\u001b[1m"' >odder.json
	run -1 pmutool report --diff odd.json odder.json --fail-above 1
	contains "$output" '\x1b[2J%s in \x1b[1m grew'
	lacks "$output" $'\033'
}

@test "counts from the first release still open" {
	equal "$(rows '[.kind, .name, .unit, .mean]' "$FIXTURES/release/1.0.0/counts.json")" \
		'["event","task-clock","msec",23.306519]
["event","faults","",58.8]
["event","cycles","",null]
["metric","half","",29.4]'
	contains "$(pmutool report "$FIXTURES/release/1.0.0/counts.json")" "no number of runs"
}

@test "what perf stat -j writes is read" {
	needs perf
	needs_perf_events
	perf stat -j -e page-faults -o perf.json true
	equal "$(rows .mean perf.json)" "$(grep '^{' perf.json | jq '."counter-value" | tonumber + 0')"
	echo '{"metric-value" : "1.25", "metric-unit" : "stalled cycles per insn"}' >newer.json
	equal "$(rows '[.name, .mean]' newer.json)" '["stalled cycles per insn",1.25]'
}
