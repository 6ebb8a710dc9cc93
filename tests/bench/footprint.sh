#!/usr/bin/env bash
# What the agent takes from a program with a thousand threads, under the timer.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

agent() {
	pmutool ebb-run --backend timer -g -o profile.json "$@"
}

# added THREADS: the bytes of address space.
added() {
	export THREADS=$1
	echo $(($(agent limits address_space) - $(limits address_space)))
}

figure "dlopen and dlclose, 1,000 threads: under the agent / alone" "$(
	export THREADS=1000
	for _ in {1..7}; do ratio "$(agent limits reloads 2000)" "$(limits reloads 2000)"; done | median
)" at-most 2
first=$(added 0)
figure "-g: address space for a process and its first thread, in KiB" $((first / 1024))
figure "-g: for each of 1,000 more threads, in KiB" $((($(added 1000) - first) / 1024000)) at-most 1024

THREADS=1000 BURN=0.01 agent limits workers
figure "-g, 1,000 threads at work: samples lost" "$(jq .lost profile.json)" at-most 0
figure "and the share of their CPU time that is covered" "$(jq .covered profile.json)" at-least 0.9
