# What the tests of the view in the terminal share. It runs in a tmux of the test's own.
load record

tm() {
	tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null -u "$@"
}

# A hang-up brings SIGCONT. If that comes while the leak checker stops the process, it spins for ever.
# So a view that is still open ends before its terminal does.
teardown() {
	if [[ -s pid && ! -e status ]] && kill -CONT "$(<pid)" 2>/dev/null && kill "$(<pid)"; then
		await is_gone "$(<pid)"
	fi
	[[ ! -S $BATS_TEST_TMPDIR/tmux ]] || tm kill-server || true
	end_processes
	# The sanitizers report to files, since the view would draw over their messages.
	[[ ! $(compgen -G "$BATS_TEST_TMPDIR/sanitizer.*") ]] || fail "$(cat "$BATS_TEST_TMPDIR"/sanitizer.*)"
}

# start_shell COLUMNS ROWS: an interactive one, for job control.
start_shell() {
	needs tmux
	tm new-session -d -x "$1" -y "$2" env PS1='ready> ' HISTFILE= TMPDIR="$PWD" \
		ASAN_OPTIONS="log_path=$PWD/sanitizer" UBSAN_OPTIONS="log_path=$PWD/sanitizer" \
		dash -i 3>&-
	sees '^ready>'
}

# start WORD...: types that command. The file "pid" gets its id, and "status" its exit status.
start() {
	rm -f pid status
	# shellcheck disable=SC2016 # The script expands it.
	printf 'echo $$ >pid\nexec %s\n' "$(printf '%q ' "$@")" >script
	tm send-keys 'clear; bash script; echo $? >status' Enter
}

# browse ARG...: report --tui, in a new shell unless there is one.
browse() {
	[[ -S tmux ]] || start_shell 80 24
	start pmutool report --tui "$@"
	sees 'q quit'
}

press() {
	local key
	for key; do
		tm send-keys -- "$key"
	done
}

screen() {
	tm capture-pane -p
}

shows() {
	screen | grep -qE -- "$1"
}

lacks_on_screen() {
	! shows "$1"
}

# sees REGEX...: waits for a line that matches each.
sees() {
	local pattern
	for pattern; do
		await shows "$pattern" || fail "$(screen)" || return
	done
}

# ends_with STATUS
ends_with() {
	await test -s status || fail "$(screen)"
	equal "$(<status)" "$1"
}

quit() {
	press q
	ends_with "${1:-0}"
}

# table_rows REGEX [COUNT]: the first 8 or COUNT rows of the table on standard input whose titles
# match. Bars, intervals and padding are removed, so that the view and the report can be compared.
table_rows() {
	sed -n "/$1/,\$p" | sed -E -e '1d' -e '/^( *|and [0-9]+ more.*|(Self|Total) [0-9].*: .*)$/,$d' \
		-e 's/[█▉▊▋▌▍▎▏░]+//g; s/ ±[0-9.]+ / /; s/ +/ /g; s/^ | $//g' | head -n "${2:-8}"
}

has_rows() {
	[[ $(screen | table_rows "$1") == "$2" ]]
}

# shows_report 'TITLES' ARG...: the table on the screen is that of the text report.
shows_report() {
	local expected
	expected=$(pmutool report --top 8 "${@:2}" | table_rows "$1")
	[[ $expected ]] || fail "the report has no table with '$1'"
	await has_rows "$1" "$expected" || fail "expected:" "$expected" "$(screen)"
}

# The modes of the terminal, and whether its own screen and its cursor are shown.
terminal_state() {
	stty -g -F "$(tm display -p '#{pane_tty}')"
	tm display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}'
}

has_state() {
	[[ $(terminal_state) == "$1" ]]
}

is_gone() {
	[[ ! -e /proc/$1 || $(<"/proc/$1/stat") == *') Z '* ]]
}
