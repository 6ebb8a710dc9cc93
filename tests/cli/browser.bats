#!/usr/bin/env bats
# report --tui, against the text report's figures.
load view

TABLE='Self.*Function'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	stacks p <<-'END'
		40|main|solve|multiply
		10|main|solve
		20|main|load|parse|multiply
		5|main|load|parse|parse|copy
		18|main|load|copy
		7|main|save
	END
}

# Two processes, of which one takes page faults, in the file "real".
record_real() {
	needs_perf_events
	pmutool record -q -g -o real -e cpu-clock:u,page-faults:u -F 2000 \
		--metric 'density=page\-faults\:u / cpu\-clock\:u' sh -c 'split 0.3; faults turns' >/dev/null
}

@test "it starts with the report's header and table, and t sorts that by total" {
	browse p
	sees "^$(pmutool report p | grep ^Event)\$" '^Functions, by self' ' 1/7$'
	shows_report "$TABLE" p
	press t
	sees '^Functions, by total'
	equal "$(screen | table_rows "$TABLE" | cut -d ' ' -f 2,3 | xargs)" \
		'100.0% main 60.0% multiply 50.0% solve 43.0% load 25.0% parse 23.0% copy 7.0% save'
	press End
	sees ' 7/7$' '^Total .*: save$'
	quit
}

@test "Enter shows callers and callees with the tree's figures, and Esc comes back" {
	browse p
	press Enter
	sees '^Callers and callees of multiply' '^caller +20.0%.* 20.0% +parse' \
		'^caller +40.0%.* 40.0% +solve' '^====== +60.0%.* 60.0% +multiply'
	matches "$(pmutool report --tree callers p)" '40.0% +├─ solve.*20.0% +└─ parse'
	press Up Up Enter
	# Its call to itself is no row, and counts once.
	sees '^Callers and callees of parse' ' 2/4$' '^caller +0.0%.* 25.0% +load' \
		'^====== +0.0%.* 25.0% +parse' '^callee +20.0%.* 20.0% +multiply' '^callee +5.0%.* 5.0% +copy'
	press Escape
	sees '^Callers and callees of multiply' ' 1/3$'
	press Escape
	shows_report "$TABLE" p
	press Escape
	sees 'This is the start'
	quit
}

@test "a search keeps rows and their figures; focus, leaving out and undo are the report's filters" {
	browse p
	press / L O A
	sees 'search: LOA +1/1$' ' 43.0% +load'
	press Enter f
	sees '^Filter +focus on load keeps 43.0% of the profile'
	shows_report "$TABLE" p --focus '^load$'
	press / c o p Enter x
	sees 'then leaving out copy' '46.5% of that' '^100.0% +±[0-9]\.[0-9] .* multiply'
	shows_report "$TABLE" p --focus '^load$' --ignore '^copy$'
	press w C-u part.folded Enter
	sees 'Saved to part.folded'
	equal "$(<part.folded)" 'main;load;parse;multiply 20'
	press u
	shows_report "$TABLE" p --focus '^load$'
	press u
	shows_report "$TABLE" p
	press / a Enter / e Enter Escape
	sees 'search: a '
	press Escape / z q z
	sees 'No row matches'
	press Enter Enter f c Escape
	shows_report "$TABLE" p
	quit
}

@test "the flame graph has each box's width, zooms, searches and leads to calls" {
	start_shell 100 24
	browse p
	press 2
	sees '^\[main {94}\]$' '^\[load {37}\]\[save \]\[solve {43}\]$' '^\[copy {12}\]\[parse {18}\] {7}\[multiply {30}\]$'
	press Down Down
	sees '^50.00%, .*: solve$'
	press Left Left Enter
	sees '^\[load {94}\]$' '^\[copy {36}\]\[parse {51}\]$' '^43.00%, .*: load$'
	press / m u l Enter
	sees '60.0% matches' '^20.00%, .*: multiply$'
	press f
	sees 'focus on multiply' '^\[parse {93}\]$'
	press c
	sees '^Callers and callees of multiply'
	press Escape Escape Escape Escape
	sees '^\[load {37}\]\[save \]'
	quit
}

