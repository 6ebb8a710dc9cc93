#!/usr/bin/env bash
# What rotation costs on large machines, whose kernel tests/programs/libfakecpus.c simulates.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

cp -r "$ROOT/tests/fixtures/power10" tree
chmod -R u+w tree

# simulate OPTION...: leaves the rows in "rows", and prints the percentage of the time awake.
simulate() {
	FAKE_OWN_TIME=1 FAKE_LOG=log LD_PRELOAD=$BUILD/tests/bin/libfakecpus.so \
		pmutool stat --sysroot tree -a --td-level 2 -j -o rows "$@" 2>warnings
	awk '{ printf "%.2f\n", 100 * $4 / ($4 + $5) }' log
}

# cost OPTION...: the median of three runs.
cost() {
	for _ in 1 2 3; do simulate "$@"; done | median
}

rotator() {
	if grep -q 'the kernel rotated' warnings; then echo kernel; else echo pmutool; fi
}

for cpus in 32 240 1920; do
	for file in online present possible; do
		echo "0-$((cpus - 1))" >tree/sys/devices/system/cpu/$file
	done
	figure "$cpus simulated CPUs: percent of one CPU" "$(cost --timeout 60000)" at-most 2.5
	figure "who rotates" "$(rotator)"
	figure "with -I 1000, the intervals' reading included" "$(cost -I 1000 --timeout 20000)" at-most 2.5
	figure "who rotates" "$(rotator)"
	figure "metrics that an interval lacks" \
		"$(jq -s 'map(select(.metric and .status != "estimated")) | length' rows)" at-most 0
	figure "the first interval's excess time, percent" \
		"$(jq -s "map(select(.event))[0].enabled / $cpus / 1e7 - 100 | . * 10 | round / 10" rows)"
	figure "with -I 5000" "$(cost -I 5000 --timeout 60000)" at-most 2.5
	figure "who rotates" "$(rotator)"
	figure "descriptors" "$(cut -d' ' -f3 log)"
done
