#!/usr/bin/env bats
# Runs the commands of pmutool-guide(7), and checks that each case finds what the page says.
# tests/vm/checks/guide.sh runs those that need a PMU.
load record

GUIDE=$ROOT/man/pmutool-guide.7.scd
# The page's programs, with the header from this tree, and Debian's python3.
export CPATH=$ROOT/lib/agent PATH=$BUILD:$TEST_BIN:/usr/bin:$PATH OMP_NUM_THREADS=2
unset TZ

# follow CASE: runs the case's commands, and keeps the Nth one's output in out.N. Only
# a gate may give another status than 0. A quoted line with no number in it, such as a table's
# heading, must still have all its words in the output.
follow() {
	local line word count=0 status is_run=false
	cp "$ROOT"/man/examples/* .
	while IFS= read -r line; do
		case $line in
		'$ '* | '# '*)
			count=$((count + 1)) status=0 is_run=true
			timeout 120 bash -c "${line:2}" >"out.$count" 2>&1 </dev/null || status=$?
			echo "$status" >"status.$count"
			[[ $status == 0 || $line == *--fail-above* ]] || fail "status $status from: $line" "$(<"out.$count")"
			;;
		'icelake$ '*) is_run=false ;;
		*[0-9]*) ;;
		*)
			$is_run || continue
			while read -r word; do
				contains "$(<"out.$count")" "$word"
			done < <(grep -oE '[A-Za-z_]+' <<<"$line")
			;;
		esac
	done < <(awk -v title="# $1" '/^```/ { quoted = !quoted; next }
		!quoted && /^# / { inside = $0 == title } inside && quoted' "$GUIDE" | sed ':a;/\\$/{N;s/\\*\n//;ba}')
	((count))
}

# hottest_line FILE: the source of the line with the largest total in that output.
hottest_line() {
	sed -n '/^Hottest lines/,$p' "$1" | awk '$2 ~ /%$/' | sort -k2,2gr | head -1
}

# same_answer PROGRAM: the fix does not change what the program prints.
same_answer() {
	equal "$("./$1-fixed")" "$("./$1")"
}

@test "every case of the guide is followed here" {
	equal "$(sed -n '/^# DESCRIPTION/,/^# COMING FROM/s/^# \([A-Z ]*\)$/\1/p' "$GUIDE" | sed '1d;$d')" \
		"$(sed -n "s/^\tfollow '\(.*\)'$/\1/p" "$BATS_TEST_FILENAME")"
}

@test "a high CPI" {
	needs_perf_events
	follow 'A HIGH CPI'
	matches "$(<out.3)" 'task-clock.* \(msec\) +[0-9]'
	same_answer columns
}

@test "a library call" {
	needs_perf_events
	follow 'A LIBRARY CALL'
	contains "$(hottest_line out.4)" 'localtime(&when)'
	matches "$(<out.5)" 'localtime[ *]+200000 '
	same_answer stamps
}

@test "an OpenMP kernel" {
	needs_perf_events
	follow 'AN OPENMP KERNEL'
	matches "$(<out.2)" 'move[ *]+20 +[0-9.]+ m?s +2 '
	contains "$(<out.2)" gflops dram_bandwidth flops_per_byte
	matches "$(<out.4)" 'move +elapsed \(s\) +[0-9]'
	same_answer particles
}

@test "slow Python" {
	needs_promptness
	follow 'SLOW PYTHON'
	contains "$(hottest_line out.2)" 'if word not in found:'
	equal "$(python3 words.py --fixed)" "$(python3 words.py)"
}

@test "a waiting server" {
	needs_wakers
	follow 'A WAITING SERVER'
	matches "$(<out.2)" 'handle_request[ *]+1200 '
	matches "$(tr -s '\n ' ' ' <out.4)" 'handle_request waited [^-]* for saver [^-]* write_to_disk'
	same_answer server
}

@test "a gate for CI" {
	needs_perf_events
	follow 'A GATE FOR CI'
	equal "$(<status.3)" 1
	contains "$(<out.3)" 'task-clock' 'grew past the limit of 5%'
	contains "$(<diff.svg)" format_line
	# A program against itself is flagged once in fifty, so only "cannot judge" is sure to be wrong.
	matches "$(<status.8)" '^[01]$'
}

@test "each line of the table for users of perf and likwid has options that pmutool knows" {
	local line words option count=0
	while read -r line; do
		read -ra words <<<"$line"
		for option in "${words[@]}"; do
			[[ $option == -* ]] || continue
			matches "$(pmutool "${words[0]}" --help)" " ${option}[ ,=[]"
			count=$((count + 1))
		done
	done < <(sed -n '/^# COMING FROM/,$s/^\(perf\|likwid-\).*  //p' "$GUIDE" | sed 's/; /\n/')
	((count > 20))
}

@test "the demo is short, and finds its slowdown" {
	run -0 env -u PMUTOOL_WIDTH -u COLUMNS O="$BUILD" "$ROOT/tests/demo"
	matches "$output" 'Hottest lines of add_columns, in columns.c'
	contains "$output" 'sums[column] += matrix[row][column]' columns-fixed PMC4
	lacks "$output" 'not supported'
	((${#lines[@]} <= 70))
	equal "$(awk 'length > 100' <<<"$output")" ''
}