@test "threads, processes, lines and modules are the report's, and Enter narrows to one" {
	needs_perf_events
	start_shell 160 40
	pmutool record -q -g -o one -e cpu-clock:u sh -c 'split 0.2; faults turns' >/dev/null
	browse one
	press 3
	shows_report 'Self.*Thread' one --sort thread
	press Tab
	shows_report 'Self.*Process' one --sort process
	press Tab
	shows_report 'Self.*Line' one --sort line
	press 6
	shows_report 'Self.*Module' one --sort module
	press / s p l i t Enter Enter
	sees '^Functions in split,' ' heavy +split$'
	lacks "$(screen | table_rows "$TABLE" 20)" faults
	press 4 / s p l i t ' ' 0 . 2 Enter Enter
	sees '^Filter +focus on process split '
	shows_report "$TABLE" one --comm split
	quit
}

@test "each event and metric is a column with its interval, and sorts as report -e does" {
	record_real
	start_shell 160 40
	browse real
	sees 'Total +density +page-faults:u +Function' '%  ±[0-9.]+ .* heavy'
	press e
	sees '^Sort by' '^> .* cpu-clock:u$' "^ +$(pmutool report real | awk '$2 == "density" { print $1 }') +density\$"
	press / f a u Enter Enter
	sees '^Functions, by self page-faults:u'
	matches "$(screen | table_rows "$TABLE" 1)" "^$(pmutool report -e page-faults:u real | table_rows "$TABLE" 1 | cut -d ' ' -f 1-3) .*±.* ms poke"
	press '<'
	sees '^Functions, by how much of density they own'
	matches "$(screen | table_rows "$TABLE" 1)" "^$(pmutool report -e density real | table_rows "$TABLE" 1 | cut -d ' ' -f 1-4) .* poke"
	tm resize-window -x 60
	sees '-> 1/' 'Owns'
	press Right
	sees '<- ' 'Total +density'
	quit
}

@test "Enter leads to the source and the instructions, as --source and --annotate show them" {
	needs objdump
	needs_perf_events
	pmutool record -q -g -e cpu-clock:u -o real hotspot 0.2 >/dev/null
	start_shell 120 60
	browse real
	press Enter Enter
	sees '^Source of spin'
	shows_report 'Self.*Source' real --tree callees --source spin
	press Enter
	sees '^Instructions of spin'
	shows_report 'Share.*Address' real --annotate spin
	press / n o s u c h Enter
	sees 'No line matches'
	quit
	browse real --annotate spin
	sees '^Instructions of spin'
	quit
	start pmutool report --tui real --source nosuch
	ends_with 2
	sees "no function named 'nosuch'"
}

@test "the waits are those of --waits, and lead to their function" {
	needs_wakers
	pmutool record -q --wall -o real culprits mutex pool
	start_shell 120 60
	browse real
	shows_report "$TABLE" real
	press I
	shows_report "$TABLE" real --idle
	press I 7
	shows_report 'Blocked.*Longest' real --waits
	sees 'on_mutex waited .* for release_mutex'
	press / o n _ m u t e x ' ' '(' p t h Enter Enter
	sees '^Callers and callees of on_mutex'
	quit
}

@test "two profiles are compared as --diff does it" {
	stacks q <<<$'90|main|solve|multiply\n18|main|load|copy'
	browse --diff p q
	shows_report 'Before.*After' --diff p q
	sees "^$(pmutool report --diff p q | grep ^Event | cut -c -60 | sed 's/[(+)]/./g')"
	press 2 Down Down
	sees 'red grew' 'change \+.*: solve$'
	press w C-u diff.pb.gz Enter
	sees 'a difference cannot be saved'
	[[ ! -e diff.pb.gz ]]
	quit
}

