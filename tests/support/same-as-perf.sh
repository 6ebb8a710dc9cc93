#!/bin/sh
# same-as-perf.sh FILE: fails, with the difference, unless pmutool and 'perf script' find the same
# samples and the same weight for each event and process of a perf.data file. It prints the samples.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Hardware traces would be decoded into samples that were never recorded.
perf script -f -i "$1" --no-itrace -G -F pid,period,event 2>/dev/null | awk '
	{ sub(/:$/, "", $3); samples[$3 " " $1]++; weight[$3 " " $1] += $2 }
	END { for (key in samples) printf "%s %d %.0f\n", key, samples[key], weight[key] }' |
	sort >"$scratch/theirs"

# A process has a row for each program that it ran.
cut -d ' ' -f 1 "$scratch/theirs" | uniq | while read -r event; do
	pmutool report -j --sort process -e "$event" "$1" | jq -r --arg event "$event" '
		.processes | map(select(.self > 0)) | group_by(.pid)[] |
		"\($event) \(.[0].pid) \(map(.self) | add) \(map(.self_weight) | add)"'
done | sort >"$scratch/ours"

diff "$scratch/theirs" "$scratch/ours" >&2
awk '{ all += $3 } END { print all; exit !all }' "$scratch/theirs"
