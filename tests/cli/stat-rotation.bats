#!/usr/bin/env bats
# Rotation on machines of any size. Their kernel and their clock are those of libfakecpus.c.
# shellcheck disable=SC2016,SC2154
load stat

KERNELS='the kernel rotated the buckets'

# machine FIXTURE CPUS
machine() {
	[[ -d tree ]] || { cp -r "$FIXTURES/$1" tree && chmod -R u+w tree; }
	for file in online present possible; do
		put tree/sys/devices/system/cpu/$file "0-$(($2 - 1))"
	done
}

# simulate OPTION...: sets $output, $ioctls, $reads, $descriptors, and $cost in units of 0.01%.
simulate() {
	local awake asleep
	run -0 env FAKE_LOG=log LD_PRELOAD="$TEST_BIN/libfakecpus.so" \
		ASAN_OPTIONS=verify_asan_link_order=0 pmutool stat --sysroot tree -j -o rows "$@"
	read -r ioctls reads descriptors awake asleep <log
	cost=$((10000 * awake / (awake + asleep)))
}

# tally FILTER: how many rows give each result.
tally() {
	jq -r "$1" rows | sort | uniq -c | xargs
}

# all_near FILTER EXPECTED PERCENT: the values of the events that it selects.
all_near() {
	local extremes
	extremes=$(jq -rs "map(select(.event and ($1)) | .\"counter-value\" | tonumber * 100 / $2) |
		min, max" rows)
	near "${extremes%$'\n'*}" 100 "$3"
	near "${extremes#*$'\n'}" 100 "$3"
}

@test "on 240 and 1,920 CPUs the kernel rotates, and each interval has every metric" {
	for cpus in 240 1920; do
		machine power10 $cpus
		simulate -a --td-level 2 -I 1000 --timeout 3000
		contains "$output" "$KERNELS"
		equal "${#lines[@]}" 1
		equal "$(tally 'select(.metric).status')" "$((3 * 26)) estimated"
		all_near '.interval > 1.5' "${cpus}e9" 1
		all_near '.interval < 1.5' "${cpus}e9" 2
		# Each of nine buckets is enabled once and disabled once, and so is the probe's.
		((ioctls <= 2 * 9 * (cpus + 1)))
	done
}

@test "a CPU's bucket is read with one call" {
	machine power10 1920
	simulate -a --td-level 2 -I 1000 --timeout 3000
	before=$reads
	simulate -a --td-level 2 -I 1000 --timeout 4000
	# One more interval has nine buckets to read, and a few looks at whether the CPU lives.
	((reads - before >= 9 * 1920 && reads - before <= 12 * 1920)) || fail "$before, then $reads"
}

@test "switching, and looking for other users, take at most 2.5% of a CPU" {
	for cpus in 1 16 64 240 1920; do
		machine power10 $cpus
		simulate -a --td-level 2 --timeout 15000
		((cost > 0 && cost <= 250)) || fail "$cpus CPUs: $cost"
		all_near true "${cpus}e9 / 15" 1
		if ((cpus <= 64)); then equal "$output" ''; else contains "$output" "$KERNELS"; fi
	done
	simulate -a --metric 'fits=r1001e/r2001e+r3001e' --timeout 15000
	equal "$output$(tally .status)" '4 counted'
	((cost > 0 && cost <= 250))
}

@test "on a small machine too, each interval that the kernel could fill has every metric" {
	machine power10 2
	for ms in 40 60 80 100 200; do
		simulate -a --td-level 2 -I $ms --interval-count 40
		equal "$(tally 'select(.metric).status')" "$((40 * 26)) estimated"
		((ms < 100)) || equal "$output" ''
	done
}

@test "the kernel gets the turns when switching proves slower than was thought" {
	machine power10 8
	simulate -a --td-level 2 -I 1000 --timeout 10000 --summary
	equal "$output$(tally 'select(.metric).low != null')" "$((11 * 26)) true"
	FAKE_CALL_NS=100000 simulate -a --td-level 2 -I 1000 --timeout 10000 --summary
	contains "$output" "$KERNELS"
	((ioctls < 5 * 2 * 9 * 8))
	equal "$(tally 'select(.metric) | .status, .low')" "$((11 * 26)) estimated $((11 * 26)) null"
	equal "$(tally 'select(.event).low')" "$((11 * 27)) null"
}

@test "the table gives no error for the kernel's turns, and no advice that would not help" {
	machine power10 240
	run -0 env LD_PRELOAD="$TEST_BIN/libfakecpus.so" ASAN_OPTIONS=verify_asan_link_order=0 \
		pmutool stat --sysroot tree -a -M CPI --timeout 2000
	contains "$output" "$KERNELS" '+-?'
	lacks "$output" 'too few turns'
}

@test "work in step with the kernel's turns is seen by each event on some CPUs" {
	machine power10 243
	FAKE_BURST_MS=36 simulate -a --td-level 2 --timeout 14400
	# The CPUs start over four ticks, so each bucket has the bursts on 27 of them, give or take 4.
	all_near true '243e9 / 1.6' 16
}

@test "a bucket that the kernel can no longer fit is opened event by event" {
	make_pmu tree cpu 4 format/event=config:0-15
	machine - 1000
	FAKE_COUNTERS=4 FAKE_RIVAL_MS=1500 simulate -a -e r1,r2,r3,r4,r5,r6,r7,r8 -I 1000 --timeout 5000
	contains "$output" "$KERNELS" 'another user took some of the counters'
	all_near '.interval > 3.5' 1000e9 5
}

@test "a hybrid machine's task has one copy of the events for each kind of core" {
	make_pmu tree cpu_core 4 cpus=0-15 format/event=config:0-7
	make_pmu tree cpu_atom 10 cpus=16-31 format/event=config:0-7
	machine - 32
	simulate -t $$ -e cycles,instructions,branches --timeout 100
	# Each CPU adds only a clock. One more event anchors the thread while those are opened.
	equal "$descriptors" $((2 * 3 + 32 + 1))
}

@test "beside a guest with a mediated PMU, the host's time alone is counted and estimated" {
	for cpus in 2 240; do
		machine power10 $cpus
		FAKE_GUEST=75 simulate -a --td-level 2 --timeout 4000
		contains "$output" 'leave out guests'
		all_near true "${cpus}e9" 3
	done
	FAKE_GUEST=75 simulate -a -e cycles:G,instructions --timeout 100
	equal "$(rows .status)" 'not supported counted'
}

@test "and so do regions and profiles leave guests out" {
	export FAKE_PMU=mediated ASAN_OPTIONS=verify_asan_link_order=0
	make_pmu tree cpu 4 format/event=config:0-15
	LD_PRELOAD=$TEST_BIN/libfakepmu.so run -0 count --sysroot tree --regions -e cycles regions faults
	equal "$(jq -r .status rows | sort -u)" counted
	LD_PRELOAD=$TEST_BIN/libfakepmu.so run -0 pmutool record --sysroot tree -e cycles split 0.03
	matches "$output" '[1-9][0-9]* samples'
}
