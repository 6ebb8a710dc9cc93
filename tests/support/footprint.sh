# shellcheck shell=sh
# Runs that come close to a limit, or that a back end sees only part of. It follows harmless.sh.

tight_address_space() {
	# 9 is RLIMIT_AS.
	export LIMITS="9=536870912" RATE="$RATE -g"
	for THREADS in 16 100; do
		export THREADS
		harmless limits within pool
	done
	[ "$BACKEND" = perf ] || warns "sampling could not start in [0-9]+ threads.*ulimit -v"
}

locked_memory() {
	RATE="$RATE -g"
	harmless limits locks_all
	sampled in_child
}

# few_mappings THREADS: more than the agent's share of vm.max_map_count has room for.
few_mappings() {
	export THREADS="$1"
	harmless limits many_mappings
	sampled in_parent
	[ "$BACKEND" = perf ] || warns "sampling could not start in [0-9]+ threads.*max_map_count"
}

# seeded_limits SEED...: every limit is the stated margin above what the program needs alone.
seeded_limits() {
	rate=$RATE
	for SEED; do
		export SEED
		LIMITS=$(limits seeded_limits)
		export LIMITS
		echo "seed $SEED: $LIMITS"
		[ $((SEED % 2)) = 0 ] && RATE=$rate || RATE="$rate -g"
		harmless limits within seeded
	done
}

older_linker() {
	linker=$(awk '$NF ~ /\/ld(64|-linux)[^\/]*$/ { print $NF; exit }' /proc/self/maps)
	cp "$linker" ld-linux-own.so
	harmless sh -c "split-own-linker $BURN; exit 4"
	sampled heavy
	sed 's/release version 2\.[0-9][0-9]/release version 2.17/' "$linker" >ld-linux-own.so
	harmless sh -c "split-own-linker $BURN; exit 4"
	if [ "$BACKEND" = perf ]; then
		sampled heavy
	else
		warns 'split-own-linker has its own dynamic linker, older'
		warns 'not sampled: [^"]*probably in [^ ]*split-own-linker'
	fi
}

# many_binaries COUNT SECONDS: more of them than pmutool may have descriptors.
many_binaries() {
	for i in $(seq "$1"); do cp "$TEST_BIN/split" "copy$i"; done
	# shellcheck disable=SC3045
	ulimit -n "$1"
	RATE="$RATE -g"
	# shellcheck disable=SC2016
	profile sh -c 'for copy in copy*; do ./$copy $0; done' "$2"
	! grep -E 'cannot open|"name":"copy[0-9]*\+0x[0-9a-f]*","module":"[^"]*","self":[1-9]{2}' \
		profile.json || fail "some code has no name"
	named=$(grep -o '"name":"heavy","module":"copy' profile.json | wc -l)
	[ "$named" -ge $(($1 * 3 / 4)) ] || fail "heavy() is named in $named of $1"
}

# covers SHARE: within 10 points.
covers() {
	awk -v got="$(figure covered)" -v want="$1" 'BEGIN { exit (got - want) * (got - want) > 0.01 }' ||
		fail "the truth is $1: $(cat profile.json)"
}

time_in_kernel() {
	harmless gaps in_kernel
	if [ "$BACKEND" = timer ]; then
		covers 1
		return
	fi
	if [ "$BACKEND" = perf ] && kernel-allows kernel; then
		covers 1
		RATE='-e cpu-clock:u'
		harmless gaps in_kernel
	fi
	covers 0.5
	warns 'not sampled: [0-9]+% in the kernel'
}

unseen_child() {
	harmless gaps raw_child
	if [ "$BACKEND" = perf ]; then
		covers 1
	else
		covers 0.5
		warns '[3-6][0-9]% for a reason that pmutool does not know'
	fi
}

handler_on_alternate_stack() {
	harmless gaps on_alternate_stack
	if [ "$BACKEND" = perf ]; then
		splits in_parent in_child 50 10
	else
		covers 0.5
		warns '[3-6][0-9]% in signal handlers on an alternate stack'
		[ "$(($(samples_in in_parent) * 10))" -gt $(($(figure samples) * 8)) ] ||
			fail "the handler's time went elsewhere: $(cat profile.json)"
	fi
}

pidfd_child() {
	harmless gaps pidfd_child
	sampled in_child
}

# The period is longer than the run.
no_samples() {
	pmutool ebb-run --backend "$BACKEND" -c 1000000000 split 0.001 2>errors >got
	if grep -q ' in 0 samples' errors; then
		grep -q '^No samples were taken\.$' errors || fail "$(cat errors)"
	fi
	! grep seldom errors || fail "a cause was guessed"
}
