# shellcheck shell=sh
# What -g must show of tests/programs/pythonic.py, on the host and in the guests alike. Set PYTHON,
# SCRIPT and HOW (options). The caller provides `fail`.

# pythonic SCENARIO SECONDS [OPTION]...: into py.folded.
pythonic() {
	scenario=$1 seconds=$2
	shift 2
	# shellcheck disable=SC2086 # It is a list.
	pmutool record -q -g --no-inline $HOW "$@" -o py.folded "$PYTHON" -S "$SCRIPT" "$scenario" "$seconds"
}

# weight_of REGEX: of the stacks that match.
weight_of() {
	grep -E "$1" py.folded | awk '{ sum += $NF } END { print sum + 0 }'
}

# part_is REGEX WHOLE LEAST MOST: the first's percentage of the second.
part_is() {
	part=$(weight_of "$1") whole=$(weight_of "$2")
	[ $((whole >= 20 && 100 * part >= $3 * whole && 100 * part <= $4 * whole)) = 1 ] ||
		fail "/$1/ has $part of the $whole of /$2/, and not $3% to $4%: $(sort -k 2 -rn py.folded | head -n 5 | cut -c -2000)"
}

# split_under CALLERS TOLERANCE. Before 3.11, a method is known without its class.
split_under() {
	part_is "$1;split;heavy " "$1;split;(heavy|(Größe\.)?軽い) " $((75 - $2)) $((75 + $2))
}

# No native function lies under the Python function that came before or after it, unless marked.
pairs_hold() {
	part_is ';by_crc;(.*;)?crc32|;by_adler;(.*;)?adler32|\[inexact\].*;(crc|adler)32' ';(crc|adler)32' 100 100
	part_is '^[^[]*;pairs;by_(crc|adler);' ';pairs;by_(crc|adler);' "$1" 100
}

# 99% of the stacks have all 200 calls, and their root.
deep_is_whole() {
	sed -i -E 's/(descend;){200}/200;/' py.folded
	part_is '^[^[]*;Py_RunMain[^[]*;<module>;deep;200;split' ';split' 99 100
}
