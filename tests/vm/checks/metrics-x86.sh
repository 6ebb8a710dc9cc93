# shellcheck shell=sh disable=SC2154,SC2016
# machines: skylake icelake sapphirerapids zen3

# A second reading of the formula language, which shares nothing with pmutool's. Its input is the
# model's rates, then "event NAME CODE", "formula NAME SCALE TEXT" and "got NAME VALUE" lines.
# A metric is right, wrong, unknown for want of an event's rate, or undefined as it divides by zero.
EVALUATOR='
function advance() {
	sub(/^ +/, "", text)
	if (!match(text, "^\047[^\047]*\047") && !match(text, /^([0-9.]+(e-?[0-9]+)?|[A-Za-z_#]([A-Za-z0-9_.:@]|\\.)*|.)/)) RLENGTH = 0
	token = substr(text, 1, RLENGTH)
	text = substr(text, RLENGTH + 1)
}
function took(wanted) { if (token != wanted) return 0; advance(); return 1 }
function ask(name,   command, answer, found) {
	command = "sh /tmp/rate-of " name
	found = (command | getline answer) > 0
	close(command)
	return found ? answer * seconds : NAN
}
function named(name,   rest, next_token, value) {
	if (!(tolower(name) in formula) || tolower(name) in open) {
		gsub(/\\/, "", name); gsub("\047", "", name); gsub(/@/, "/", name)
		if (!(tolower(name) in count)) count[tolower(name)] = ask(name)
		return count[tolower(name)]
	}
	name = tolower(name)
	if (name in known) return known[name]
	rest = text; next_token = token; text = formula[name]; open[name]
	advance(); value = choice()
	text = rest; token = next_token; delete open[name]
	return known[name] = value
}
function atom(   name, a, b) {
	if (took("(")) { a = choice(); took(")"); return a }
	if (took("-")) return apply("-", 0, atom())
	name = token; advance()
	if (name ~ /^[0-9.]/) return name + 0
	if (!took("(")) return named(name)
	a = choice(); if (took(",")) b = choice(); took(")")
	return name == "has_event" ? a != NAN : apply(name, a, b)
}
function apply(op, a, b) {
	if (a == NAN || b == NAN) return NAN
	if (a == UNDEFINED || b == UNDEFINED) return UNDEFINED
	if (op == "+") return a + b
	if (op == "-") return a - b
	if (op == "*") return a * b
	if (op == "/") return b ? a / b : UNDEFINED
	if (op == "d_ratio") return b ? a / b : 0
	if (op == "<") return a < b
	if (op == ">") return a > b
	if (op == "min") return a < b ? a : b
	if (op == "max") return a > b ? a : b
	return NAN
}
function binary(level,   value, op) {
	if (level > 3) return atom()
	for (value = binary(level + 1); token != "" && index(OPERATORS[level], token); ) {
		op = token; advance(); value = apply(op, value, binary(level + 1))
	}
	return value
}
function choice(   value, condition, other) {
	value = binary(1)
	if (!took("if")) return value
	condition = binary(1); took("else"); other = choice()
	return condition == NAN || condition == UNDEFINED ? condition : condition ? value : other
}
BEGIN {
	NAN = "none"; UNDEFINED = "null"; split("<> +- */", OPERATORS, " ")
	split("#core_wide #num_cpus #num_cpus_online #num_cores #num_dies #num_packages", ones, " ")
	for (i in ones) count[ones[i]] = 1
	count["#smt_on"] = count["#has_pmem"] = 0
	count["#system_tsc_freq"] = 1e9; count["tsc"] = 1e9 * seconds; count["duration_time"] = seconds
	split("102 17 51 85 34 11 30 60", slices, " ")
}
$1 ~ /^[0-9]/ { rate[$2] = $4; if ($3 == "slots") for (i in slices) rate["0x8" (i - 1) "00"] = $4 * slices[i] / 255 }
$1 == "event" && $3 in rate { count[tolower($2)] = rate[$3] * seconds }
$1 == "formula" { name = tolower($2); scale[name] = $3; $1 = $2 = $3 = ""; formula[name] = $0 }
$1 == "got" {
	wanted = apply("*", named($2), scale[tolower($2)])
	error = $3 - wanted
	if (wanted == NAN) print "unknown", $2
	else if (wanted == UNDEFINED) print ($3 == "null" ? "undefined" : "wrong"), $2
	else if ($3 != "null" && error * error <= 1e-4 * wanted * wanted + 1e-18) print "right", $2
	else print "wrong", $2, $3, "for", wanted
}'

# The plan has no code for a generic event, nor for the second of two names for one code. This gives
# the rate of whichever code the driver has the model count, when it is given that event alone.
cat >/tmp/rate-of <<'END'
cat /proc/x86model >before
pmutool stat -e "$1" true 2>alone
awk 'NR == FNR { was[$2] = $6; next } FNR > 1 && $6 > was[$2] + 0 { print $4 }' before /proc/x86model
END

# with_verdict VERDICT: the metrics that got it, on one line.
with_verdict() {
	sed -n "s/^$1 //p" verdicts | sort | xargs
}

# values_are_true LEAST UNKNOWN UNDEFINED UNSUPPORTED METRICS OPTION...: the three are lists of metrics.
values_are_true() {
	requires model
	least=$1 unknown=$2 undefined=$3 unsupported=$4 metrics=$5
	shift 5
	run pmutool stat -j -o rows -e duration_time -M "$metrics" "$@"
	equal "$status" 0
	pmutool conflicts -j -M "$metrics" >plan || true
	{
		cat /proc/x86model
		jq -r '.pmus[] | select(.pmu == "cpu") | .events[] | select(.type == 4) |
			"event \(.event) \(.config)\(if .config1 == "0x0" then "" else ":" + .config1 end)"' plan
		pmutool list --metrics -j | jq -r '.metrics[] | "formula \(.name) \(.scale) \(.formula)"'
		jq -r 'select(.metric and .status != "not supported") | "got \(.metric) \(."metric-value")"' rows
	} >facts
	awk -v seconds="$(jq 'select(.event == "duration_time") | .raw / 1e9' rows)" "$EVALUATOR" facts >verdicts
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
