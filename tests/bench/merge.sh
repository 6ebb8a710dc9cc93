#!/usr/bin/env bash
# Merging 1,000 ranks of a real profile with call stacks.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"

# merge ARG...: prints its seconds of CPU time and its peak in MB.
merge() {
	command time -f '%U %S %M' -o used pmutool report "$@" 2>log || { cat log >&2 && return 1; }
	awk '{ printf "%.1f %.0f\n", $1 + $2, $3 * 1024 / 1e6 }' used
}

pmutool record -q -g -F 1000 -o clang.pb.gz clang -O2 -g -w -D_GNU_SOURCE -iquote "$ROOT" \
	-iquote "$ROOT/lib" -c "$ROOT"/lib/{base,plan,metric}/*.c
figure "samples in one rank" "$(pmutool report -j --top 1 clang.pb.gz | jq .samples)"
make-ranks clang.pb.gz 1000

declare -A seconds
for ending in txt json svg pb.gz; do
	used=$(merge rank*.pb.gz -o "all.$ending")
	seconds[$ending]=${used% *}
	figure "1,000 ranks to .$ending: CPU time (s)" "${used% *}"
	figure "1,000 ranks to .$ending: peak memory (MB)" "${used#* }" at-most 1000
done
figure "samples in the saved merger / in the ranks" "$(ratio \
	"$(pmutool report -j --top 1 all.pb.gz | jq .samples)" "$(jq .samples all.json)")" at-least 1
used=$(merge rank00*.pb.gz -o all.txt)
figure "time for each of 1,000 ranks / for each of 100" \
	"$(ratio "$(ratio "${seconds[txt]}" "${used% *}")" 10)" at-most 1.25
