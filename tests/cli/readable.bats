#!/usr/bin/env bats
# What people read: text in a pipe or a log, and the flame graph.
# shellcheck disable=SC2154,SC2016
load stat
load profile

unset PMUTOOL_WIDTH COLUMNS

# fits WIDTH TEXT
fits() {
	(($(wc -L <<<"$2") <= $1)) || fail "wider than $1:" "$2"
}

words() {
	tr -s ' \n' ' ' <<<"$1"
}

# svg FILE XPATH
svg() {
	xmllint --xpath "$2" "$1"
}

@test "no command writes a wide line to a pipe, and wrapping loses no word" {
	local command wrapped
	for command in 'list --model centriq-l2' 'list --model power9 -v' 'list --models' cpumask \
		'list --model icelakex --metrics' 'conflicts --model power9 -M cpi_breakdown' \
		'conflicts --model icelakex --td-level 3' "list --model $(printf x%.0s {1..70})"; do
		# shellcheck disable=SC2086
		run pmutool $command
		fits 100 "$output"
		wrapped=$(tr -s ' \n' '\n' <<<"$output" | sort)
		# shellcheck disable=SC2086
		PMUTOOL_WIDTH=0 run pmutool $command
		equal "$wrapped" "$(tr -s ' \n' '\n' <<<"$output" | sort)"
	done
}

@test "a report's prose and the warnings on standard error wrap to the width that is asked for" {
	warning=$(printf 'word%s ' {1..60})end
	COMMENTS="pmutool.format=1"$'\n'"pmutool.warning=$warning" stacks p <<<'1|main'
	run -0 pmutool report p
	fits 100 "$output"
	contains "$(words "$output")" "Warning $warning"
	for setting in COLUMNS=60 PMUTOOL_WIDTH=60; do
		run -0 --separate-stderr env "$setting" pmutool report --format folded p
		fits 60 "$stderr"
		equal "$(words "$stderr")" "pmutool: warning: $warning "
	done
	contains "$(PMUTOOL_WIDTH=0 COLUMNS=60 pmutool report p)" "$warning"
	equal "$(PMUTOOL_WIDTH=nonsense pmutool report p)" "$(pmutool report p)"
}

@test "a list of ids is wrapped at its commas, and a path is never broken" {
	path=/$(printf 'folder%s/' {1..20})app
	COMMENTS="pmutool.format=1"$'\n'"pmutool.command=process id '$(seq -s, 1000 1040)'" stacks p <<<'1|main'
	run -0 pmutool report p
	fits 100 "$output"
	contains "$(tr -d ' \n' <<<"$output")" "$(seq -s, 1000 1040)"
	run -2 pmutool report "$path"
	contains "$output" "$path"
}

@test "a long name widens its own row alone, and the forms for programs have all of it" {
	scoped=$(printf 'scope%s::' {1..12})solve
	template="std::map<$(printf 'std::vector<int>, %.0s' {1..100})int>::find(int)"
	printf '%s\n' "5|$scoped" '3|step' "2|$template" | stacks p
	run -0 pmutool report p --sort function --top 3
	contains "$output" "  $scoped  app" 'Function            Module' '  step                app' \
		'  std::map<>::find()  app'
	contains "$(pmutool report p --format folded)" "$template 2"
	equal "$(pmutool report p -j | jq -r '.functions[2].name')" "$template"
	printf '1|%s\n' "$(printf x%.0s {1..2000})" | stacks huge
	fits 200 "$(pmutool report huge)"
}

@test "stat's table keeps a long event whole, and its CSV is never wrapped" {
	needs_perf_events
	name=$(printf n%.0s {1..120})
	run -0 pmutool stat -e "software/config=2,name=$name/,faults" true
	contains "$output" " $name  "
	fits 50 "$(grep ' faults' <<<"$output")"
	run -0 pmutool stat -x, -e "software/config=2,name=$name/" true
	matches "$output" "^[0-9]+,,$name(:u)?,[0-9]+,100.00,"
}

@test "each contested resource is given once, with the events that the JSON's conflicts have" {
	run -1 pmutool conflicts --model power10 -M CPI
	table=$(sed -n '/Conflict over/,/^$/p' <<<"$output")
	equal "$(grep -o 'PMC[0-9]' <<<"$table" | xargs)" 'PMC1 PMC2 PMC3 PMC4'
	run -1 pmutool conflicts --model power10 -M CPI -j
	equal "$(sed -n '/PMC4/,$p' <<<"$table" | grep -o 'PM_\w*' | sort)" \
		"$(jq -r '[.pmus[0].conflicts[] | select(.resource == "PMC4").events[]] | unique[]' <<<"$output" | sort)"
	run -1 pmutool conflicts --model amdzen3 r{1..8}c4
	matches "$output" '7 events, 6 counters  2 such sets, among r1c4, r2c4'
	run -1 pmutool conflicts --model power9 "@$ROOT/tests/bench/power9.events"
	contains "$output" 'not every pair was tried'
}

