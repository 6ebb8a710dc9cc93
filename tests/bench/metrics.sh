#!/usr/bin/env bash
# What planning metrics is worth beside perf, and what it costs.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

# shares MACHINE GROUP [GROUP]...: the first group has the target.
shares() {
	local kind name ours perfs log=$1.shares
	"$ROOT/tests/vm/run" "$1" --with linux-perf --timeout 1500 \
		--file "$ROOT/tests/bench/guest/metric-shares.sh" -- sh metric-shares.sh "${@:2}" >"$log"
	while read -r kind name ours perfs; do
		[[ $kind == task && $name == "$2" ]] || continue
		figure "$1 $name: least share, $ours% / perf's $perfs%" \
			"$(awk -v a="$ours" -v b="$perfs" 'BEGIN { printf "%.1f\n", a / (b > 0.01 ? b : 0.01) }')" at-least 3
	done <"$log"
	# Shares are counted in whole turns, so two equal plans can differ by a point.
	awk '$4 != "none" && $3 + 1 < $4' "$log" | tee behind
	figure "$1: groups of $(grep -c ^cpus "$log") with less than perf's least share" "$(wc -l <behind)" at-most 0
}

shares power9 cpi_breakdown dl1_reloads_percent_per_inst general
shares power10 CPI dL1_Reloads General
shares icelake TopdownL3 TopdownL2

# hyperfine takes status 1, which here only says that there are conflicts, for a failure.
cat >plan <<'END'
#!/bin/sh
pmutool conflicts --model "$1" --json -M all 2>/dev/null || [ $? = 1 ]
END
chmod +x plan
for model in power8 power9 power10 skylakex icelakex sapphirerapids amdzen3 neoverse-n1; do
	figure "$model: seconds to plan all $(./plan "$model" | jq '.metrics | length') metrics" \
		"$(printf %.3f "$(seconds ./plan "$model")")" at-most 1
done
