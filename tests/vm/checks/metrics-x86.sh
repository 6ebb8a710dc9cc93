# shellcheck shell=sh disable=SC2154,SC2016
# machines: skylake icelake sapphirerapids zen3
# options: --file tests/support/formulas.awk

# Writes the script "rate-of EVENT". The plan has no code for a generic event, nor for the second of
# two names for one code. So the script counts that event alone, and prints the rate of the line of
# the model whose "counted" has grown.
write_rate_of() {
	cat >rate-of <<-'END'
		cat /proc/x86model >before
		pmutool stat -e "$1" true 2>alone
		awk 'NR == FNR { was[$2] = $6; next } FNR > 1 && $6 > was[$2] + 0 { print $4 }' before /proc/x86model
	END
}

# with_verdict VERDICT: the metrics that got it, on one line.
with_verdict() {
	sed -n "s/^$1 //p" verdicts | sort | xargs
}

# values_are_true LEAST UNKNOWN UNDEFINED UNSUPPORTED METRICS OPTION...
# Every one of METRICS is right, and there are at least LEAST, apart from those that need a PMU that
# the guest lacks, and from exactly those in the three lists. formulas.awk explains the verdicts.
values_are_true() {
	requires model
	least=$1 unknown=$2 undefined=$3 unsupported=$4 metrics=$5
	shift 5
	run pmutool stat -j -o rows -e duration_time -M "$metrics" "$@"
	equal "$status" 0
	pmutool conflicts -j -M "$metrics" >plan || at_most $? 1 "the status of conflicts"
	equal "$(jq -s 'map(select(.metric)) | length' rows)" "$(jq '.metrics | length' plan)" "metrics with a row"
	{
		cat /proc/x86model
		jq -r '.pmus[] | select(.pmu == "cpu") | .events[] | select(.type == 4) |
			"event \(.event) \(.config)\(if .config1 == "0x0" then "" else ":" + .config1 end)"' plan
		pmutool list --metrics -j | jq -r '.metrics[] | "formula \(.name) \(.scale) \(.formula)"'
		jq -r 'select(.metric and .status != "not supported") | "got \(.metric) \(."metric-value")"' rows
	} >facts
	write_rate_of
	awk -v seconds="$(jq 'select(.event == "duration_time") | .raw / 1e9' rows)" -v rate_of='sh rate-of' \
		-f "$FILES/formulas.awk" facts >verdicts
	equal "$(grep ^wrong verdicts)" ''
	at_least "$(grep -c ^right verdicts)" "$least" "metrics compared"
	equal "$(with_verdict unknown)" "$unknown" "metrics that the evaluator cannot judge"
	equal "$(with_verdict undefined)" "$undefined" "metrics that divide by zero"
	# The guests have no uncore or cstate PMU.
	jq -r 'select(.metric and .status == "not supported") | "\(.metric) \(.reason)"' rows >refused
	equal "$(grep -v 'needs the PMU' refused | cut -d ' ' -f 1 | sort | xargs)" "$unsupported" "metrics not supported"
	absent=$(sed -n 's/.*needs the PMU \([^,]*\),.*/\1/p' refused | sort -u | xargs | tr ' ' '|')
	no_match "$(ls /sys/bus/event_source/devices)" "^(uncore_)?(${absent:-none})"
	note "$(grep -c ^right verdicts) of $(wc -l <verdicts) metrics could be compared"
}

# The model has no rate for msr/smi/, the guests have no msr/aperf/, and each core lacks some generic events.
all="every metric is within 1% of its formula on the true rates"
lacking='backend_stalled frontend_stalled not_stalled smi_cycles'
case $VM_MACHINE in
zen3) check "$all" values_are_true 23 '' '' 'backend_stalled llc_miss_rate llc_mpki not_stalled' all -a sleep 5 ;;
skylake) check "$all" values_are_true 235 smi_num '' "$lacking" all -a sleep 20 ;;
icelake)
	# At the model's rates, no slot is left for tma_branch_mispredicts, and these divide by it.
	by_zero="tma_info_bad_spec_branch_misprediction_cost tma_info_bottleneck_instruction_fetch_bw \
tma_info_bottleneck_irregular_overhead tma_info_bottleneck_mispredictions tma_info_bottleneck_other_bottlenecks"
	check "$all" values_are_true 239 smi_num "$by_zero" "$lacking" all -a sleep 20
	;;
sapphirerapids) check "$all" values_are_true 260 smi_num '' "$lacking" all -a sleep 20 ;;
esac
[ "$VM_MACHINE" = zen3 ] || check "and with --exact" values_are_true 8 '' '' '' TopdownL2 --exact -a sleep 1

tree() {
	requires root
	run pmutool stat --topdown deeds spin=100
	equal "$status" 0
	largest=$(echo "$err" | sed -n 's/.*%  > \([a-z_]*\) .*/\1/p')
	match "$err" "^ Largest: ${largest:?}, at "
}

# Linux gives Zen 3 no event for the back end's stalls.
no_verdict() {
	requires model
	run pmutool stat --topdown deeds spin=20
	match "$err" '^ No cause can be called the largest: 86.0% '
	no_match "$err" 'Largest|>'
}

# With no tables, the tree is made of the events that Linux names. The model's fractions are of 255.
without_tables() {
	requires model
	mkdir -p none/x86
	: >none/x86/mapfile.csv
	run pmutool stat --tables none -j --td-level 2 deeds spin=20
	equal "$(echo "$err" | jq -r 'select(.metric) | "\(.metric[4:]) \(."metric-value" * 2.55 | round)"' | sort | xargs)" \
		"backend_bound 85 bad_speculation 17 branch_mispredicts 11 core_bound 25 fetch_bandwidth 21 fetch_latency 30 \
frontend_bound 51 heavy_operations 34 light_operations 68 machine_clears 6 memory_bound 60 retiring 102"
}

case $VM_MACHINE in
zen3) check "--topdown gives no verdict on a seventh of the cycles" no_verdict ;;
*) check "--topdown answers for a task" tree ;;
esac
[ "$VM_MACHINE" != sapphirerapids ] || check "and has two levels with no tables" without_tables