@test "each region has its largest loss, and a top-down tree of its own" {
	needs_perf_events
	make_pmu tree cpu 4 format/event=config:0-7
	put tree/proc/cpuinfo $'processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 240\nstepping\t: 0'
	put tables/x86/mapfile.csv $'Family-model,Version,Filename,EventType\nGenuineIntel-6-F0,v1,tiny,core'
	# The region step/solve has 600 faults, and solve 21.
	put tables/x86/tiny/metrics.json "$(jq -n '[
		["front", "1 - faults / 1000", "TopdownL1"], ["back", "faults / 1000", "TopdownL1"],
		["core", "faults / 4000", "back_group"], ["memory", "3 * faults / 4000", "back_group"]] |
		map({MetricName: .[0], MetricExpr: .[1], MetricGroup: .[2], ScaleUnit: "100%"})')"
	run -0 pmutool stat --sysroot tree --tables tables --regions --td-level 2 regions faults
	contains "$(words "$output")" 'region calls time threads elapsed largest loss '
	matches "$(grep -m1 '^   solve ' <<<"$output")" ' 45.0% memory$'
	matches "$(grep -m1 '^ solve ' <<<"$output")" ' 97.9% front$'
	tree() {
		sed -n "\|^ In $1:|,/^$/p" <<<"$output" | sed -nE 's/^ +([0-9.]+%)  ([ >]+[a-z]+).*/\1 \2/p'
	}
	equal "$(tree step/solve)" $'60.0% > back\n45.0%   > memory\n15.0%     core\n40.0%   front'
	equal "$(tree solve)" $'97.9% > front\n2.1%   back\n1.6%     memory\n0.5%     core'
}

@test "a flame graph has a colour for each kind of code, and a legend of those that it has" {
	needs xmllint
	# colours FILE NAME...: the entry of the legend whose colour is nearest to each box's.
	colours() {
		local name
		for name in "${@:2}"; do
			svg "$1" "//*[@class = 'box'][*[local-name() = 'text'] = '$name']/*/@fill"
			svg "$1" '//*[@id = "legend"]/*' | paste - -
		done | /usr/bin/python3 -c 'if 1:
			import re, sys
			for part in re.split("^ fill", sys.stdin.read(), flags=re.M)[1:]:
				box, *keys = map(bytes.fromhex, re.findall("#(\\w{6})", part))
				away = [max(abs(a - b) for a, b in zip(box, key)) for key in keys]
				print(*[n for n, d in zip(re.findall(">(.*?)</text", part), away) if d <= 12])'
	}
	stacks p <<-'EOF'
		1 thread=worker|main|train@[python]|read|vfs_read@[kernel]|ext4_read@[ext4]
		1 thread=worker|[cut off]|JS:render@[jit]
	EOF
	pmutool report p --sort thread -o p.svg
	equal "$(colours p.svg main train vfs_read ext4_read JS:render '[cut off]' worker)" \
		$'user code\nPython\nkernel\nkernel\ngenerated (JIT)\nnot code\nnot code'
	pmutool report p --sort module -o modules.svg
	equal "$(colours modules.svg '[kernel]' '[python]')" $'kernel\nPython'
	echo 'main;run_[j];sys_read_[k] 1' | pmutool report - -o folded.svg
	equal "$(colours folded.svg main 'run_[j]' 'sys_read_[k]')" $'user code\ngenerated (JIT)\nkernel'
	equal "$(svg folded.svg 'count(//*[@id = "legend"]/*[@fill])')" 3
}

@test "a flame graph is named after the processes attached to, and its warnings lie whole above the boxes" {
	needs xmllint
	warning=$(printf 'word%s ' {1..100})end
	COMMENTS=$(printf 'pmutool.%s\n' format=1 "command=process id '7,8,9'" "warning=$warning") stacks p <<-'EOF'
		3 pid=7 process=nginx|main
		3 pid=8 process=nginx|main
		1 pid=9 process=php|main
	EOF
	pmutool report p -o p.svg
	equal "$(svg p.svg 'string(//*[@id = "heading"])')" 'nginx (2 processes), php'
	shown=$(svg p.svg '//*[@class = "warning"]/text()')
	fits 130 "$shown"
	equal "$(words "$shown")" "Warning: $warning "
	equal "$(svg p.svg 'boolean(//*[@class = "warning"][@y + 40 > //*[@class = "box"]/@y])')" false
	COMMENTS=$(printf 'pmutool.%s\n' format=1 'command=./app 3') stacks q <<<'1 pid=7 process=app|main'
	equal "$(pmutool report q --format svg | svg - 'string(//*[@id = "heading"])')" './app 3'
}
