# shellcheck shell=sh disable=SC2154
# machines: centriq

of() {
	jq "select(.metric == \"$1\") | .\"metric-value\"" rows
}

l2_metrics() {
	requires model
	run pmutool stat -j -o rows -a -M centriq_l2 sleep 2
	equal "$status" 0
	near "$(of l2_request_rate)" "$(calc "$(truth rate total-requests) / 1e6")" 1%
	near "$(of l2_tlbi_rate)" "$(calc "$(truth rate tlbi) / 1e6")" 1%
	near "$(of l2_strex_per_ldrex)" "$(calc "$(truth rate strex) / $(truth rate ldrex)")" 1%
	near "$(of l2_read_share)" \
		"$(calc "100 / (1 + $(truth rate total-writes) / $(truth rate total-reads))")" 1%
}
check "the L2's metrics are within 1% of their formulas on the true rates" l2_metrics
