#!/usr/bin/env bats
# Which files pmutool report reads, and what it says of the others.
load common
load profile

@test "with no file it reads pmutool.pb.gz, and -i names another" {
	run -2 pmutool report
	contains "$output" "pmutool.pb.gz" "pmutool record"
	stacks pmutool.pb.gz <<<'3|usual'
	stacks other.pb.gz <<<'4|other'
	equal "$(pmutool report --format folded)" "usual 3"
	equal "$(pmutool report --format folded -i other.pb.gz)" "other 4"
	equal "$(pmutool report --format folded --diff -i other.pb.gz --input other.pb.gz)" "other 4 4"
}

@test "folded stacks are read as people save them" {
	local plain=$'main;operator new(unsigned long) 30\nmain;solve 70' form
	echo "$plain" >plain
	sed 's/$/\r/' plain >crlf
	{ printf '\xef\xbb\xbf' && cat plain; } >bom
	{ printf '# a comment\n\n' && sed 's/$/ \t/;G' plain; } >blank
	sed -E 's/ ([0-9]+)$/\t\1.0/' plain | head -c -1 >tabbed
	gzip <plain >gzipped
	tr '\n' '\r' <plain >cr
	sed 's/^/\xef\xbb\xbf/' plain >joined
	iconv -f UTF-8 -t UTF-16LE bom >little
	iconv -f UTF-8 -t UTF-16BE bom | gzip >big
	for form in plain cr joined little big crlf bom blank tabbed gzipped; do
		equal "$(pmutool report --format folded - <$form 2>&1)" "$plain"
	done
	contains "$(pmutool report plain)" "Event     100 samples"
}

@test "folded stacks are read whatever their frames look like" {
	local stack
	for stack in 'ui;Event     queue' 'timer at 1.000001: fire' '{"counter-value":"1","event":"a"};parse' \
		'{main};"metric-value"' PERFILE2 'go 1.22;run' 'v8-version,11' '<svg >;draw' 'row 1,100.00,2'; do
		equal "$(pmutool report --format folded - <<<"$stack 7")" "$stack 7"
	done
}

@test "a file that is no profile is told from counts that were cut short" {
	printf '{"counter-value" : "12", "event" : "cs", "event-runtime" : 71' >short
	run -2 pmutool report short
	contains "$output" "line 1: it is cut short"
	echo 'Dear reader,' >letter
	run -2 pmutool report letter
	contains "$output" "not a pprof profile, folded stacks or counts" "line 1: 'Dear reader,'" "main;solve 12"
	echo '# started on Monday' >started
	run -2 pmutool report started
	contains "$output" "it is empty but for comments"
}

@test "folded stacks that pmutool wrote open again, a difference too" {
	stacks old.pb.gz <<<$'5|main|a;b\n2|main|gone'
	stacks new.pb.gz <<<'7|main|a;b'
	pmutool report old.pb.gz -o old.folded
	equal "$(pmutool report -j old.folded | jq -c '.functions[0] | [.name, .self]')" '["a;b",5]'
	pmutool report --diff old.pb.gz new.pb.gz -o diff.folded
	equal "$(pmutool report --format folded diff.folded)" "$(<diff.folded)"
	run -2 pmutool report --diff diff.folded old.folded
	contains "$output" "diff.folded is a difference already"
}

@test "a bad line of folded stacks is refused with its number" {
	printf 'main;a 1\n\nmain;b\n' >bad.folded
	run -2 pmutool report bad.folded
	contains "$output" "line 3: 'main;b' does not end in a count"
	printf 'main;a 1\r\n\rmain;b\r' >bad.folded
	run -2 pmutool report bad.folded
	contains "$output" "line 3: 'main;b' does not end in a count"
	{ printf 'f;%.0s' {1..65537} && echo ' 1'; } >deep.folded
	run -2 pmutool report deep.folded
	contains "$output" "limit of 65536 frames"
}

@test "the deepest stack passes through every form, in little time and room" {
	local form
	{ seq -f 'f%g' -s ';' 65536 | sed 's/$/ 2/' && printf 'a;b;%.0s' {1..32767} && echo 'a;leaf 3'; } |
		sort >deep.folded
	pmutool report deep.folded -o deep.pb.gz
	pmutool report deep.pb.gz --format folded | cmp - deep.folded
	ulimit -s 256
	for form in --format={text,svg,speedscope} --tree={callers,callees} '--json --top=9' \
		--source=b '--diff deep.pb.gz'; do
		# shellcheck disable=SC2086 # Some are two words.
		pmutool report $form deep.pb.gz >out
		(($(wc -c <out) < 30000000))
	done
	run -0 pmutool report -j --top 1 deep.pb.gz
	equal "$(jq -c '[.functions[0].name, .samples, .functions_omitted]' <<<"$output")" '["leaf",5,65538]'
}

@test "Go's heap over some seconds, which has negative values, is shown as a comparison" {
	run -0 pmutool report -j "$FIXTURES/profiles/go-delta-heap.pb.gz"
	equal "$(jq -c '.functions[:2][] | [.name, .change / 1048576]' <<<"$output")" \
		$'["main.late",32]\n["main.early",-8]'
	contains "$output" "some weights are negative"
}

@test "another profiler's file is refused by its own name, with a next step" {
	local start name step
	while IFS='|' read -r start name step; do
		printf %b "$start" >in
		run -2 pmutool report in
		contains "$output" "$name" "$step"
	done <<-'EOF'
		PERFILE2\0|perf.data|perf script report stackcollapse -i in
		app 71 [000] 5.123456: 1 cycles:\n|perf script|stackcollapse-perf.pl in
		#\n# Samples: 3\n# Event count (approx.): 9\n# Children Self\n|perf report|stackcollapse
		FLR\0\0\02|Flight Recorder|jfrconv
		\xfb\x29\x03\xfa\0|cProfile|pstats in
		gmon\01\0|gprof|gprof PROGRAM in
		{"nodes":[{"id":1,"callFrame":{}}]}|V8 CPU profile|speedscope
		v8-version,11,3\n|V8's profiler|node --prof-process in
		version: 1\nevents: Ir\nfn=main\n0 12\n|Callgrind|callgrind_annotate in
		# HELP a_total A.\n# TYPE a_total counter\na_total 12\n|Prometheus|stat --save
		52,,page-faults,718206,100.00,,\n|CSV|stat --save
		\0\0\0\0\0\0\0\0\03\0\0\0\0\0\0\0|gperftools|pprof -proto PROGRAM in
		v 10400 3\nx a /bin/true\n|heaptrack|heaptrack_print
		\xff\xfem\0a|UTF-16LE is damaged or cut short at byte 5|save it as UTF-8
	EOF
}

@test "a report is not taken for the file that it was made from" {
	stacks app.pb.gz <<<'3|main'
	local format
	for format in text json svg speedscope; do
		pmutool report app.pb.gz --format $format -o out
		run -2 pmutool report out
		matches "$output" "it is a (pmutool report|flame graph|speedscope file)"
	done
	for format in text json; do
		pmutool report "$FIXTURES/release/1.0.0/counts.json" --format $format -o out
		run -2 pmutool report out
		contains "$output" "a pmutool report on counts"
	done
}

@test "an endless gzip stream is refused" {
	# shellcheck disable=SC2016 # The inner shell expands it.
	run -2 timeout 120 bash -c 'ulimit -v 1000000 && yes | gzip -1 | "$1" report -' - \
		"${PLAIN_BUILD:-$BUILD}/pmutool"
	contains "$output" "limit of 192 MiB"
}
