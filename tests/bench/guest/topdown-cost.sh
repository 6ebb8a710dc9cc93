#!/bin/sh
# In an Intel guest with one CPU. Prints for each run: the profiler, the program's elapsed and CPU
# time, and the samples of all events. perf is given the events and the rate that pmutool chose.
set -eu

# timed PROFILER...: the model's ticks run in every case.
timed() {
	turns -m >/proc/x86code
	"$@" cputime turns -t 2000 >took
	echo off >/proc/x86code
	xargs <took
}

# perf lacks some of the names.
codes() {
	for event in $(jq -r '.events[].name' profile.json); do
		pmutool conflicts -j -e "$event" |
			jq -r '.pmus[].events[] | if .type == 4 then "r" + .config[2:] else .event end'
	done | paste -sd ,
}

for _ in 1 2 3; do
	took=$(timed pmutool record -q --topdown -o profile)
	pmutool report -j profile >profile.json
	echo "pmutool $took $(jq '[.events[].samples] | add' profile.json)"

	took=$(timed perf record -q --no-bpf-event -B -N -o perf.data -F "$(jq .rate profile.json)" -e "$(codes)")
	echo "perf $took $(perf report --stats -i perf.data | awk '/SAMPLE events/ { print $3; exit }')"

	# A tick costs more for each running counter, so the baseline counts the same events.
	echo "none $(timed perf stat -o counts -e "$(codes)") 0"
done