@test "a saved view is a profile with its focus, and an earlier file is kept" {
	echo precious >kept.pb.gz
	browse p
	press Down f w C-u kept.pb.gz Enter
	sees 'Saved to kept.pb.gz'
	press w C-u missing/file Enter
	sees 'missing/file.*No such'
	press w C-u - Enter
	sees 'standard output.*name of a file'
	quit
	equal "$(<kept.pb.gz.old)" precious
	[[ ! -e ./- ]]
	equal "$(pmutool report --format folded kept.pb.gz)" "$(pmutool report --format folded --focus '^copy$' p)"
	contains "$(pmutool report kept.pb.gz)" 'focus on copy keeps 23.0%'
}

@test "names stay text, in any locale and with no colour" {
	printf 'main;\e]2:title\a\e[2J 5\nmain;%%s%%n 3\nmain;名前 2\nmain;bad\xff\xc2\x9b 1\n' >odd.folded
	browse odd.folded
	sees ' \\x1b\]2:title\\x07\\x1b\[2J ' ' %s%n ' ' 名前 '
	press 2
	sees '^\[\\x1b\]2:title' '\[名前 +\]'
	contains "$(tm capture-pane -pe)" $'\e[30m'
	quit
	start env LC_ALL=C NO_COLOR=1 pmutool report --tui odd.folded
	sees ' \\xe5\\x90\\x8d' '####'
	press 2
	sees '^\[main '
	equal "$(tm capture-pane -pe | LC_ALL=C grep -P '[\x80-\xff]|\e\[(\d+;)*([34][0-8]|9\d)[;m]')" ''
	quit
}

@test "every screen outlasts every size, and is drawn anew for it" {
	local size key
	browse p
	for size in '1 1' '5 3' '20 8' '300 90'; do
		tm resize-window -x "${size% *}" -y "${size#* }"
		for key in 1 Enter s a 2 Down Enter 3 4 5 6 7 8 i e Escape '?' End '>' t f u o p; do
			press "$key"
		done
	done
	press 2
	sees '^\[all {295}\]$'
	tm resize-window -x 80 -y 24
	sees '^\[all {75}\]$'
	press '?'
	sees '^Esc +Go back' '^\? q +List the keys'
	quit
}

@test "the terminal is put back after q, any signal and Ctrl-Z" {
	local before signal
	start_shell 80 24
	before=$(terminal_state)
	tm send-keys 'ulimit -c 0' Enter
	for signal in TERM INT HUP QUIT USR1 ALRM ABRT ILL; do
		browse p
		[[ $(terminal_state) != "$before" ]]
		kill -"$signal" "$(<pid)"
		ends_with $((128 + $(kill -l "$signal")))
		await has_state "$before"
	done
	browse p
	press C-z
	await has_state "$before"
	sees Stopped
	tm send-keys fg Enter
	press 2
	sees '^\[main '
	press q
	await has_state "$before"
}

@test "it ends when its terminal goes, even if it is deaf to that" {
	start_shell 80 24
	# The leak checker cannot stand a hang-up; see teardown.
	start env --ignore-signal=HUP LSAN_OPTIONS=detect_leaks=0 pmutool report --tui p
	sees 'q quit'
	tm kill-server
	await is_gone "$(<pid)"
}

@test "keys come from the terminal when the profile comes from standard input" {
	start_shell 80 24
	start sh -c 'cat p | pmutool report --tui -'
	shows_report "$TABLE" p
	quit
}

@test "in a pipe it is the plain report, and what does not suit it is refused" {
	equal "$(pmutool report --tui p)" "$(pmutool report --stdio p)"
	contains "$(on_terminal 80 pmutool report --tui --stdio p)" 'Function, then its callers'
	run -2 pmutool report --tui -o out p
	contains "$output" 'leave out -o'
	contains "$(on_terminal 200 env TERM=dumb pmutool report --tui p)" "'dumb' is unknown, or cannot move"
	run -0 readelf -d "$BUILD/pmutool"
	lacks "$output" curses
}
