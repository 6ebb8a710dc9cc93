# Judges pmutool's metrics by a second reading of the formula language, which shares no code with
# pmutool's. The variable `seconds` is the length of the run, and `rate_of` is a command that prints
# the rate of an event that the input leaves out. The input has these lines, in this order:
#
#     the lines of /proc/x86model    the true rate of each event code
#     event NAME CODE                an event's code
#     formula NAME SCALE TEXT        a metric's definition
#     got NAME VALUE                 what pmutool printed for that metric
#
# Each "got" line is answered with a verdict and the metric's name:
#
#     right        it is within 1% of the formula on the true rates
#     undefined    the formula divides by zero, and pmutool printed null
#     unknown      some event's rate is not known, so the metric cannot be judged
#     wrong        anything else
#
# A value is a number, UNDEFINED or UNKNOWN. awk has no local variables, so by its custom they are
# the extra parameters after a wide gap.

BEGIN {
	UNDEFINED = "undefined"
	UNKNOWN = "unknown"
	QUOTED_NAME = "^'[^']*'"
	NUMBER = "^[0-9.]+(e-?[0-9]+)?"
	NAME = "^[A-Za-z_#]([A-Za-z0-9_.:@]|\\\\.)*"
	# From the loosest binding to the tightest.
	LEVELS = split("<> +- */", OPERATORS, " ")

	# The guest has one CPU, at 1 GHz.
	split("#core_wide #num_cpus #num_cpus_online #num_cores #num_dies #num_packages", ones, " ")
	for (i in ones)
		count[ones[i]] = 1
	count["#smt_on"] = count["#has_pmem"] = 0
	count["#system_tsc_freq"] = 1e9
	count["tsc"] = 1e9 * seconds
	count["duration_time"] = seconds

	# Of every 255 slots, the model gives this many to the top-down events 0x8000 to 0x8700.
	split("102 17 51 85 34 11 30 60", SLOTS, " ")
}

# Moves the next token from the start of `text` to `token`, which is empty at the end.
function advance(    size) {
	sub(/^ +/, "", text)
	size = match(text, QUOTED_NAME) || match(text, NUMBER) || match(text, NAME) ? RLENGTH : 1
	token = substr(text, 1, size)
	text = substr(text, size + 1)
}

function accept(wanted) {
	if (token != wanted)
		return 0
	advance()
	return 1
}

function apply(operator, a, b) {
	if (a == UNKNOWN || b == UNKNOWN) return UNKNOWN
	if (a == UNDEFINED || b == UNDEFINED) return UNDEFINED
	if (operator == "+") return a + b
	if (operator == "-") return a - b
	if (operator == "*") return a * b
	if (operator == "/") return b ? a / b : UNDEFINED
	if (operator == "d_ratio") return b ? a / b : 0
	if (operator == "<") return a < b
	if (operator == ">") return a > b
	if (operator == "min") return a < b ? a : b
	if (operator == "max") return a > b ? a : b
	return UNKNOWN
}

# expression: operation | operation "if" operation "else" expression
function expression(    if_true, condition, if_false) {
	if_true = operation(1)
	if (!accept("if"))
		return if_true
	condition = operation(1)
	accept("else")
	if_false = expression()
	if (condition == UNKNOWN || condition == UNDEFINED)
		return condition
	return condition ? if_true : if_false
}

# operation: operands that the operators of this level join, from left to right
function operation(level,    value, operator) {
	if (level > LEVELS)
		return operand()
	value = operation(level + 1)
	while (token != "" && index(OPERATORS[level], token)) {
		operator = token
		advance()
		value = apply(operator, value, operation(level + 1))
	}
	return value
}

# operand: "(" expression ")" | "-" operand | NUMBER | NAME "(" arguments ")" | NAME
function operand(    word, value) {
	if (accept("(")) {
		value = expression()
		accept(")")
		return value
	}
	if (accept("-"))
		return apply("-", 0, operand())
	word = token
	advance()
	if (word ~ NUMBER)
		return word + 0
	if (accept("("))
		return call(word)
	# In a metric's own formula, its name stands for the event of that name.
	if (tolower(word) in formula && !(tolower(word) in unfinished))
		return metric_value(tolower(word))
	return event_count(word)
}

function call(name,    first, second) {
	first = expression()
	if (accept(","))
		second = expression()
	accept(")")
	return name == "has_event" ? first != UNKNOWN : apply(name, first, second)
}

# Reads the metric's formula, and then goes back to the place in the formula that named it.
function metric_value(name,    outer_text, outer_token, value) {
	if (name in value_of)
		return value_of[name]
	outer_text = text
	outer_token = token
	unfinished[name] = 1
	text = formula[name]
	advance()
	value = expression()
	delete unfinished[name]
	text = outer_text
	token = outer_token
	return value_of[name] = value
}

# A formula escapes or quotes an event's name, and spells cpu/NAME/ as cpu@NAME@.
function event_count(name,    command, answer, answered) {
	gsub(/[\\']/, "", name)
	gsub(/@/, "/", name)
	if (!(tolower(name) in count)) {
		command = rate_of " " name
		answered = (command | getline answer) > 0
		close(command)
		count[tolower(name)] = answered ? answer * seconds : UNKNOWN
	}
	return count[tolower(name)]
}

function verdict(got, wanted) {
	if (wanted == UNKNOWN)
		return "unknown"
	if (wanted == UNDEFINED)
		return got == "null" ? "undefined" : "wrong"
	if (got == "null")
		return "wrong"
	return absolute(got - wanted) <= absolute(wanted) / 100 + 1e-9 ? "right" : "wrong"
}

function absolute(x) {
	return x < 0 ? -x : x
}

# CPU CODE NAME RATE OCCURRED COUNTED
$1 ~ /^[0-9]/ {
	rate[$2] = $4
	if ($3 == "slots")
		for (i in SLOTS)
			rate["0x8" (i - 1) "00"] = $4 * SLOTS[i] / 255
}

$1 == "event" && $3 in rate {
	count[tolower($2)] = rate[$3] * seconds
}

$1 == "formula" {
	metric = tolower($2)
	scale[metric] = $3
	$1 = $2 = $3 = ""
	formula[metric] = $0
}

$1 == "got" {
	metric = tolower($2)
	truth = metric in formula ? apply("*", metric_value(metric), scale[metric]) : UNKNOWN
	answer = verdict($3, truth)
	print answer, $2 (answer == "wrong" ? " is " $3 ", not " truth : "")
}
