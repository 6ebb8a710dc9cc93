#!/usr/bin/env bash
# What stat costs around a short command, and the shares that it gets on the L2 PMU, beside perf.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

short=(stat -e "task-clock,page-faults" true)
figure "stat around true: wall time, as a share of perf's" \
	"$(RUNS=40 ROUNDS=9 time_ratio "pmutool ${short[*]}" "perf ${short[*]}")" at-most 0.25
figure "stat around true: peak memory, as a share of perf's" \
	"$(ratio "$(peak_kib pmutool "${short[@]}")" "$(peak_kib perf "${short[@]}")")" at-most 0.333

contended=(dcache-ops ldrex icache-ops strex tlbi clrex)
alone=(barriers total-reads total-writes total-requests cycles)
events=$(printf 'l2cache_0/%s/,' "${contended[@]}" "${alone[@]}")
"$ROOT/tests/vm/run" centriq --with linux-perf -- sh -c "for tool in pmutool perf; do
	\$tool stat -x, -a -e ${events%,} sleep 1 2>&1 | sed s/^/\$tool,/; done" >shares

# least_share TOOL EVENT...
least_share() {
	printf ',l2cache_0/%s/,\n' "${@:2}" | grep -Ff - shares |
		awk -F, -v tool="$1" '$1 == tool { print $6 }' | sort -g | sed -n 1p
}

figure "L2, 6 contended events: least percent running" \
	"$(least_share pmutool "${contended[@]}")" at-least 48
figure "L2, 6 contended events: least percent running under perf" \
	"$(least_share perf "${contended[@]}")"
figure "L2, 5 uncontended events: least percent running" \
	"$(least_share pmutool "${alone[@]}")" at-least 98
figure "L2, 5 uncontended events: least percent running under perf" \
	"$(least_share perf "${alone[@]}")"
