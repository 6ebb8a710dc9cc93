# shellcheck shell=bash
# Sourced by every benchmark.
set -euo pipefail
export LC_ALL=C PMUTOOL_WIDTH=0

# figure TITLE VALUE [at-most|at-least TARGET]
figure() {
	awk -v title="$1" -v value="$2" -v side="${3-}" -v target="${4-}" 'BEGIN {
		met = side == "at-most" ? value + 0 <= target + 0 : value + 0 >= target + 0
		verdict = side == "" ? "" : sprintf("  %s %s: %s", side == "at-most" ? "<=" : ">=",
			target, met && value ~ /[0-9]/ ? "met" : "MISSED")
		printf "%-62s %9s%s\n", title, value, verdict
	}'
}

# ratio A B
ratio() {
	awk -v a="$1" -v b="$2" 'BEGIN { printf "%.3f\n", a / b }'
}

# Of no values it prints nothing, since a 0 would meet a target.
median() {
	sort -g | awk '{ v[NR] = $1 }
		END { if (NR) print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# Median wall time of each command line, which is split into words but not given to a shell.
medians() {
	hyperfine -N --warmup 1 --runs "${RUNS:-5}" --style none --export-json times.json "$@" \
		2>hyperfine.log || { cat hyperfine.log >&2 && return 1; }
	jq -r '[.results[].median] | @tsv' times.json
}

# seconds COMMAND...: the median of RUNS runs.
seconds() {
	medians "$(printf '%q ' "$@")"
}

# time_ratio 'OURS' 'PEER': they take turns for ROUNDS rounds, so that drift falls on both alike.
time_ratio() {
	local round times
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		times=$(medians "$1" "$2") || return
		ratio "${times%$'\t'*}" "${times#*$'\t'}"
	done | median
}

# peak_kib COMMAND...
peak_kib() {
	command time -q -f %M -o peak "$@" >/dev/null 2>&1 || true
	cat peak
}
