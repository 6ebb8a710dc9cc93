#!/usr/bin/env bash
# The stream of samples at scale: a large perf.data, many CPUs, and ever new stacks.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"

if ! perf record -q --no-bpf-event -B -N -o probe.data true 2>/dev/null; then
	echo "skipped: perf is missing, or may not record here"
	exit
fi
export PERF_BUILDID_DIR=$PWD/build-ids

# Each sample copies 8 KiB of stack, so 200 MB are about 24,000.
cat >parse.py <<'END'
import ast, concurrent.futures, textwrap, time
source = open(textwrap.__file__).read()
def parse(_):
    while time.process_time() < 7.2:
        compile(ast.parse(source), "textwrap", "exec")
list(concurrent.futures.ThreadPoolExecutor(4).map(parse, range(4)))
END
perf record -q --no-bpf-event -N -o perf.data -e cpu-clock:u -F 4000 -m 4096 --call-graph dwarf \
	/usr/bin/python3 parse.py
figure "python3's perf.data with copied stacks, in MB" $(($(stat -c %s perf.data) / 1000000)) at-least 200
# Without --no-inline, perf would spend most of its time asking addr2line.
figure "report of it: time / perf report's" \
	"$(RUNS=1 ROUNDS=3 time_ratio "pmutool report perf.data" "perf report -i perf.data --stdio --no-inline")" at-most 0.2
figure "report of it: peak memory / perf report's" \
	"$(ratio "$(peak_kib pmutool report perf.data)" "$(peak_kib perf report -i perf.data --stdio --no-inline)")"
rm perf.data

# costs KIND CPUS RECORDS: the median line of three.
costs() {
	for _ in 1 2 3; do ring-cost "$@"; done | sort -g | sed -n 2p
}

while read -r kind records title; do
	read -r few _ < <(costs "$kind" 16 "$records")
	read -r many busy full < <(costs "$kind" 1920 "$records")
	figure "$title: ns a record with 16 rings" "$few"
	figure "$title: with 1,920 rings / with 16" "$(ratio "$many" "$few")" at-most 2
	[[ $kind == reader ]] && continue
	figure "$title: % of a CPU to keep up with 1,920" "$busy" at-most 100
	figure "$title: the fullest that a ring gets, in %" "$full" at-most 100
done <<'END'
reader 4000000 ordering and decoding
flat 4000000 into a flat profile
stacks 640000 with copied stacks
END

# growth SECONDS: peak memory for a run in which nearly every stack is new.
growth() {
	peak_kib pmutool record -q -e cpu-clock:u --call-graph fp -F 25000 -o maze.pb.gz maze "$1"
	pmutool report -j maze.pb.gz | jq -e '.warnings | any(test("distinct stacks"))' >/dev/null
}

short=$(growth 8)
long=$(growth 80)
figure "ever new stacks: peak memory, 80 s / 8 s" "$(ratio "$long" "$short")" at-most 1.2
figure "ever new stacks: peak memory after 80 s, in MB" $((long * 1024 / 1000000)) at-most 256
