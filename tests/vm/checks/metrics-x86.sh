# shellcheck shell=sh disable=SC2154,SC2016
# machines: skylake icelake sapphirerapids zen3

# A second reading of the formula language, which shares nothing with pmutool's. Its input is the
# model's rates, then "event NAME CODE", "formula NAME SCALE TEXT" and "got NAME VALUE" lines.
EVALUATOR='
function advance() {
	sub(/^ +/, "", text)
	if (!match(text, /^([0-9.]+(e-?[0-9]+)?|[A-Za-z_#]([A-Za-z0-9_.:@]|\\.)*|.)/)) RLENGTH = 0
	token = substr(text, 1, RLENGTH)
	text = substr(text, RLENGTH + 1)
}
function took(wanted) { if (token != wanted) return 0; advance(); return 1 }
function named(name,   rest, next_token, value) {
	if (!(tolower(name) in formula) || tolower(name) in open) {
		gsub(/\\/, "", name); gsub(/@/, "/", name)
		return tolower(name) in count ? count[tolower(name)] : NAN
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
	if (op == "+") return a + b
	if (op == "-") return a - b
	if (op == "*") return a * b
	if (op == "/") return b ? a / b : NAN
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
	return condition == NAN ? NAN : condition ? value : other
}
BEGIN {
	NAN = "none"; split("<> +- */", OPERATORS, " ")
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
	if (wanted == NAN ? $3 == "null" : $3 != "null" && error * error <= 1e-4 * wanted * wanted + 1e-18) print "right", $2
	else print (wanted == NAN ? "unknown" : "wrong"), $2, $3, "for", wanted
}'

# values_are_true LEAST METRICS OPTION...
values_are_true() {
	requires model
	least=$1 metrics=$2
	shift 2
	run pmutool stat -j -o rows -e duration_time -M "$metrics" "$@"
	equal "$status" 0
	{
		cat /proc/x86model
		pmutool conflicts -j -M "$metrics" | jq -r '.pmus[] | select(.pmu == "cpu") | .events[] |
			"event \(.event) \(.config)\(if .config1 == "0x0" then "" else ":" + .config1 end)"'
		pmutool list --metrics -j | jq -r '.metrics[] | "formula \(.name) \(.scale) \(.formula)"'
		jq -r 'select(.metric and .status != "not supported") | "got \(.metric) \(."metric-value")"' rows
	} >facts
	awk -v seconds="$(jq 'select(.event == "duration_time") | .raw / 1e9' rows)" "$EVALUATOR" facts >verdicts
	equal "$(grep ^wrong verdicts)" ''
	at_least "$(grep -c ^right verdicts)" "$least" "metrics compared"
	# The evaluator knows no generic events, nor those of other PMUs.
	note "$(grep -c ^right verdicts) of $(wc -l <verdicts) metrics could be compared"
}

case $VM_MACHINE in
zen3) check "every metric is within 1% of its formula on the true rates" values_are_true 7 all -a sleep 5 ;;
*)
	check "every metric is within 1% of its formula on the true rates" values_are_true 170 all -a sleep 20
	check "and with --exact" values_are_true 8 TopdownL2 --exact -a sleep 1
	;;
esac

tree() {
	requires root
	run pmutool stat --topdown deeds spin=100
	equal "$status" 0
	largest=$(echo "$err" | sed -n 's/.*%  > \([a-z_]*\) .*/\1/p')
	match "$err" "^ Largest: ${largest:?}, at "
}
[ "$VM_MACHINE" = zen3 ] || check "--topdown answers for a task" tree
