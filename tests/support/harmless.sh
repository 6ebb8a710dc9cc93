# shellcheck shell=sh
# What ebb-run must do under every back end, for the host's tests and the guests' alike.
# Set BACKEND, RATE (options) and BURN. The caller provides `fail`, and runs under `set -e`.

# profile [OPTION]... COMMAND...: into profile.json, with its output in "got" and its status last.
profile() {
	ended=0
	printf '%s\n' "$@" >arguments
	: >worked
	# shellcheck disable=SC2086
	pmutool ebb-run --backend "$BACKEND" $RATE -o profile.json "$@" >got 2>errors || ended=$?
	echo "status $ended" >>got
	grep -q "\"backend\":\"$BACKEND\"" profile.json || fail "no profile: $(cat errors)"
	reconciled
}

# figure KEY: a number from the profile's header.
figure() {
	sed -n "s/^[^[]*\"$1\":\([-0-9.e]*\).*/\1/p" profile.json
}

# The share that is said to be covered is within 10 points of the truth, and a gap has its warning.
# Each line of "worked" is BURN seconds in a function, so those with samples bound the truth from
# below and those without from above. In the emulator a cycle is a nanosecond, which gives it exactly.
reconciled() {
	awk -v burn="${BURN:-0.05}" -v emulated="${VM_QEMU:+$BACKEND}" '
		function header(key) {
			return match(json, "\"" key "\":[0-9.e-]+") ? \
				substr(json, RSTART + length(key) + 3, RLENGTH - length(key) - 3) + 0 : -1
		}
		FNR == NR { json = json $0; next }
		json ~ "\"name\":\"" $0 "\",\"module\":\"[^\"]*\",\"self\":[1-9]" { seen += burn; next }
		{ unseen += burn }
		END {
			cpu = (header("user_ns") + header("system_ns")) / 1e9
			covered = header("covered")
			if (cpu <= 0 || covered < 0 || covered > 1 || header("wall_ns") <= 0) exit 1
			if ((json ~ /CPU time was not sampled/) != (covered < 0.9)) exit 1
			if (json !~ /"event":"(cycles|cpu-clock)/ || header("lost") || json ~ /overwrote/) exit
			# A hypervisor may charge a thread for a time slice in which no timer could fire.
			least = (seen - (emulated ? 0 : 0.01)) / cpu; most = 1 - unseen / cpu
			if (emulated == "ebb") least = most = header("weight") / 1e9 / cpu
			# A daemon is sampled, though its time is not the command'\''s.
			if (least > 1) least = 1
			if (most < 0) exit
			printf "the truth is from %.3f to %.3f\n", least, most >"truth"
			exit covered < least - 0.1 || covered > most + 0.1
		}' profile.json worked || fail "not reconciled: $(cat truth profile.json)"
}

# harmless COMMAND...: it prints the same and ends in the same way as when it runs alone.
harmless() {
	ended=0
	(exec "$@" >wanted 2>alone) || ended=$?
	echo "status $ended" >>wanted
	[ "$ended" != 99 ] || fail "$* fails by itself: $(cat alone)"
	profile "$@"
	grep -v '^pmutool: ' errors | cat got - >all-got
	cat wanted alone | diff - all-got || fail "$* behaves differently under $BACKEND"
}

# These avoid jq, which takes longer to start in a guest than most of the runs take.
samples_in() {
	grep -o "{\"name\":\"$1\",\"module\":\"[^\"]*\",\"self\":[0-9]*" profile.json |
		awk -F: '{ sum += $NF } END { print sum + 0 }'
}

has_samples() {
	for name; do
		grep -q "{\"name\":\"$name\",\"module\":\"[^\"]*\",\"self\":[1-9]" profile.json || return
	done
}

# The emulator drops a branch that is pending at a context switch, and a short run may end before
# the watchdog mends that. Where LONG_BURN is set, such a run is made once more at that length. It
# must end as the first did, and is reported, and counted in the file RERUNS.
rerun() {
	first=$ended short=$BURN BURN=$LONG_BURN
	set --
	while IFS= read -r word; do set -- "$@" "$word"; done <arguments
	note "no samples in $name, so this ran again for longer: $*"
	echo "$*" >>"$RERUNS"
	profile "$@"
	BURN=$short
	[ "$ended" = "$first" ] || fail "$* ended with $first, and then with $ended: $(cat errors)"
}

sampled() {
	has_samples "$@" && return
	[ -z "${LONG_BURN-}" ] || rerun
	has_samples "$@" || fail "no samples in $name: $(cat profile.json)"
}

# splits A B PERCENT TOLERANCE: A's share of the two.
splits() {
	awk -v a="$(samples_in "$1")" -v b="$(samples_in "$2")" -v want="$3" -v off="$4" \
		'BEGIN { got = 100 * a / (a + b); exit !(got - want <= off && want - got <= off) }' ||
		fail "$1 and $2 are not split $3 within $4: $(cat profile.json)"
}

warns() {
	grep -Eq "\"warnings\":\[[^]]*$1" profile.json ||
		fail "no warning of /$1/: $(cat profile.json)"
}

every_exec() {
	for way in execv execve execvp execvpe execl execle execlp fexecve execveat; do
		harmless family start $way
		sampled in_parent in_child
	done
	harmless family thread_execs
	sampled in_child
	! grep outlived profile.json || fail "the old program is thought to live on"
}

every_child() {
	for way in fork _Fork vfork clone posix_spawn posix_spawnp system popen; do
		harmless family start $way
		sampled in_parent in_child afterwards
	done
}

exec_that_fails_or_is_unseen() {
	harmless family failed_exec
	sampled in_parent afterwards
	harmless family raw_exec
	sampled in_parent
}

shell_that_execs() {
	# shellcheck disable=SC2016
	harmless sh -c 'for i in $(seq "${ROUNDS:-50}"); do sh -c "exec true" || echo "died: $?"; done'
}

big_fork() {
	harmless family big_fork
	sampled in_parent in_child
}

sudden_ends() {
	for way in exit segv kill ill; do
		harmless family end $way
		sampled in_parent
	done
}

threads() {
	harmless family threads
	sampled in_parent in_child afterwards
	harmless family main_leaves_first
	sampled in_child
	harmless signalled cancels
	sampled afterwards
}

short_threads() {
	harmless family many_threads 1000
	sampled afterwards
}

closed_descriptors() {
	harmless family close_all
	sampled afterwards in_child
}

own_environment() {
	harmless env -u _ sh -c 'env | sort'
	# AddressSanitizer, in the launcher under test, objects to any LD_PRELOAD.
	export ASAN_OPTIONS="${ASAN_OPTIONS-}:verify_asan_link_order=0"
	export LD_PRELOAD="$TEST_BIN/libplug_b.so"
	harmless sh -c 'grep -q libplug_b /proc/$$/maps && family start system'
	grep -qx "LD_PRELOAD=$LD_PRELOAD" got
	sampled in_child
}

own_signals() {
	harmless signalled own_handlers
	sampled in_parent afterwards
	harmless signalled block_all
	sampled in_parent in_child
	harmless signalled queue_order
}

sleeps_and_errno() {
	harmless signalled sleeps
	harmless signalled keeps_errno
	sampled in_parent
}

small_stacks() {
	for scenario in small_stack coroutine; do
		harmless signalled $scenario
		sampled in_child
	done
	harmless signalled alternate_stack
	sampled in_parent afterwards
	harmless signalled two_on_alternate
	sampled afterwards
}

jumps_out_of_handlers() {
	harmless signalled jumps
	sampled afterwards
}

libraries() {
	harmless sampled killed_in_library
	sampled in_plug_a
	harmless sampled load_from_two_threads
	sampled in_plug_a in_plug_b
}

# reloads TOLERANCE
reloads() {
	profile sampled reload
	splits in_plug_a in_plug_b 75 "$1"
}

# lockstep NANOSECONDS TOLERANCE
lockstep() {
	profile -c "$1" sampled lockstep "$1"
	splits in_parent in_child 50 "$2"
}

stacks() {
	# shellcheck disable=SC2086
	pmutool ebb-run --backend "$BACKEND" $RATE -g --all-user -o profile.folded sampled stacks
	grep in_plug_a profile.folded >leaves
	whole='descend;recurse;recurse;recurse;recurse;in_plug_a [0-9]+$'
	! grep -Ev "$whole" leaves || fail "wrong stacks"
	! grep 'cut off' leaves || fail "stacks are cut off"
	grep -q ';main;' leaves || fail "the first thread is missing: $(cat leaves)"
	grep -qv ';main;' leaves || fail "the second thread is missing: $(cat leaves)"
}

# outlives SCENARIO: the child goes on to start threads and programs after the launcher has gone.
outlives() {
	unset PMUTOOL_WIDTH # Any variable of ours that the child sees is then a leak.
	# shellcheck disable=SC2086
	pmutool ebb-run --backend "$BACKEND" $RATE -o profile.json family "$1" 3>&- || true
	touch go
	for _ in $(seq 600); do
		[ -e survived ] && break
		sleep 0.05
	done
	[ "$(grep -c 'status 0x700' survived)" = 3 ] || fail "harmed: $(cat survived*)"
	! grep -E 'PRELOAD|PMUTOOL|ld.so' survived || fail "the agent shows"
}

daemon() {
	outlives daemonise
	sampled in_parent
	warns '1 process outlived the command'
}

# The rest concerns only the agent.

pauses() {
	harmless pausing pauses
	sampled in_parent afterwards
	[ "$(samples_in in_child)" = 0 ] || fail "sampled while paused"
	warns 'while paused'
}

unreachable_programs() {
	harmless sh -c 'split-static 0; split-static 0; exit 4'
	warns 'split-static is statically linked .and 1 more'
	harmless family change_root
	sampled in_parent in_child afterwards
	harmless family drop_privileges
	sampled in_parent
	warns 'echo ran as another user'
}

# footprint COMMAND...: the launcher's own memory and the shared memory, in KiB, at the end.
footprint() {
	# shellcheck disable=SC2016,SC2086
	small-pages "${PLAIN_BUILD:+$PLAIN_BUILD/}pmutool" ebb-run --backend "$BACKEND" $RATE \
		-o /dev/null sh -c '
		"$@" >/dev/null || exit
		sleep 0.1
		for fd in /proc/$PPID/fd/*; do
			case $(readlink $fd) in /memfd:pmutool*) blocks=$(stat -Lc %b $fd) ;; esac
		done
		awk "/^RssAnon/ { print \$2 + $blocks / 2 }" /proc/$PPID/status' sh "$@"
}

# stays_flat COMMAND SMALL LARGE: within 1 MiB.
stays_flat() {
	# shellcheck disable=SC2086
	small=$(footprint $1 "$2") large=$(footprint $1 "$3")
	[ "$small" -gt 0 ] || fail "no measure of memory"
	[ $((large - small)) -le 1024 ] || fail "$1: $small KiB for $2, but $large KiB for $3"
}

scribbles() {
	for byte in 0 2 0xff; do
		harmless sampled scribble $byte
	done
}

handler() {
	profile --handler "$TEST_BIN/libclobber.so" signalled keeps_errno
	calls=$(sed -n 's/^clobber: \([0-9]*\) calls.*/\1/p' errors)
	grep -qx 'status 0' got || fail "$(cat got errors)"
	[ "$calls" -gt 0 ] || fail "$(cat errors)"
	# A few more may be taken after the handler's destructor has printed.
	[ "$calls" -le "$(jq .samples profile.json)" ] || fail "more calls than samples"
	profile --handler "$TEST_BIN/libdeepest.so" sampled stacks
	grep -q '^deepest: [1-9][0-9]* samples' errors || fail "$(cat errors)"
}
